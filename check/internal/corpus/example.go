package corpus

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
)

// Example is a request and a legitimate answer to it. Each is a simpler
// example with one change, so a fault that the simpler ones lack is
// known to come from that change.
type Example struct {
	Name    string // TOOL-CHOICE/WHAT, such as "required/two-calls"
	Request chat.Request
	Message chat.Message

	Change      string // such as "two-calls"; it ends the cause of a finding
	simpler     []*Example
	VariesValue bool        // it varies a value or a text, and not the request or the shape of the turn
	Lenient     bool        // parts that the template drops are left out, and no reason to skip
	Marker      string      // a marker of the format that a value holds
	InBytes     bool        // characters outside ASCII are written one byte to a token
	Unstreamed  bool        // other examples stream its types
	Recorded    *cases.Case // the generation, where it is not the template's
}

// vary returns e under a new name, with one change.
func (e *Example) vary(name, change string, apply func(*Example)) *Example {
	varied := *e
	varied.Name, varied.Change, varied.simpler = name, change, []*Example{e}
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
