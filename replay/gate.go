package replay

import (
	"slices"
	"strings"
)

// After returns a view of g that waits for the end of reasoning, which is how an engine
// applies a final_output_only grammar: tokens are free up to the one that
// completes closer, and the grammar starts with the next. Indexes still count
// from token zero. An empty closer means that reasoning is over already.
//
// Matchers do not wait: feed them from [Grammar.Start].
func (g *Grammar) After(closer string) *Grammar {
	view := *g
	view.closer = closer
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
			i := slices.Index(ids, token.ID)
			return i + 1, i >= 0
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
