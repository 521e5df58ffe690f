package callspans

import (
	"regexp"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
)

// maxQuotedDepth bounds the recursion on a completion that is all brackets.
const maxQuotedDepth = 100

var (
	bareKey     = regexp.MustCompile(`^[^\s:,{}\[\]"<]+`)
	bareScalar  = regexp.MustCompile(`^[\w.+-]+`)
	quoteMarker = regexp.MustCompile(`^<[^<>\s]+>`)
)

// quotedReader reads JSON as Gemma writes it: keys are bare, and a string is raw text between two markers.
type quotedReader struct {
	text  string
	at    int
	quote string // the first marker to open a string
}

// readQuoted reads the call's arguments from such an object at an offset, and returns its end.
func (c *Call) readQuoted(text string, start int) (end int, ok bool) {
	r := quotedReader{text: text, at: start}
	object, members, ok := r.object(0)
	if ok {
		c.Arguments, c.Members, c.Body = object, members, Span{start + 1, r.at - 1}
		c.JSON, c.Bare, c.Quote = true, true, r.quote
	}
	return r.at, ok
}

func (r *quotedReader) take(literal string) bool {
	r.at = skipSpace(r.text, r.at)
	found := strings.HasPrefix(r.text[r.at:], literal)
	if found {
		r.at += len(literal)
	}
	return found
}

func (r *quotedReader) match(pattern *regexp.Regexp) Span {
	start := skipSpace(r.text, r.at)
	r.at = start + len(pattern.FindString(r.text[start:]))
	return Span{start, r.at}
}

func (r *quotedReader) object(depth int) (chat.Value, []Member, bool) {
	var values []chat.Member
	var members []Member
	for r.take("{"); !r.take("}"); r.take(",") {
		key := r.match(bareKey)
		if key.Start == key.End || !r.take(":") {
			return chat.Value{}, nil, false
		}
		start := skipSpace(r.text, r.at)
		value := r.value(depth + 1)
		if value.IsZero() {
			return value, nil, false
		}
		m := Member{Key: key, Value: Span{start, r.at}, Raw: Span{start, r.at}}
		if value.Kind() == chat.KindString {
			m.Raw = Span{start + len(r.quote), r.at - len(r.quote)}
		}
		values, members = append(values, chat.Member{Key: r.text[key.Start:key.End], Value: value}), append(members, m)
	}
	return chat.Object(values...), members, true
}

// value returns an absent value for text that is none.
func (r *quotedReader) value(depth int) chat.Value {
	r.at = skipSpace(r.text, r.at)
	if r.quote == "" {
		r.quote = quoteMarker.FindString(r.text[r.at:])
	}
	switch {
	case depth > maxQuotedDepth:
		return chat.Value{}
	case r.quote != "" && r.take(r.quote):
		text, _, closed := strings.Cut(r.text[r.at:], r.quote)
		if !closed {
			return chat.Value{}
		}
		r.at += len(text) + len(r.quote)
		return chat.String(text)
	case byteIn(r.text, r.at, "{"):
		object, _, _ := r.object(depth)
		return object
	case r.take("["):
		var items []chat.Value
		for ; !r.take("]"); r.take(",") {
			if items = append(items, r.value(depth+1)); items[len(items)-1].IsZero() {
				return chat.Value{}
			}
		}
		return chat.Array(items...)
	}
	s := r.match(bareScalar)
	scalar, _ := chat.Parse([]byte(r.text[s.Start:s.End]))
	return scalar
}

// SpellKey returns what comes before a value in the call's JSON.
func (c Call) SpellKey(key string) string {
	if c.Bare {
		return key + ":"
	}
	return chat.String(key).String() + ": "
}

// Spell returns a value as the call's JSON would have it, and false if the call does not show how.
func (c Call) Spell(v chat.Value) (text string, ok bool) {
	if !c.Bare {
		return v.String(), true
	}
	ok = true
	var parts []string
	add := func(lead string, inner chat.Value) {
		spelled, innerOK := c.Spell(inner)
		parts, ok = append(parts, lead+spelled), ok && innerOK
	}
	for _, item := range v.Items() {
		add("", item)
	}
	for _, m := range v.Members() {
		add(c.SpellKey(m.Key), m.Value)
	}
	switch v.Kind() {
	case chat.KindString:
		return c.Quote + v.Text() + c.Quote, c.Quote != ""
	case chat.KindArray:
		return "[" + strings.Join(parts, ",") + "]", ok
	case chat.KindObject:
		return "{" + strings.Join(parts, ",") + "}", ok
	}
	return v.String(), true
}
