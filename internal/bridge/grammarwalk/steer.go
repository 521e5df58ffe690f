package grammarwalk

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tokenzero/tokenzero/replay"
)

const (
	maxSteering = 80 // steps in which a walk must finish
	maxRejoins  = 8  // places of the base that are tried at one step
)

// finish steers ids, which left the base at a token, back into it or to a stop token.
// Most walks come back as near as they can. Some come back anywhere, and some stop at the first chance.
func (w *Walker) finish(at int, ids []int) (Walk, error) {
	near, hasty := at, w.Random.IntN(6) == 0
	if w.Random.IntN(4) == 0 {
		near = w.Random.IntN(len(w.Base))
	}
	for step := range maxSteering {
		allowed, ok, err := w.choicesAfter(ids)
		if !ok {
			return Walk{}, err
		} else if !allowed.free && allowed.mask.Count() == 0 {
			return Walk{IDs: ids, From: at, To: len(ids), End: DeadEnd}, nil
		}
		var places []int
		switch {
		case hasty && allowed.stop:
		case !allowed.free:
			places = w.places(near, allowed.mask)
		case step == 0: // Any other place would do as well, and turn the rest of a call into text.
			places = []int{at}
		}
		for _, place := range places {
			if ok, err := w.Cursor.Admits(slices.Concat(ids, w.Base[place:])); err != nil {
				return Walk{}, err
			} else if ok {
				return w.respell(ids[:at], ids[at:], w.Base[place:])
			}
		}
		if allowed.stop {
			return w.respell(ids[:at], ids[at:], w.Base[len(w.Base)-1:])
		}
		var next []int
		if allowed.free {
			if next, err = w.exit(ids); err != nil {
				return Walk{}, err
			}
		}
		if next == nil {
			next = w.pick(allowed, closing, "")
		}
		ids = append(ids, next...)
	}
	return Walk{}, nil
}

// places returns where in the base a walk might go on, the first at or after near first.
func (w *Walker) places(near int, mask replay.Mask) []int {
	var places []int
	for i := range w.Base {
		if j := (near + i) % len(w.Base); mask.Has(w.Base[j]) && len(places) < maxRejoins {
			places = append(places, j)
		}
	}
	return places
}

// respell encodes the new span as the tokenizer would. Random steps spell
// markers from ordinary tokens, and what parsers make of that is another question.
func (w *Walker) respell(head, span, tail []int) (Walk, error) {
	text := w.Vocab.Decode(span)
	if !utf8.ValidString(text) {
		return Walk{}, nil
	}
	span, err := w.Encode(text)
	if err != nil || w.Vocab.Decode(span) != text { // a tokenizer may normalize
		return Walk{}, nil //nolint:nilerr // text that cannot be encoded is no generation
	}
	walk := Walk{IDs: slices.Concat(head, span, tail), From: len(head), To: len(head) + len(span), End: Finished}
	if ok, err := w.Cursor.Admits(walk.IDs); !ok || !w.isSpelledWell(walk.IDs) {
		return Walk{}, err
	}
	return walk, nil
}

// isSpelledWell reports whether ids are whole characters, among which no ordinary
// tokens spell a marker that has a token of its own, as they may across the ends of a span.
func (w *Walker) isSpelledWell(ids []int) bool {
	var ordinary strings.Builder
	for _, id := range ids {
		if token, _ := w.Vocab.Token(id); token.Added {
			ordinary.WriteByte(0)
		} else {
			ordinary.WriteString(token.Text)
		}
	}
	return utf8.ValidString(w.Vocab.Decode(ids)) &&
		!slices.ContainsFunc(slices.Concat(w.Base, slices.Concat(w.Phrases...)), func(id int) bool {
			token, _ := w.Vocab.Token(id)
			return token.Added && strings.TrimSpace(token.Text) != "" && strings.Contains(ordinary.String(), token.Text)
		})
}
