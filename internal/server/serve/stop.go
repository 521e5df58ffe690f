package serve

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/model"
)

// stopGate stands before the parser, and ends the output at the first stop string or
// stop token that the request names. It holds back the tokens in which a string may be starting.
type stopGate struct {
	model   *model.Model
	strings []string
	ids     []int
	keep    bool // the stop string or token stays in the output

	held []int
	hit  bool
}

// pass returns the tokens that are certain, and how many of ids were generated before the output ended.
func (g *stopGate) pass(ids []int, last bool) (passed []int, taken int) {
	if len(g.strings)+len(g.ids) == 0 {
		return ids, len(ids)
	}
	v := g.model.Vocab()
	for i, id := range ids {
		g.held = append(g.held, id)
		if slices.Contains(g.model.StopIDs(), id) { // its text is no part of the output
			passed = append(passed, g.held...)
			g.held = nil
			continue
		}
		if slices.Contains(g.ids, id) {
			g.hit = true
			if !g.keep {
				g.held = g.held[:len(g.held)-1]
			}
			return append(passed, g.held...), i + 1
		}
		text := v.Decode(g.held)
		certain := g.scan(text)
		offset := 0
		for len(g.held) > 0 && offset+len(v.Text(g.held[0])) <= certain {
			offset += len(v.Text(g.held[0]))
			passed = append(passed, g.held[0])
			g.held = g.held[1:]
		}
		if g.hit {
			return append(passed, g.spell(text[offset:certain])...), i + 1
		}
	}
	if last {
		passed = append(passed, g.held...)
	}
	return passed, len(ids)
}

// scan returns how much of text is output for certain.
func (g *stopGate) scan(text string) int {
	first, length := len(text), 0
	for _, stop := range g.strings {
		if at := strings.Index(text, stop); at >= 0 && at < first {
			first, length, g.hit = at, len(stop), true
		}
	}
	if g.hit && g.keep {
		return first + length
	} else if g.hit {
		return first
	}
	for at := range len(text) {
		if slices.ContainsFunc(g.strings, func(stop string) bool { return strings.HasPrefix(stop, text[at:]) }) {
			return at
		}
	}
	return len(text)
}

// spell returns tokens for the part of a token that precedes the stop string.
func (g *stopGate) spell(text string) []int {
	ids, err := g.model.Vocab().SpellBytes(text)
	if err != nil { // the vocabulary has no byte tokens, so this is whole characters
		ids, _ = g.model.Encode(text)
	}
	return ids
}
