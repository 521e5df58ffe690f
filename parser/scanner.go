package parser

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// scanner lets the rest of the package read the output as if all of it were
// there: a method that cannot decide yet waits for more. No decision depends on
// where a chunk ended, which is why every chunking gives the same parse.
type scanner struct {
	buffer strings.Builder
	text   string // all output so far
	pos    int
	ended  bool // no more output will come
	cut    bool // and a length limit is why
	// starved says that the output ended where more of it could have changed an answer.
	starved bool
	wait    func() bool

	members     []MemberSpans // of the call that is being read
	inArguments bool          // the outermost object holds its arguments
}

func (s *scanner) append(text string) {
	s.buffer.WriteString(text)
	s.text = s.buffer.String()
}

// more waits for more output, and reports whether there is any.
func (s *scanner) more() bool {
	for size := len(s.text); len(s.text) == size; {
		if s.ended || !s.wait() {
			s.ended, s.starved = true, true
			return false
		}
	}
	return true
}

// peek returns the next byte, unless the output is over.
func (s *scanner) peek() (byte, bool) {
	if s.pos == len(s.text) && !s.more() {
		return 0, false
	}
	return s.text[s.pos], true
}

func (s *scanner) atEnd() bool {
	_, ok := s.peek()
	return !ok
}

// at reports whether literal comes next. An empty literal never does.
func (s *scanner) at(literal string) bool {
	for literal != "" {
		rest := s.text[s.pos:]
		if len(rest) >= len(literal) {
			return rest[:len(literal)] == literal
		}
		if literal[:len(rest)] != rest || !s.more() {
			break
		}
	}
	return false
}

func (s *scanner) atAny(literals []string) bool { return slices.ContainsFunc(literals, s.at) }

// accept skips literal if it comes next.
func (s *scanner) accept(literal string) bool {
	if !s.at(literal) {
		return false
	}
	s.pos += len(literal)
	return true
}

// acceptMarkup is accept for a literal whose newlines stand for optional whitespace.
// An empty literal is always there.
func (s *scanner) acceptMarkup(literal string) bool {
	start := s.pos
	for more := true; more; {
		var piece string
		piece, literal, more = strings.Cut(literal, "\n")
		if piece != "" && !s.accept(piece) {
			s.pos = start
			return false
		}
		if more && literal != "" { // what follows the last piece is for the next reader to judge
			s.skipSpace()
		}
	}
	return true
}

// atMarkup reports whether acceptMarkup would skip something.
func (s *scanner) atMarkup(literal string) bool {
	start := s.pos
	found := literal != "" && s.acceptMarkup(literal)
	s.pos = start
	return found
}

const whitespace = " \t\r\n"

func (s *scanner) skipSpace() { s.skipAny(whitespace) }

// skipAny skips bytes that are in set, and reports whether there was one.
func (s *scanner) skipAny(set string) bool {
	start := s.pos
	for b, ok := s.peek(); ok && strings.IndexByte(set, b) >= 0; b, ok = s.peek() {
		s.pos++
	}
	return s.pos > start
}

// markers is a list of literals to look for. At one place the earlier in the list wins.
type markers struct {
	literals []string
	starts   [256]bool

	// These come after the literals. Each may follow lead, and its newlines stand for optional whitespace.
	loose []string
	lead  string
}

// orLoosely adds markers that are matched as [scanner.atMarkup] does.
func (m *markers) orLoosely(lead string, loose []string) *markers {
	m.lead, m.loose = lead, loose
	for _, literal := range loose {
		m.starts[literal[0]], m.starts[(lead + literal)[0]] = true, true
	}
	return m
}

// atLoose returns the loose marker that comes next, or "".
func (s *scanner) atLoose(m *markers) string {
	start := s.pos
	s.accept(m.lead)
	i := slices.IndexFunc(m.loose, s.atMarkup)
	s.pos = start
	if i < 0 {
		return ""
	}
	return m.loose[i]
}

func newMarkers(literals ...string) *markers {
	m := &markers{literals: slices.DeleteFunc(slices.Clone(literals), func(s string) bool { return s == "" })}
	for _, literal := range m.literals {
		m.starts[literal[0]] = true
	}
	return m
}

// until moves to the next marker and returns it, or "" at the end of the output.
// It hands the text on the way to pass, which may be nil, as soon as that is
// certain to be no marker. Text that was still a possible marker when the output
// ended is not handed on: the scanner stops before it.
func (s *scanner) until(m *markers, pass func(from, to int)) string {
	from := s.pos
	flush := func() {
		if pass != nil && s.pos > from {
			pass(from, s.pos)
		}
		from = s.pos
	}
	for {
		for s.pos < len(s.text) && !m.starts[s.text[s.pos]] {
			s.pos++
		}
		flush()
		if s.pos == len(s.text) {
			if !s.more() {
				return ""
			}
			continue
		}
		s.starved = false
		if i := slices.IndexFunc(m.literals, s.at); i >= 0 && !s.runsOn(m.literals[i]) {
			return m.literals[i]
		}
		if m.loose != nil {
			if marker := s.atLoose(m); marker != "" {
				return marker
			}
		}
		if s.starved {
			return ""
		}
		for s.pos++; s.pos < len(s.text) && !utf8.RuneStart(s.text[s.pos]); {
			s.pos++
		}
	}
}

// runsOn reports whether a marker of one repeated byte stands at the start of a
// longer run. In ">>>>>" the marker ">>>" is the end.
func (s *scanner) runsOn(marker string) bool {
	longer := len(marker) > 2 && strings.Trim(marker, marker[:1]) == "" && s.at(marker+marker[:1])
	s.starved = false
	return longer
}

// readUntil returns the text before the next marker, and the marker.
func (s *scanner) readUntil(m *markers) (text, marker string) {
	from := s.pos
	marker = s.until(m, nil)
	return s.text[from:s.pos], marker
}

// firstPiece returns a literal up to its first optional whitespace.
func firstPiece(literal string) string {
	piece, _, _ := strings.Cut(strings.TrimLeft(literal, "\n"), "\n")
	return piece
}
