package replay

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tokenzero/tokenzero/replay/internal/worker"
)

// maxTokensShown bounds the list for a grammar that wants particular tokens, not text.
const maxTokensShown = 5

// Allowed is what a grammar takes next, as text, so it is the same for any vocabulary.
type Allowed struct {
	Fit   string   // the start of the offered text that fits; the other fields describe what may follow it
	Bytes []byte   // the possible next bytes, ascending
	Texts []string // if there are few such bytes: each, with the text that it forces
	Stop  bool     // the generation may end

	tokens []string // what the mask holds where no byte may follow
}

// Allowed describes what may come next. To learn why a token is refused, offer
// its text: the description then starts at the first character that does not fit.
func (m *Matcher) Allowed(offered string) (Allowed, error) {
	resp, err := m.call(worker.Request{Op: worker.Describe, Data: []byte(offered)})
	var mask Mask
	if c := resp.Choices; err == nil && len(c.Next) == 0 && c.Fit == 0 {
		mask, err = m.Mask()
	}
	return m.allowed(resp.Choices, offered, mask), err
}

// allowed needs the mask only where no byte may follow.
func (m *Matcher) allowed(c worker.Choices, offered string, mask Mask) Allowed {
	a := Allowed{Fit: offered[:c.Fit], Bytes: c.Next, Texts: c.Texts, Stop: c.Completed}
	if len(a.Bytes) > 0 || a.Fit != "" {
		return a
	}
	for id := range mask.All() {
		if len(a.tokens) == maxTokensShown {
			a.tokens = []string{"many particular tokens"}
			break
		}
		if !a.Stop || !slices.Contains(m.g.stops, id) {
			a.tokens = append(a.tokens, fmt.Sprintf("token %d %q", id, m.g.vocab.Text(id)))
		}
	}
	return a
}

// String returns a phrase such as `"\n<function=" or a stop token`.
func (a Allowed) String() string {
	options := slices.Clone(a.tokens)
	blanks := 0
	for _, text := range a.Texts {
		if len(text) == 1 && strings.TrimSpace(text) == "" {
			blanks++
		}
	}
	for _, text := range a.Texts {
		if blanks < 3 || len(text) > 1 || strings.TrimSpace(text) != "" {
			options = append(options, strconv.Quote(text))
		}
	}
	if blanks >= 3 {
		options = append(options, "whitespace")
	}
	if len(a.Texts) == 0 && len(a.Bytes) > 0 {
		options = append(options, describeBytes(a.Bytes))
	}
	if a.Stop {
		options = append(options, "a stop token")
	}
	phrase := "nothing"
	if last := len(options) - 1; last == 0 {
		phrase = options[0]
	} else if last > 0 {
		phrase = strings.Join(options[:last], ", ") + " or " + options[last]
	}
	if a.Fit != "" {
		return fmt.Sprintf("%q and then %s", a.Fit, phrase)
	}
	return phrase
}

// describeBytes writes a set as a character class, or by what it lacks if that is shorter.
func describeBytes(set []byte) string {
	var lacking []byte
	for b := range byte(0x80) {
		if _, found := slices.BinarySearch(set, b); !found {
			lacking = append(lacking, b)
		}
	}
	switch {
	case len(lacking) > 0x40 || set[len(set)-1] < 0x80:
		return "one of " + class(set)
	case len(lacking) > 0:
		return "any text but " + class(lacking)
	}
	return "any text"
}

func class(set []byte) string {
	char := func(b byte) string {
		if b == '"' {
			return `"`
		}
		quoted := strconv.QuoteToASCII(string([]byte{b}))
		return quoted[1 : len(quoted)-1]
	}
	var out strings.Builder
	for i := 0; i < len(set); i++ {
		last := i
		for last+1 < len(set) && set[last+1] == set[last]+1 {
			last++
		}
		out.WriteString(char(set[i]))
		if last-i >= 2 {
			out.WriteString("-" + char(set[last]))
			i = last
		}
	}
	return "[" + out.String() + "]"
}
