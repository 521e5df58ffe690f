package parser

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
	"github.com/tokenzero/tokenzero/parser/internal/values"
)

// readKeywords reads arguments such as port='Cork', days=2, and returns them as a JSON object.
func (t *turn) readKeywords(tool string) (string, bool) {
	var raw []values.Raw
	for t.skipSpace(); !t.atMarkup(t.calls.Close); t.skipSpace() {
		keyAt := t.pos
		key, ok := t.readKeyword()
		if !ok {
			return "", false
		}
		valueAt := t.pos
		argument := values.Raw{Key: key}
		if t.calls.Python.Raw() {
			argument, ok = t.readRawKeywordValue(key)
		} else {
			argument.Value = t.readPython(0)
			ok = !argument.Value.IsZero()
			if t.calls.QuoteAll {
				argument = values.Quoted(chat.Member{Key: key, Value: argument.Value})
			}
		}
		raw = append(raw, argument)
		if !ok {
			return "", false
		}
		t.noteMember(Span{keyAt, keyAt + len(key)}, valueAt, t.calls.Python.Quote)
		t.skipSpace()
		if !t.accept(",") {
			break
		}
	}
	return t.typed(tool, raw)
}

var keywordEnds = newMarkers("=", ",", "(", ")", "'", `"`, "\n")

// readKeyword reads a key and its "=". The key need not be an identifier, since a tool may declare any.
func (t *turn) readKeyword() (string, bool) {
	key, _ := t.readUntil(keywordEnds)
	key = strings.TrimRight(key, whitespace)
	return key, key != "" && t.accept("=")
}

// readRawKeywordValue reads a value where the template writes strings without escapes. Models still write Python, so
// a whole Python string is read as one. Any other value ends where the next key or the call's end follows.
func (t *turn) readRawKeywordValue(key string) (values.Raw, bool) {
	quote, start := t.calls.Python.Quote, t.pos
	if t.atAny([]string{"'", `"`}) {
		if literal := t.readPythonString(); literal.Given() && t.atKeywordEnd() {
			if t.calls.QuoteAll {
				return values.Raw{Key: key, Text: literal.Text(), Source: t.text[start+1 : t.pos-1]}, true
			}
			return values.Raw{Key: key, Value: literal}, true
		}
		t.pos = start
	}
	if quoted := t.accept(quote); !quoted {
		// A container's own commas and brackets end nothing.
		if t.atAny([]string{"[", "{"}) && t.readPython(0).Given() && t.atKeywordEnd() {
			return values.Raw{Key: key, Text: t.text[start:t.pos]}, true
		}
		t.pos, quote = start, ""
	}
	ends := newMarkers(quote+",", quote+firstPiece(t.calls.Close))
	for t.until(ends, nil) != "" {
		text := t.text[start+len(quote) : t.pos]
		t.pos += len(quote)
		if t.atKeywordEnd() {
			if quote != "" && !t.calls.QuoteAll {
				return values.Raw{Key: key, Value: chat.String(text)}, true
			}
			return values.Raw{Key: key, Text: text}, true
		}
		if t.starved && t.cut {
			break
		}
		t.pos++
	}
	return values.Raw{}, false
}

// atKeywordEnd reports whether `, key=` comes next, or the end of the call
// and then the next call or the end of the list.
func (t *turn) atKeywordEnd() bool {
	start := t.pos
	defer func() { t.pos = start }()
	t.starved = false
	if t.accept(",") {
		t.skipSpace()
		key, ok := t.readKeyword()
		return ok && !strings.Contains(key, " ")
	}
	if !t.acceptMarkup(t.calls.Close) {
		return false
	}
	t.skipSpace()
	if t.calls.Section == nil || t.acceptSectionEnd() {
		return true
	}
	separated := t.accept(strings.Trim(t.calls.Section.Separator, whitespace))
	t.skipSpace()
	// A length limit may cut off the next call's name, and must not cost the call before it.
	return t.acceptMarkup(t.callOpener()) && t.readHeader(&parsedCall{}) || separated && t.starved && t.cut
}

// decode returns the value that all of text spells in the family's notation, or an absent value.
func (t *turn) decode(text string) chat.Value {
	v, err := chat.Parse([]byte(escapeControls(text)))
	if err == nil || t.calls.Values == "" && t.calls.Python == nil {
		return v
	}
	s := scanner{text: text, ended: true}
	v = s.readPython(0)
	container := v.Kind() == chat.KindArray || v.Kind() == chat.KindObject
	if !s.atEnd() || container && t.calls.Values == syntax.PythonScalars && t.calls.Python == nil {
		return chat.Value{}
	}
	return v
}

// maxValueDepth bounds the nesting of a value that is built in memory, as chat.Parse does.
const maxValueDepth = 256

// readPython reads a Python literal, or JSON. It returns an absent value for anything else.
func (s *scanner) readPython(depth int) chat.Value {
	s.skipSpace()
	var items []chat.Value
	var members []chat.Member
	switch from := s.pos; {
	case depth > maxValueDepth:
	case s.accept("["):
		readItem := func() bool {
			items = append(items, s.readPython(depth+1))
			return !items[len(items)-1].IsZero()
		}
		if s.readPythonList("]", readItem) {
			return chat.Array(items...)
		}
	case s.accept("{"):
		if s.readPythonList("}", func() bool {
			keyFrom := s.pos
			key := s.readPython(maxValueDepth)
			keyAt := Span{keyFrom, s.pos}.inner(1)
			s.skipSpace()
			if key.Kind() != chat.KindString || !s.accept(":") {
				return false
			}
			valueAt := s.pos
			members = append(members, chat.Member{Key: key.Text(), Value: s.readPython(depth + 1)})
			if depth == 0 && s.inArguments {
				s.noteMember(keyAt, valueAt, "")
			}
			return !members[len(members)-1].Value.IsZero()
		}) {
			return chat.Object(members...)
		}
	case s.at("'") || s.at(`"`):
		return s.readPythonString()
	case s.accept("True"):
		return chat.Bool(true)
	case s.accept("False"):
		return chat.Bool(false)
	case s.accept("None"):
		return chat.Null()
	case s.skipScalar():
		return chat.MustParse(s.text[from:s.pos])
	}
	return chat.Value{}
}

// readPythonList is readList where a comma may follow the last item.
func (s *scanner) readPythonList(end string, item func() bool) bool {
	return s.readList(end, func() bool { s.skipSpace(); return s.at(end) || item() })
}

func (s *scanner) readPythonString() chat.Value {
	quote := s.text[s.pos : s.pos+1]
	s.pos++
	var out strings.Builder
	for ends := newMarkers(quote, `\`, "\n"); ; {
		text, marker := s.readUntil(ends)
		out.WriteString(text)
		s.pos += len(marker)
		switch marker {
		case quote:
			return chat.String(out.String())
		case `\`:
			if s.readPythonEscape(&out) {
				continue
			}
		}
		return chat.Value{}
	}
}

// readPythonEscape reads what follows a backslash. As in Python, one that begins no escape stays in the text.
func (s *scanner) readPythonEscape(out *strings.Builder) bool {
	b, ok := s.peek()
	if i := strings.IndexByte(`\'"/abfnrtv`, b); ok && i >= 0 {
		s.pos++
		out.WriteByte("\\'\"/\a\b\f\n\r\t\v"[i])
		return true
	}
	if s.accept("\n") { // the string goes on in the next line
		return true
	}
	if from := s.pos; ok && '0' <= b && b <= '7' {
		var octal rune
		for ; ok && '0' <= b && b <= '7' && s.pos < from+3; b, ok = s.peek() {
			octal, s.pos = octal<<3|rune(b-'0'), s.pos+1
		}
		out.WriteRune(octal)
		return true
	}
	size := map[byte]int{'x': 2, 'u': 4, 'U': 8}[b]
	if size == 0 {
		out.WriteByte('\\')
		return ok
	}
	s.pos++
	r, ok := s.readHex(size)
	if utf16.IsSurrogate(r) && s.accept(`\u`) { // a JSON string's pair
		var low rune
		low, ok = s.readHex(4)
		r = utf16.DecodeRune(r, low)
	}
	out.WriteRune(r)
	return ok
}

func (s *scanner) readHex(size int) (rune, bool) {
	from := s.pos
	for range size {
		if b, ok := s.peek(); !ok || strings.IndexByte(digits+"abcdefABCDEF", b) < 0 {
			return utf8.RuneError, false
		}
		s.pos++
	}
	n, err := strconv.ParseInt(s.text[from:s.pos], 16, 32)
	return rune(n), err == nil
}
