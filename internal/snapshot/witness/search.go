package witness

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/bridge/grammarwalk"
)

// Limits in steps, and not in time, so that every machine finds the same.
const (
	maxPlaces   = 8000 // that one search visits
	afterFirst  = 1000 // places that it goes on for, in case the other direction has a witness too
	maxFinishes = 12   // differences that it tries to complete
	usualLoops  = 64
	mostLoops   = 5000
)

// search walks two grammars side by side, shortest outputs first.
type search struct {
	*Finder
	hints
	ctx    context.Context
	guides []*grammarwalk.Cursor // the old and the new grammar, cut down to where they differ
	judges []*grammarwalk.Cursor // both as they are

	found            []Witness
	visits, finishes int
	err              error // the first
}

// state is what two places must share to count as one.
type state struct {
	allowed string
	trail
}

// repetition is a way back to a state. Each is repeated once.
type repetition struct {
	state
	whitespace bool
}

func (s *search) run() ([]Witness, error) {
	queue, seen, looped := []place{s.visit(nil, trail{})}, map[state][]int{}, map[repetition]bool{}
	for limit := maxPlaces; len(queue) > 0 && s.visits < limit && len(s.found) < 2; {
		if err := cmp.Or(s.err, s.ctx.Err()); err != nil {
			return nil, err
		} else if len(s.found) > 0 {
			limit = min(limit, s.visits+afterFirst)
		}
		from := queue[0]
		queue = queue[1:]
		for _, move := range s.moves(from) {
			ids := slices.Concat(from.ids, move)
			if !s.bothTake(ids) {
				continue
			}
			next := s.step(from, move, s.visit(ids, from.trail))
			key := state{next.allowed, next.trail}
			plain := !isFree(from.allowed) || s.vocab.Decode(move) == "a"
			r := repetition{key, strings.TrimSpace(s.vocab.Decode(move)) == ""}
			if earlier, known := seen[key]; known && plain && !looped[r] && leadsTo(earlier, ids) {
				looped[r], next = true, s.loop(next, ids[len(earlier):])
				key = state{next.allowed, next.trail}
			}
			if _, known := seen[key]; !known && next.depth <= deepest {
				seen[key] = next.ids
				queue = append(queue, next)
			}
		}
	}
	return s.found, s.err
}

func leadsTo(earlier, ids []int) bool {
	return len(earlier) < len(ids) && lo.HasPrefix(ids, earlier)
}

// step gives the place after a move its trail. Text within free text or a class of letters leaves none, nor does a
// value.
func (s *search) step(from place, move []int, next place) place {
	text := s.vocab.Decode(move)
	switch {
	case s.isValue(move):
	case isClass(from.allowed) && (next.allowed == from.allowed || len(text) == 1 && isLetter(text[0])):
	default:
		next.trail = from.after(text)
	}
	return next
}

// visit returns the place after ids, which both grammars take. It follows up any byte that only one of them allows.
func (s *search) visit(ids []int, t trail) place {
	s.visits++
	was, now := s.allowedBy(s.guides[0], ids), s.allowedBy(s.guides[1], ids)
	both := slices.DeleteFunc([]byte(was), func(b byte) bool { return strings.IndexByte(now, b) < 0 })
	for side, allowed := range []string{was, now} {
		only := slices.DeleteFunc([]byte(allowed), func(b byte) bool { return slices.Contains(both, b) })
		if len(only) > 0 {
			s.follow(side, append(slices.Clip(ids), s.tokenOf(slices.MinFunc(only, plainerFirst))))
		}
	}
	return place{ids, string(both), t}
}

// plainerFirst orders bytes so that a witness is easy to read, and whitespace comes last.
func plainerFirst(a, b byte) int {
	rank := func(b byte) int {
		if i := strings.IndexByte("\xffa1}]\"", b); i >= 0 {
			return i
		} else if b <= ' ' {
			return 300 + int(b)
		}
		return 10 + int(b)
	}
	return rank(a) - rank(b)
}

func (s *search) tokenOf(b byte) int {
	if b == stop {
		return s.stops[0]
	}
	return s.bytes[b]
}

func (s *search) takes(c *grammarwalk.Cursor, ids []int) bool {
	ok, err := c.Takes(ids)
	s.err = cmp.Or(s.err, err)
	return ok
}

func (s *search) bothTake(ids []int) bool {
	was, now := s.takes(s.guides[0], ids), s.takes(s.guides[1], ids)
	if was && !now {
		s.follow(0, ids)
	} else if now && !was {
		s.follow(1, ids)
	}
	return was && now
}

func (s *search) allowedBy(c *grammarwalk.Cursor, ids []int) string {
	candidates := tried
	if text := s.vocab.Decode(ids[max(0, len(ids)-utf8.UTFMax):]); safetext.WholeCharacters(text) < len(text) {
		candidates = lo.RangeFrom[byte](0x80, 0x40) // those that continue it
	}
	candidates = slices.DeleteFunc(slices.Clone(candidates), func(b byte) bool { return s.tokenOf(b) < 0 })
	if !s.takes(c, ids) {
		return ""
	}
	taken, err := c.Try(lo.Map(candidates, func(b byte, _ int) int { return s.tokenOf(b) }))
	s.err = cmp.Or(s.err, err)
	return string(lo.Filter(candidates[:len(taken)], func(_ byte, i int) bool { return taken[i] }))
}

// moves returns what is worth writing next, closers first. One letter stands for a class of them, and one digit for
// all.
func (s *search) moves(from place) (moves [][]int) {
	if isFree(from.allowed) {
		return slices.Concat([][]int{s.spell(`"`)}, s.markers, [][]int{s.spell("a")}, s.keys)
	}
	for _, whole := range slices.Concat(s.values, s.markers) {
		// A marker that begins with whitespace looks like padding, byte by byte.
		first, _ := s.vocab.Token(whole[0])
		isHidden := s.isValue(whole) || strings.TrimSpace(first.Text) == ""
		if first.Added || isHidden && strings.Contains(from.allowed, first.Text) {
			moves = append(moves, whole)
		}
	}
	class, kinds := isClass(from.allowed), map[string]bool{}
	var single [][]int
	for _, b := range slices.SortedFunc(slices.Values([]byte(from.allowed)), closersFirst) {
		kind := string([]byte{b})
		switch isDigit := '0' <= b && b <= '9'; {
		case b == stop, (b == '\t' || b == '\\') && len(from.allowed) > 1:
			continue
		case class && (isLetter(b) || isDigit):
			kind = "class"
		case isDigit && !s.anyDigit && strings.Contains(from.allowed, "123456789"):
			kind = "digit"
		}
		if !kinds[kind] {
			kinds[kind] = true
			single = append(single, []int{s.bytes[b]})
		}
	}
	return append(single, moves...)
}

func closersFirst(a, b byte) int {
	rank := func(b byte) int {
		switch i := strings.IndexByte(`}]/"<a1`, b); {
		case i >= 0:
			return i
		case b <= ' ' || b == ',' || b == '-' || b == '.':
			return 300 + int(b)
		}
		return 10 + int(b)
	}
	return rank(a) - rank(b)
}

// loop repeats a piece that led back to the same state, since a count that a grammar keeps shows in no mask until it
// runs out. It returns the first place where something else is allowed. Beyond any count that differs, it takes
// strides.
func (s *search) loop(at place, piece []int) place {
	exact := min(s.bound, mostLoops)
	for done, stride := 0, 1; done <= max(exact, usualLoops); done += stride {
		if done > exact {
			stride = done
		}
		ids := slices.Concat(at.ids, slices.Repeat(piece, stride))
		if n, _ := s.guides[0].Seek(ids); stride > 1 && n < len(ids) { // bothTake meets any error again
			ids = ids[:n-(n-len(at.ids))%len(piece)]
		}
		if !s.bothTake(ids) {
			break
		}
		next := s.visit(ids, at.trail)
		if near := exact - done; near >= 0 && near < usualLoops && isFree(next.allowed) {
			for _, marker := range s.markers { // a raw value's end shows in no mask
				s.bothTake(slices.Concat(ids, marker))
			}
		}
		if next.allowed != at.allowed {
			return next
		}
		at = next
	}
	return at
}

// follow completes a beginning that only one side takes, and keeps it if the whole grammars disagree on it.
func (s *search) follow(side int, ids []int) {
	known := func(w Witness) bool { return w.Admitted == (side == 1) }
	if slices.ContainsFunc(s.found, known) || s.finishes >= maxFinishes {
		return
	}
	s.finishes++
	ids = s.finish(s.guides[side], ids)
	if ids == nil {
		return
	}
	admitted, err := s.judges[side].Admits(ids)
	alsoByOther, otherErr := s.judges[1-side].Admits(ids)
	s.err = cmp.Or(s.err, err, otherErr)
	if admitted && !alsoByOther && utf8.ValidString(s.vocab.Decode(ids)) {
		s.found = append(s.found, Witness{ids, side == 1})
	}
}

// finish returns ids with an ending that a grammar admits, or nil. It goes depth first, and closes what it can.
func (s *search) finish(c *grammarwalk.Cursor, ids []int) []int {
	if s.takes(c, ids) && c.Terminated() {
		return ids
	}
	seen, places := map[state]bool{}, 0
	var from func(at place) []int
	from = func(at place) []int {
		key := state{at.allowed, at.trail}
		if strings.IndexByte(at.allowed, stop) >= 0 {
			return append(at.ids, s.stops[0])
		}
		places++
		if places > afterFirst {
			return nil
		}
		if seen[key] { // a count may have to run out
			at.ids = s.filled(c, at.ids)
			key.allowed = s.allowedBy(c, at.ids)
			if seen[key] {
				return nil
			}
			at.allowed = key.allowed
		}
		seen[key] = true
		for _, move := range s.moves(at) {
			if ids := slices.Concat(at.ids, move); s.takes(c, ids) {
				if whole := from(s.step(at, move, place{ids, s.allowedBy(c, ids), at.trail})); whole != nil {
					return whole
				}
			}
		}
		return nil
	}
	return from(place{ids: ids, allowed: s.allowedBy(c, ids)})
}

// filled returns ids with their last letter or digit repeated, as often as the grammar takes it or minLength may ask.
func (s *search) filled(c *grammarwalk.Cursor, ids []int) []int {
	last := ids[len(ids)-1:]
	if text := s.vocab.Decode(last); text != "a" && text != "1" {
		return ids
	}
	more := slices.Concat(ids, slices.Repeat(last, max(usualLoops, min(s.bound, mostLoops))))
	n, err := c.Seek(more)
	s.err = cmp.Or(s.err, err)
	return more[:max(n, len(ids))]
}
