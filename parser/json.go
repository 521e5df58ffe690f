package parser

import (
	"fmt"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
)

// maxDepth bounds the nesting of arguments, and with it our own recursion.
const maxDepth = 10_000

// readJSON returns the next JSON value as the model spelled it.
func (s *scanner) readJSON() (string, bool) {
	s.skipSpace()
	from := s.pos
	if !s.skipValue(0) {
		return "", false
	}
	return escapeControls(s.text[from:s.pos]), true
}

func (s *scanner) skipValue(depth int) bool {
	s.skipSpace()
	switch {
	case depth > maxDepth:
		return false
	case s.accept("{"):
		return s.readList("}", func() bool {
			key, ok := s.readKey()
			from := s.pos
			ok = ok && s.skipValue(depth+1)
			if ok && depth == 0 && s.inArguments {
				s.noteMember(key.inner(1), from, "")
			}
			return ok
		})
	case s.accept("["):
		return s.readList("]", func() bool { return s.skipValue(depth + 1) })
	case s.at(`"`):
		return s.skipString()
	}
	return s.skipScalar()
}

// readList reads items with commas between them, and then end.
func (s *scanner) readList(end string, item func() bool) bool {
	s.skipSpace()
	if s.accept(end) {
		return true
	}
	for item() {
		s.skipSpace()
		if !s.accept(",") {
			return s.accept(end)
		}
	}
	return false
}

// readKey returns where an object's next key stands, quotes and all, and skips its colon.
func (s *scanner) readKey() (Span, bool) {
	s.skipSpace()
	from := s.pos
	if !s.skipString() {
		return Span{}, false
	}
	key := Span{from, s.pos}
	s.skipSpace()
	return key, s.accept(":")
}

const digits = "0123456789"

func (s *scanner) skipScalar() bool {
	if s.accept("true") || s.accept("false") || s.accept("null") {
		return true
	}
	s.accept("-")
	if !s.accept("0") && !s.skipAny(digits) || s.accept(".") && !s.skipAny(digits) {
		return false
	}
	if s.accept("e") || s.accept("E") {
		_ = s.accept("+") || s.accept("-")
		return s.skipAny(digits)
	}
	return true
}

// skipString skips a JSON string. It tolerates raw control characters other than
// line breaks, because XGrammar admits them in a string of bounded length.
func (s *scanner) skipString() bool {
	if !s.accept(`"`) {
		return false
	}
	for {
		b, ok := s.peek()
		if !ok || b == '\n' || b == '\r' {
			return false
		}
		s.pos++
		if b == '"' {
			return true
		}
		if b == '\\' && !s.skipEscape() {
			return false
		}
	}
}

func (s *scanner) skipEscape() bool {
	count, set := 1, `"\/bfnrt`
	if s.accept("u") {
		count, set = 4, digits+"abcdefABCDEF"
	}
	for range count {
		if b, ok := s.peek(); !ok || strings.IndexByte(set, b) < 0 {
			return false
		}
		s.pos++
	}
	return true
}

// escapeControls makes valid JSON of what skipValue has accepted.
func escapeControls(json string) string {
	var out strings.Builder
	copied, inString := 0, false
	for i := 0; i < len(json); i++ {
		switch b := json[i]; {
		case b == '\\':
			i++
		case b == '"':
			inString = !inString
		case b < ' ' && inString:
			fmt.Fprintf(&out, `%s\u%04x`, json[copied:i], b)
			copied = i + 1
		}
	}
	return out.String() + json[copied:]
}

// jsonString returns the content of a JSON string, or "" for any other value.
func jsonString(json string) string {
	v, _ := chat.Parse([]byte(escapeControls(json))) // on an error the value is absent
	return v.Text()
}

// readBareValue translates to JSON a value whose keys are bare, and whose strings are raw between two quote markers.
func (t *turn) readBareValue(out *strings.Builder, depth int) bool {
	list := func(open, end string, item func() bool) bool {
		out.WriteString(open)
		separator := ""
		ok := t.readList(end, func() bool {
			out.WriteString(separator)
			separator = ","
			return item()
		})
		out.WriteString(end)
		return ok
	}
	value := func() bool { return t.readBareValue(out, depth+1) }
	t.skipSpace()
	switch from := t.pos; {
	case depth > maxDepth:
		return false
	case t.accept("{"):
		return list("{", "}", func() bool {
			key, ok := t.readBareKey(out)
			valueAt := t.pos
			ok = ok && value()
			if ok && depth == 0 {
				t.noteMember(key, valueAt, t.calls.StringQuote)
			}
			return ok
		})
	case t.accept("["):
		return list("[", "]", value)
	case t.at(t.calls.StringQuote):
		return t.readRawString(out)
	default:
		ok := t.skipScalar()
		out.WriteString(t.text[from:t.pos])
		return ok
	}
}

var bareKeyEnds = newMarkers(":", "<", "{", "}", "\n")

func (t *turn) readBareKey(out *strings.Builder) (at Span, ok bool) {
	t.skipSpace()
	from := t.pos
	if t.at(t.calls.StringQuote) {
		if !t.readRawString(out) {
			return at, false
		}
		at = Span{from, t.pos}.inner(len(t.calls.StringQuote))
	} else {
		key, _ := t.readUntil(bareKeyEnds)
		key = strings.TrimRight(key, whitespace)
		out.WriteString(chat.String(key).String())
		at = Span{from, from + len(key)}
	}
	t.skipSpace()
	out.WriteByte(':')
	return at, t.accept(":")
}

func (t *turn) readRawString(out *strings.Builder) bool {
	quote := t.calls.StringQuote
	t.pos += len(quote)
	text, _ := t.readUntil(newMarkers(quote))
	out.WriteString(chat.String(text).String())
	return t.accept(quote)
}
