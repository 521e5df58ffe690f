// Package sample makes generations that a grammar admits and no template would
// write, and shrinks the ones that a parser fails on.
//
// A walk leaves a known generation, its base, at some token, goes its own way
// through the mask, and is then steered back or to a stop token. So it differs
// from a generation that works in one span, which is where to look when it fails.
package sample

import (
	"math/rand/v2"
	"slices"

	"github.com/tokenzero/tokenzero/replay"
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

	exits [][]int // what may end free text
}

// Survey returns the forks of the base: the tokens before which the grammar
// admits other text. It also learns how the base gets out of free text.
func (w *Walker) Survey() (forks []int, err error) {
	w.exits = slices.Clone(w.Phrases)
	start, _ := w.Cursor.Start(w.Base)
	previous, since := Markup, start
	for at := start; at < len(w.Base); at++ {
		state, err := w.Cursor.State(w.Base[:at])
		if err != nil {
			return nil, err
		}
		mask, err := w.Cursor.Mask()
		if err != nil {
			return nil, err
		}
		if state != Markup || w.pick(mask, exploring, w.Vocab.Decode(w.Base[at:])) != nil {
			forks = append(forks, at)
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

// learnExit keeps the fewest tokens before to that end the free text which began at from.
func (w *Walker) learnExit(from, to int, state State) error {
	for i := to - 1; i >= max(from, to-maxExitLen); i-- {
		if ok, err := w.leaves(w.Base[:from], w.Base[i:to], state); ok || err != nil {
			w.exits = append(w.exits, w.Base[i:to])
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

// Wander leaves the base before the token at, takes random steps, and finishes.
func (w *Walker) Wander(at int) (Walk, error) {
	ids := slices.Clone(w.Base[:at])
	steps, avoid := 1, w.Vocab.Decode(w.Base[at:])
	if w.Random.IntN(2) == 0 {
		steps += w.Random.IntN(maxDetour)
	}
	for range steps {
		mask, ok, err := w.Cursor.maskAfter(ids)
		if !ok {
			return Walk{}, err
		}
		step, err := w.step(ids, mask, avoid)
		if err != nil {
			return Walk{}, err
		}
		if ok, err = w.Cursor.Takes(slices.Concat(ids, step)); err != nil {
			return Walk{}, err
		} else if ok {
			ids, avoid = append(ids, step...), ""
		}
	}
	return w.finish(at, ids)
}

func (w *Walker) step(ids []int, mask replay.Mask, avoid string) ([]int, error) {
	if w.Cursor.isFree(mask) {
		switch n := w.Random.IntN(4); {
		case n < 2 && len(w.Phrases) > 0:
			return w.Phrases[w.Random.IntN(len(w.Phrases))], nil
		case n == 2:
			return w.exit(ids)
		}
	}
	return w.pick(mask, exploring, avoid), nil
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
