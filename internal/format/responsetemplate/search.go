package responsetemplate

import (
	"iter"
	"math"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// nowhere is the start of a match that can no longer come.
const nowhere = math.MaxInt

// search finds a pattern's next match in a text that grows. Package regexp
// cannot say where a match may be starting, nor go on from where it stopped, so
// this runs the compiled program itself, all alternatives in step.
type search struct {
	*pattern
	pos     int      // how far the text has been read, or nowhere after its end
	threads []thread // unfinished matches, the preferred first
	match   []int    // the best finished match, as group offsets

	ready []thread // scratch for one step
	seen  []int    // the last step that reached each instruction
	steps int
}

type thread struct {
	pc      uint32
	offsets []int // shared between threads, so copied on write
}

func newSearch(p *pattern) *search { return &search{pattern: p, seen: make([]int, len(p.prog.Inst))} }

// matches yields the matches in a complete text, without overlap.
func (p *pattern) matches(text string) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		for s := newSearch(p); s.earliest() != nowhere; {
			if !s.settled() {
				s.step(text, true)
			} else if !yield(s.take(text)) {
				return
			}
		}
	}
}

// earliest returns the first offset at which the match can still start.
func (s *search) earliest() int {
	switch {
	case len(s.threads) > 0:
		return s.threads[0].offsets[0]
	case s.match != nil:
		return s.match[0]
	}
	return s.pos
}

// settled reports whether there is a match that no further text can change.
func (s *search) settled() bool { return s.match != nil && len(s.threads) == 0 }

// restart forgets what was found and looks again from an offset.
func (s *search) restart(pos int) { s.pos, s.threads, s.match = pos, s.threads[:0], nil }

// take returns the settled match and goes on after it.
func (s *search) take(text string) []int {
	match := s.match
	s.restart(match[1])
	if match[0] == match[1] { // an empty match counts once
		_, size := utf8.DecodeRuneInString(text[s.pos:])
		s.advance(size)
	}
	return match
}

// advance moves past a character, or past the end if its size is 0.
func (s *search) advance(size int) {
	s.pos += size
	if size == 0 {
		s.pos = nowhere
	}
}

// step reads on, and reports false if it must wait for more text.
func (s *search) step(text string, final bool) bool {
	if rest := text[s.pos:]; len(s.threads) == 0 && s.prefix != "" && rest != "" && rest[0] != s.prefix[0] {
		if skip := strings.IndexByte(rest, s.prefix[0]); skip > 0 {
			s.pos += skip
		} else {
			s.pos = len(text)
		}
		return true
	}
	next, size := utf8.DecodeRuneInString(text[s.pos:])
	if size == 0 && !final {
		return false
	}
	s.expand(conditions(text, s.pos))
	s.threads = s.threads[:0]
	for _, t := range s.ready {
		inst := &s.prog.Inst[t.pc]
		if inst.Op == syntax.InstMatch {
			s.finish(t)
			break // the remaining threads are less preferred
		}
		if size > 0 && inst.MatchRune(next) {
			s.threads = append(s.threads, thread{inst.Out, t.offsets})
		}
	}
	s.advance(size)
	if len(s.threads) > 0 && s.prog.Inst[s.threads[0].pc].Op == syntax.InstMatch {
		s.finish(s.threads[0]) // so that a literal takes effect without the character after it
		s.threads = s.threads[:0]
	}
	return true
}

func (s *search) finish(t thread) {
	s.match = slices.Clone(t.offsets)
	s.match[1] = s.pos
}

// expand fills ready with the threads that wait for a character or have matched, a new one last.
func (s *search) expand(holds syntax.EmptyOp) {
	s.steps++
	s.ready = s.ready[:0]
	for _, t := range s.threads {
		s.follow(t, holds)
	}
	if s.match == nil {
		offsets := slices.Repeat([]int{-1}, 2*len(s.groups))
		offsets[0] = s.pos
		s.follow(thread{uint32(s.prog.Start), offsets}, holds)
	}
}

func (s *search) follow(t thread, holds syntax.EmptyOp) {
	for s.seen[t.pc] != s.steps {
		s.seen[t.pc] = s.steps
		inst := &s.prog.Inst[t.pc]
		switch inst.Op {
		case syntax.InstFail:
			return
		case syntax.InstNop:
		case syntax.InstAlt, syntax.InstAltMatch:
			s.follow(thread{inst.Out, t.offsets}, holds)
			t.pc = inst.Arg
			continue
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^holds != 0 {
				return
			}
		case syntax.InstCapture:
			t.offsets = slices.Clone(t.offsets)
			t.offsets[inst.Arg] = s.pos
		default:
			s.ready = append(s.ready, t)
			return
		}
		t.pc = inst.Out
	}
}

// conditions returns the zero-width assertions that hold at an offset.
func conditions(text string, pos int) syntax.EmptyOp {
	return syntax.EmptyOpContext(asASCII(utf8.DecodeLastRuneInString(text[:pos])),
		asASCII(utf8.DecodeRuneInString(text[pos:])))
}

// asASCII stands an ASCII letter in for any word character, so that \b is Python's.
func asASCII(r rune, size int) rune {
	switch {
	case size == 0:
		return -1
	case isWord(r):
		return 'a'
	}
	return r
}

// isWord reports whether a character is in [wordClass].
func isWord(r rune) bool {
	if r < utf8.RuneSelf {
		return syntax.IsWordChar(r)
	}
	return unicode.In(r, unicode.L, unicode.M, unicode.Nd, unicode.Nl, unicode.Pc, unicode.Join_Control)
}
