package parser

import (
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
	"github.com/tokenzero/tokenzero/parser/internal/values"
)

// readRawPairs reads the JSON object that stands in for all the pairs.
func (t *turn) readRawPairs(call *parsedCall) bool {
	t.skipSpace()
	t.accept(t.calls.Pairs.RawOpen)
	ok := t.readBraced(call, t.readJSON)
	t.skipSpace()
	return ok && t.accept(t.calls.Pairs.RawClose)
}

// readPairs reads one tag per argument, and returns them as a JSON object.
func (t *turn) readPairs(call *parsedCall) (string, bool) {
	pairs := t.calls.Pairs
	t.skipSpace()
	var raw []values.Raw
	for ; t.acceptMarkup(pairs.KeyOpen); t.skipSpace() {
		from := t.pos
		key, wireType, ok := t.readPairKey()
		if !ok {
			return "", false
		}
		keyAt := t.find(from, strings.Trim(key, whitespace))
		from = t.pos
		text, ok := t.readPairValue()
		if ok && (!pairs.CDATA || !strings.HasPrefix(text, pairs.Padding+syntax.CDATAOpen)) {
			text, ok = t.mendValue(call, text)
		}
		if !ok {
			return "", false
		}
		text = strings.TrimSuffix(strings.TrimPrefix(text, pairs.Padding), pairs.Padding)
		if pairs.CDATA && strings.HasPrefix(text, syntax.CDATAOpen) && strings.HasSuffix(text, syntax.CDATAClose) {
			text = text[len(syntax.CDATAOpen) : len(text)-len(syntax.CDATAClose)]
		}
		valueAt := t.find(from, text)
		t.members = append(t.members, MemberSpans{keyAt, valueAt, valueAt})
		raw = append(raw, values.Raw{Key: t.unescape(key), Type: wireType, Text: text})
	}
	return t.typed(call.Name, raw)
}

// typed returns the JSON object of arguments that were written as raw text. Of a repeated key the last value counts.
func (t *turn) typed(toolName string, raw []values.Raw) (string, bool) {
	tool, _ := t.Request.Tool(toolName)
	var members []chat.Member
	position := map[string]int{}
	for _, member := range t.typer.Members(tool, raw) {
		switch i, repeated := position[member.Key]; {
		case strings.ContainsAny(member.Key, "\r\n") && tool.Parameters.Get("properties").Get(member.Key).IsZero():
			return "", false // the markup after the key is missing, as in "<parameter=path\nls > out"
		case !repeated:
			position[member.Key] = len(members)
			members = append(members, member)
		case t.calls.Section != nil && t.calls.Section.AllOrNothing:
			return "", false
		default:
			members[i] = member
		}
	}
	return chat.Object(members...).String(), true
}

// unquoted gives their types to the values of a JSON object in which each is a string.
func (t *turn) unquoted(tool, object string) string {
	parsed, err := chat.Parse([]byte(object))
	if err != nil { // nested too deep, so that its values are not all strings
		return object
	}
	var raw []values.Raw
	for _, m := range parsed.Members() {
		raw = append(raw, values.Quoted(m))
	}
	if typed, ok := t.typed(tool, raw); ok {
		return typed
	}
	return object
}

func (t *turn) readPairKey() (key, wireType string, ok bool) {
	pairs := t.calls.Pairs
	read := func(end string) (string, bool) {
		text, _ := t.readUntil(newMarkers(firstPiece(end), pairs.KeyOpen, pairs.ValueClose, firstPiece(t.calls.Close)))
		return text, t.acceptMarkup(end)
	}
	if pairs.TypeOpen == "" {
		key, ok = read(pairs.ValueOpen)
	} else if key, ok = read(pairs.TypeOpen); ok {
		wireType, ok = read(pairs.ValueOpen)
	}
	return key, strings.Trim(wireType, whitespace), ok
}

// readPairValue reads a raw value. The format has no escapes, so a closer ends
// the value only if the next key or the call's end follows it.
func (t *turn) readPairValue() (string, bool) {
	pairs, from := t.calls.Pairs, t.pos
	if pairs.CDATA && t.accept(pairs.Padding+syntax.CDATAOpen) { // which may hold any markup
		if t.until(newMarkers(syntax.CDATAClose+pairs.Padding+pairs.ValueClose), nil) == "" {
			t.pos = from
		}
	}
	ends := newMarkers(pairs.ValueClose)
	holdsStrings := t.calls.Values == syntax.PythonValues && t.atAny([]string{"[", "{"})
	for t.until(ends, nil) == pairs.ValueClose {
		to := t.pos
		t.pos += len(pairs.ValueClose)
		t.skipSpace()
		if t.atMarkup(pairs.KeyOpen) || t.atMarkup(t.calls.Close) {
			return t.text[from:to], true
		}
		if t.starved {
			break
		}
		// If that closer was real after all, the call is broken, and must not swallow the next one.
		if !holdsStrings {
			ends = newMarkers(pairs.ValueClose, firstPiece(t.calls.Close))
		}
	}
	return "", false
}

var attributeEscapes = strings.NewReplacer("&quot;", `"`, "&amp;", "&")

func (t *turn) unescape(attribute string) string {
	if t.calls.Pairs == nil || !t.calls.Pairs.EscapedAttributes {
		return attribute
	}
	return attributeEscapes.Replace(attribute)
}
