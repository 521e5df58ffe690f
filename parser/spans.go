package parser

import (
	"strings"

	"github.com/tokenzero/tokenzero/chat"
)

// Span is the bytes of the output from Start up to End. An ill-formed character counts as the three bytes of U+FFFD.
type Span struct{ Start, End int }

// Holds reports whether inner lies within s.
func (s Span) Holds(inner Span) bool { return s.Start <= inner.Start && inner.End <= s.End }

// CallSpans says where the parts of one call stand in the output. The rest of Call and Section is markup.
type CallSpans struct {
	Call    Span
	Section Span // around this call and its neighbours; zero if the call stands alone
	Name    Span // zero if the model did not write it
	Body    Span // holds the members
	Braces  bool // Body is the inside of an object, and not a run of tags or keywords
	Members []MemberSpans
}

// MemberSpans says where one argument stands.
type MemberSpans struct {
	Key   Span // without its quotes
	Value Span
	Raw   Span // Value without its quotes, if it is a string in which markup is text
}

// Spans returns where each call of [Parser.Message] stands. It is nil for a model's response template.
func (p *Parser) Spans() []CallSpans {
	var all []CallSpans
	for _, spans := range p.spans {
		all = append(all, *spans)
	}
	return all
}

// parsedCall is a call while it is read.
type parsedCall struct {
	chat.ToolCall
	spans CallSpans
	slip  string
	// strayKey says that its JSON has a key that was passed over, which may hold the arguments.
	strayKey bool
}

// inner returns s without n bytes at each end.
func (s Span) inner(n int) Span { return Span{s.Start + n, s.End - n} }

// find returns the first place of part, which was read from the output after an offset.
func (s *scanner) find(from int, part string) Span {
	from += max(0, strings.Index(s.text[from:s.pos], part))
	return Span{from, from + len(part)}
}

// noteMember records an argument whose value began at an offset, and has just ended.
func (s *scanner) noteMember(key Span, from int, quote string) {
	value := Span{s.pos - len(strings.TrimLeft(s.text[from:s.pos], whitespace)), s.pos}
	raw := value
	if text := s.text[value.Start:value.End]; len(text) >= 2*len(quote) && strings.HasPrefix(text, quote) {
		raw = value.inner(len(quote))
	}
	s.members = append(s.members, MemberSpans{key, value, raw})
}

// readBraced has read take arguments that are one object, and notes where its members stand.
func (t *turn) readBraced(call *parsedCall, read func() (string, bool)) (ok bool) {
	t.skipSpace()
	from := t.pos
	t.members, t.inArguments = nil, true
	call.Arguments, ok = read()
	t.inArguments = false
	call.spans.Body, call.spans.Members = Span{from, t.pos}, t.members
	if ok && t.text[from] == '{' {
		call.spans.Body, call.spans.Braces = call.spans.Body.inner(1), true
	} else if ok {
		call.Arguments, ok = asObject(call.Arguments)
		call.slip = "its arguments are a string or null, and no object"
	}
	return ok
}
