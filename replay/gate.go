package replay

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
)

// After returns a view of g that waits for the end of reasoning, which is how an engine
// applies a final_output_only grammar: tokens are free up to the one that
// completes closer, and the grammar starts with the next. Indexes still count
// from token zero. An empty closer means that reasoning is over already.
//
// If the closer never comes, a token such as <tool_call> ends reasoning too, and is the grammar's first.
//
// Matchers do not wait: feed them from [Grammar.Start].
func (g *Grammar) After(closer string) *Grammar {
	view := *g
	view.closer, view.openers = closer, nil
	if closer != "" {
		view.openers = g.findOpeners()
	}
	return &view
}

// Start returns the index of the first token that the grammar applies to, and
// false if reasoning never ends.
func (g *Grammar) Start(ids []int) (int, bool) {
	if g.closer == "" {
		return 0, true
	}
	// A stop token ends the generation even while the grammar is held back.
	if stop := slices.IndexFunc(ids, func(id int) bool { return slices.Contains(g.stops, id) }); stop >= 0 {
		ids = ids[:stop]
	}
	// Engines watch for the closer's own token where it has one, not for its text.
	for _, token := range g.vocab.Added() {
		if token.Text == g.closer {
			if i := slices.Index(ids, token.ID); i >= 0 {
				return i + 1, true
			}
			i := slices.IndexFunc(ids, func(id int) bool { return g.openers[id] })
			return max(i, 0), i >= 0
		}
	}
	tail := ""
	for i, id := range ids {
		tail = tail[max(0, len(tail)-len(g.closer)):] + g.vocab.Text(id)
		if strings.Contains(tail, g.closer) {
			return i + 1, true
		}
	}
	return 0, false
}

// findOpeners returns the added tokens with which a literal of the grammar begins.
func (g *Grammar) findOpeners() map[int]bool {
	var literals []string
	for node := range g.format.All() {
		own := []chat.Value{node.Get("begin"), node.Get("value")}
		for _, literal := range append(own, node.Get("triggers").Items()...) {
			if text := strings.TrimSpace(literal.Text()); text != "" {
				literals = append(literals, text)
			}
		}
	}
	openers := map[int]bool{}
	for _, token := range g.vocab.Added() {
		begins := func(literal string) bool { return strings.HasPrefix(literal, token.Text) }
		if token.Text != "" && slices.ContainsFunc(literals, begins) {
			openers[token.ID] = true
		}
	}
	return openers
}
