package corpus

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/requests"
)

// Example is a request and a legitimate answer to it. Each is a simpler
// example with one change, so a fault that the simpler ones lack is
// known to come from that change.
type Example struct {
	Name    string // TOOL-CHOICE/WHAT, such as "required/two-calls"
	Request chat.Request
	Message chat.Message

	Change  string // such as "two-calls"; it ends the cause of a finding
	simpler []*Example

	// These say what the example is for, so that a check or a slow front end can take a part of the corpus.
	VariesValue bool      // it varies a value or a text, and not the request's settings or the number of calls
	Repeats     bool      // an earlier example has the same change, or the same text in a simpler place
	Copies      *Example  // the example that it repeats with tools that are not strict, if that is all
	Unstreamed  bool      // other examples stream its types
	Place       PlaceKind // where Text stands, in the examples that put a text in a place
	Text        string    // the awkward text or number
	Marker      string    // a marker of the format that a value or a text of the answer holds

	// These say how the witness writes it.
	Lenient  bool        // parts that the template drops are left out, and no reason to skip
	InBytes  bool        // characters outside ASCII are written one byte to a token
	Spelled  bool        // Marker is written in ordinary tokens
	Number   string      // a number of the message that keeps this spelling
	Ending   Ending      // how the turn is laid out
	Recorded *cases.Case // the generation, where it is not the template's
}

// Representative reports whether e is in the part of the corpus for a slow front end, about a
// fifth: every shape of turn and request, and the first example of each sort of value, text and place.
func (e *Example) Representative() bool {
	return e.Copies == nil && !e.Repeats && (!e.VariesValue || !requests.ForcesCall(e.Request))
}

// Edited reports whether the generation departs from what the template writes.
// A grammar may refuse that, and the parser is then never given it.
func (e *Example) Edited() bool { return e.Ending != AsTemplate || e.Number != "" || e.Spelled }

// vary returns e under a new name, with one change.
func (e *Example) vary(name, change string, apply func(*Example)) *Example {
	varied := *e
	varied.Name, varied.Change, varied.simpler = name, change, []*Example{e}
	varied.Repeats, varied.Copies = false, nil
	apply(&varied)
	return &varied
}

// Ancestors returns every example that is simpler than e, the simplest first.
func (e *Example) Ancestors() []*Example {
	var all []*Example
	seen := map[*Example]bool{}
	var visit func(*Example)
	visit = func(e *Example) {
		for _, parent := range e.simpler {
			if !seen[parent] {
				seen[parent] = true
				visit(parent)
				all = append(all, parent)
			}
		}
	}
	visit(e)
	return all
}

// group returns the first part of e's name.
func (e *Example) group() string {
	group, _, _ := strings.Cut(e.Name, "/")
	return group
}

// Pick returns the examples with these names.
func (c *Corpus) Pick(names ...string) []*Example {
	picked := make([]*Example, len(names))
	for i, name := range names {
		picked[i] = c.Named(name)
	}
	return picked
}

// Where returns the examples for which keep holds.
func (c *Corpus) Where(keep func(*Example) bool) []*Example {
	return slices.DeleteFunc(slices.Clone(c.Examples), func(e *Example) bool { return !keep(e) })
}

// Texts returns every key, string and number of a JSON value.
func Texts(v chat.Value) (texts []string) {
	switch v.Kind() {
	case chat.KindString:
		return []string{v.Text()}
	case chat.KindNumber:
		return []string{v.String()}
	default:
		for _, m := range v.Members() {
			texts = append(append(texts, m.Key), Texts(m.Value)...)
		}
		for _, item := range v.Items() {
			texts = append(texts, Texts(item)...)
		}
		return texts
	}
}
