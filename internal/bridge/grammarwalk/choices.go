package grammarwalk

import (
	"slices"

	"github.com/tokenzero/tokenzero/replay"
)

// freeDraws is how many tokens are drawn to choose from where nearly all are allowed.
const freeDraws = 4

// choices is what may follow a generation. In free text it is a few random tokens and no mask,
// since one mask inside a string with a length bound can take seconds on a large vocabulary.
type choices struct {
	free  bool
	stop  bool        // a stop token may follow
	drawn []int       // in free text
	mask  replay.Mask // elsewhere
}

// choicesAfter returns what may follow ids, and false if the grammar refuses them.
func (w *Walker) choicesAfter(ids []int) (choices, bool, error) {
	state, err := w.Cursor.State(ids)
	if err != nil {
		return choices{}, false, err
	} else if state == Markup {
		mask, ok, err := w.Cursor.maskAfter(ids)
		return choices{mask: mask, stop: ok && slices.ContainsFunc(w.Cursor.stops, mask.Has)}, ok, err
	}
	var candidates []int
	for range 2 * freeDraws {
		if id := w.Random.IntN(w.Vocab.Len()); w.Vocab.Text(id) != "" {
			candidates = append(candidates, id)
		}
	}
	c := choices{free: true, stop: state == Content}
	taken, err := w.Cursor.Try(candidates)
	for i, ok := range taken {
		if ok && len(c.drawn) < freeDraws {
			c.drawn = append(c.drawn, candidates[i])
		}
	}
	return c, err == nil, err
}
