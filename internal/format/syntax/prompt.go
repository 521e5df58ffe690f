package syntax

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/vocab"
)

// Phase says where a prompt leaves the reasoning block.
type Phase int

// The phases of a prompt.
const (
	Unknown Phase = iota // the prompt is missing, or too short a tail to tell
	Before               // the model may open the block
	Inside
	After
)

// Start is the state in which a prompt leaves the output.
type Start struct {
	Phase Phase
	// Owed is the framing that the prompt began and did not finish, such as the second newline after a closer.
	Owed string
	// Marker decided the phase, and Tail is the prompt's text since.
	Marker, Tail string
}

// StartAfter reads the state from the end of a prompt. Only the current turn
// counts: the scan stops at a special token or a role's marker that is not reasoning markup.
func (f Format) StartAfter(prompt []int, v *vocab.Vocab) Start {
	if f.Channels != nil {
		return f.Channels.startAfter(prompt, v)
	}
	r := f.Reasoning
	if r.Close == "" {
		return Start{Phase: After}
	}
	closers := append([]string{r.Close}, r.EndsAt...)
	from := len(prompt)
	for ; from > 0; from-- {
		token, _ := v.Token(prompt[from-1])
		within := func(marker string) bool { return strings.Contains(marker, token.Text) }
		// DeepSeek's tokenizers do not call <｜Assistant｜> special.
		isRole := token.Added && strings.ContainsAny(token.Text, "|｜") &&
			!slices.ContainsFunc(f.Markup(), func(marker string) bool { return strings.Contains(marker, token.Text) })
		if (token.Special || isRole) && !within(r.Open) && !slices.ContainsFunc(closers, within) {
			break
		}
	}
	turn := v.Decode(prompt[from:])
	start, last := Start{}, -1
	if r.Open == "" {
		start.Phase = Inside
	} else if from > 0 {
		start.Phase = Before
	}
	consider := func(marker string, phase Phase, framing string) {
		if at := strings.LastIndex(turn, marker); at > last && marker != "" {
			last, start = at, Start{Phase: phase, Marker: marker, Tail: turn[at+len(marker):]}
			if owed, begun := strings.CutPrefix(framing, start.Tail); begun {
				start.Owed = owed
			}
		}
	}
	consider(r.Open, Inside, r.AfterOpen)
	for _, closer := range closers {
		consider(closer, After, r.AfterClose)
	}
	return start
}

// startAfter gives Before for a prompt that ends in a header, and Inside or After for one that ends in a body.
func (c Channels) startAfter(prompt []int, v *vocab.Vocab) Start {
	text := v.Decode(prompt)
	if c.Closed && strings.HasSuffix(text, c.End()) {
		return Start{Phase: Before, Owed: c.Start}
	}
	at := strings.LastIndex(text, c.Start)
	if at < 0 {
		return Start{}
	}
	tail := text[at+len(c.Start):]
	header, body, inBody := c.CutHeader(tail)
	switch {
	case slices.ContainsFunc(c.Ends, func(end string) bool { return strings.Contains(body, end) }):
		return Start{Phase: Before}
	case !inBody:
		return Start{Phase: Before, Tail: tail}
	case c.IsReasoning(header):
		return Start{Phase: Inside, Tail: tail}
	}
	return Start{Phase: After, Tail: tail}
}

// IsReasoning reports whether a header marks its body as reasoning.
func (c Channels) IsReasoning(header string) bool {
	_, rest, found := strings.Cut(header, c.ReasoningHeader)
	return found && c.ReasoningHeader != "" && (rest == "" || strings.ContainsAny(rest[:1], " <"))
}

// CutHeader splits the beginning of a message into its header and its body, if that has begun.
func (c Channels) CutHeader(message string) (header, body string, inBody bool) {
	for _, open := range c.BodyOpens {
		if before, body, found := strings.Cut(message, open); found {
			return before + open, body, true
		}
	}
	if c.BodyOpen == "" {
		return message, "", false
	}
	return strings.Cut(message, c.BodyOpen)
}

// End returns what ends a message that another follows. It is empty if the next Start does that.
func (c Channels) End() string {
	if len(c.Ends) == 0 {
		return ""
	}
	return c.Ends[0]
}
