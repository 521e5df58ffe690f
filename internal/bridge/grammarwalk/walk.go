// Package grammarwalk makes generations that a grammar admits and no template would
// write, and shrinks the ones that a parser fails on.
//
// A walk leaves a known generation, its base, at some token, goes its own way
// through the mask, and is then steered back or to a stop token. So it differs
// from a generation that works in one span, which is where to look when it fails.
package grammarwalk

import (
	"math/rand/v2"
	"slices"

	"github.com/tokenzero/tokenzero/vocab"
)

const (
	maxDetour  = 12 // steps that a walk takes before it is steered
	maxExitLen = 12 // tokens that it takes to end free text
)

// End is how a walk ended.
type End int

// The ends of a walk.
const (
	Abandoned End = iota // steering found no way to finish, or the text is none that a tokenizer would write
	Finished             // the grammar took every token and terminated
	DeadEnd              // no token may follow, and the grammar has not terminated
)

// Walk is a generation, of which IDs[From:To] is new and the rest is from its base.
type Walk struct {
	IDs      []int
	From, To int
	End      End
}

// Walker makes walks through one grammar. Set its fields, and call [Walker.Survey]
// before the first walk. It is not safe for concurrent use.
type Walker struct {
	Cursor  *Cursor
	Vocab   *vocab.Vocab
	Encode  func(string) ([]int, error)
	Random  *rand.Rand
	Base    []int   // a whole generation that the grammar admits
	Phrases [][]int // what a walk writes in free text, beside random tokens

	exits [][]int         // what may end free text
	ends  [][2]int        // the spans of the base that do
	taken map[Fork][]byte // the branches that walks have taken, by their first byte
}

// Fork is a place in the base where the grammar admits other text: after some bytes of a token.
type Fork struct{ Token, Bytes int }

// Survey returns the forks of the base. It also learns how the base gets out of free text.
func (w *Walker) Survey() (forks []Fork, err error) {
	w.exits, w.ends, w.taken = slices.Clone(w.Phrases), nil, map[Fork][]byte{}
	start, _ := w.Cursor.Start(w.Base)
	previous, since := Markup, start
	for at := start; at < len(w.Base); at++ {
		state, err := w.Cursor.State(w.Base[:at])
		if err != nil {
			return nil, err
		}
		if state != Markup {
			forks = append(forks, Fork{at, 0})
		} else if forks, err = w.appendForks(forks, at); err != nil {
			return nil, err
		}
		if state == previous {
			continue
		}
		if previous != Markup {
			if err := w.learnExit(since, at, previous); err != nil {
				return nil, err
			}
		}
		previous, since = state, at
	}
	return forks, nil
}

// appendForks looks before each byte of a token of markup, since no one token need lead into a branch.
func (w *Walker) appendForks(forks []Fork, at int) ([]Fork, error) {
	for n := range len(w.Vocab.Text(w.Base[at])) {
		ids, rest := w.upTo(Fork{at, n})
		next, ok, err := w.choicesAfter(ids)
		if !ok {
			return forks, err
		}
		if w.pick(next, exploring, rest) != nil {
			forks = append(forks, Fork{at, n})
		}
	}
	return forks, nil
}

// upTo returns the base before a fork, and the text after it.
func (w *Walker) upTo(f Fork) (ids []int, rest string) {
	rest = w.Vocab.Decode(w.Base[f.Token:])
	spelled, _ := w.Vocab.SpellBytes(rest[:f.Bytes]) // without byte tokens, the walk sets out before the token
	return slices.Concat(w.Base[:f.Token], spelled), rest[len(spelled):]
}

// learnExit keeps the fewest tokens before to that end the free text which began at from.
func (w *Walker) learnExit(from, to int, state State) error {
	for i := to - 1; i >= max(from, to-maxExitLen); i-- {
		if ok, err := w.leaves(w.Base[:from], w.Base[i:to], state); ok || err != nil {
			w.exits = append(w.exits, w.Base[i:to])
			w.ends = append(w.ends, [2]int{i, to})
			return err
		}
	}
	return nil
}

// leaves reports whether the grammar takes phrase after ids, and is then in another state.
func (w *Walker) leaves(ids, phrase []int, state State) (bool, error) {
	ids = slices.Concat(ids, phrase)
	if ok, err := w.Cursor.Takes(ids); !ok {
		return false, err
	}
	after, err := w.Cursor.State(ids)
	return err == nil && after != state, err
}

// FalseEnds returns the walks that write a closing marker inside the text that it closes, right after a false start
// of itself, as in "<</arg_value>". A grammar that loses its place there admits them, and a parser sees the text end.
func (w *Walker) FalseEnds() ([]Walk, error) {
	var walks []Walk
	for _, end := range w.ends {
		closer := w.Base[end[0]:end[1]]
		start, err := w.Vocab.SpellBytes(w.Vocab.Decode(closer)[:1])
		if err != nil {
			continue
		}
		walk, err := w.respell(w.Base[:end[0]], slices.Concat(start, closer), w.Base[end[0]:])
		if err != nil {
			return nil, err
		} else if walk.End == Finished {
			walks = append(walks, walk)
		}
	}
	return walks, nil
}

// Wander leaves the base at a fork, takes random steps, and finishes.
func (w *Walker) Wander(fork Fork) (Walk, error) {
	ids, avoid := w.upTo(fork)
	steps := 1
	if w.Random.IntN(2) == 0 {
		steps += w.Random.IntN(maxDetour)
	}
	for i := range steps {
		next, ok, err := w.choicesAfter(ids)
		if !ok {
			return Walk{}, err
		}
		var step []int
		if i == 0 && !next.free {
			step = w.branchOff(fork, next, avoid)
		} else if step, err = w.step(ids, next); err != nil {
			return Walk{}, err
		}
		if ok, err = w.Cursor.Takes(slices.Concat(ids, step)); err != nil {
			return Walk{}, err
		} else if ok {
			ids = append(ids, step...)
		}
	}
	return w.finish(fork.Token, ids)
}

func (w *Walker) step(ids []int, next choices) ([]int, error) {
	if next.free {
		switch n := w.Random.IntN(4); {
		case n < 2 && len(w.Phrases) > 0:
			return w.Phrases[w.Random.IntN(len(w.Phrases))], nil
		case n == 2:
			return w.exit(ids)
		}
	}
	return w.pick(next, exploring, ""), nil
}

// exit returns a phrase that ends the free text after ids, or nil.
func (w *Walker) exit(ids []int) ([]int, error) {
	state, err := w.Cursor.State(ids)
	if err != nil {
		return nil, err
	}
	for _, i := range w.Random.Perm(len(w.exits)) {
		if ok, err := w.leaves(ids, w.exits[i], state); ok || err != nil {
			return w.exits[i], err
		}
	}
	return nil, nil
}
