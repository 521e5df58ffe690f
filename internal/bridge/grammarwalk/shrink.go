package grammarwalk

import "slices"

const (
	maxTrials = 80 // times that one pass of shrinking asks the parser, which may be a server
	shortWalk = 96 // tokens, of which every run can be tried
)

// Shrink deletes tokens from a failing walk for as long as it keeps failing:
// first from its new span, and then from around it. A finished walk stays one
// that the grammar admits. Fails judges a generation.
func (w *Walker) Shrink(walk Walk, fails func(ids []int) (bool, error)) (Walk, error) {
	walk, err := w.deleteRuns(walk, fails, true)
	if err != nil {
		return walk, err
	}
	return w.deleteRuns(walk, fails, false)
}

// Stuck reports whether the grammar takes ids and then allows no token. It is the failure of a [DeadEnd].
func (w *Walker) Stuck(ids []int) (bool, error) {
	mask, ok, err := w.Cursor.maskAfter(ids)
	return ok && !w.Cursor.Terminated() && mask.Count() == 0, err
}

// deleteRuns deletes runs of tokens inside or outside the span, long ones first.
func (w *Walker) deleteRuns(walk Walk, fails func([]int) (bool, error), inside bool) (Walk, error) {
	trials := 0
	for length := len(walk.IDs) - 1; length > 0; length-- {
		for from := len(walk.IDs) - 1 - length; from >= 0 && trials < maxTrials; from-- {
			to := from + length
			within, before, after := walk.From <= from && to <= walk.To, to <= walk.From, walk.To <= from
			if to >= len(walk.IDs) || inside && !within || !inside && !before && !after || !promising(walk, from, to) {
				continue
			}
			rest := slices.Concat(walk.IDs[:from], walk.IDs[to:])
			ok, err := w.stillEnds(rest, walk.End)
			if ok {
				trials++
				ok, err = fails(rest)
			}
			switch {
			case err != nil:
				return walk, err
			case !ok:
				continue
			case within:
				walk.To -= length
			case before:
				walk.From, walk.To = walk.From-length, walk.To-length
			}
			walk.IDs = rest
		}
	}
	return walk, nil
}

func (w *Walker) stillEnds(ids []int, end End) (bool, error) {
	if end == DeadEnd {
		return w.Cursor.Takes(ids)
	}
	ok, err := w.Cursor.Admits(ids)
	return ok && w.isSpelledWell(ids), err
}

// promising picks the runs worth a try. In a long walk they are short ones, those that reach an end,
// and those between two equal tokens, as a whole call or argument is.
func promising(w Walk, from, to int) bool {
	return len(w.IDs) <= shortWalk || to-from <= 2 || w.IDs[from] == w.IDs[to] || from == 0 || to == len(w.IDs)-1 ||
		from == w.From ||
		to == w.To
}
