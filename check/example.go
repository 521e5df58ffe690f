package check

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
)

// example is a request and a legitimate answer to it. Each is a simpler
// example with one aspect changed, so a fault that the simpler ones lack is
// known to come from that aspect.
type example struct {
	name    string // TOOL-CHOICE/WHAT, such as "required/two-calls"
	request chat.Request
	message chat.Message

	aspect   string // such as "two-calls"; it ends the cause of a finding
	simpler  []*example
	detail   bool        // it varies a value or a text, and not the request or the shape of the turn
	lenient  bool        // parts that the template drops are left out, and no reason to skip
	marker   string      // a marker of the format that a value holds
	inBytes  bool        // characters outside ASCII are written one byte to a token
	recorded *cases.Case // the generation, where it is not the template's
}

// vary returns e under a new name, with one aspect changed.
func (e *example) vary(name, aspect string, change func(*example)) *example {
	varied := *e
	varied.name, varied.aspect, varied.simpler = name, aspect, []*example{e}
	change(&varied)
	return &varied
}

// ancestors returns every example that is simpler than e, the simplest first.
func (e *example) ancestors() []*example {
	var all []*example
	seen := map[*example]bool{}
	var visit func(*example)
	visit = func(e *example) {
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
func (e *example) group() string {
	group, _, _ := strings.Cut(e.name, "/")
	return group
}

// forced reports whether the request demands a call.
func forced(request chat.Request) bool {
	return request.Mode() == chat.Required || request.Mode() == chat.Named
}

// pick returns the examples with these names.
func (s *session) pick(names ...string) []*example {
	picked := make([]*example, len(names))
	for i, name := range names {
		picked[i] = s.example(name)
	}
	return picked
}

// where returns the examples for which keep holds.
func (s *session) where(keep func(*example) bool) []*example {
	return slices.DeleteFunc(slices.Clone(s.examples), func(e *example) bool { return !keep(e) })
}
