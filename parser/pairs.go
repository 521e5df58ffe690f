package parser

import (
	"strings"

	"github.com/tokenzero/tokenzero/chat"
)

// readPairs reads one tag per argument, and returns them as a JSON object.
func (t *turn) readPairs(tool string) (string, bool) {
	pairs := t.calls.Pairs
	if t.skipSpace(); t.accept(pairs.RawOpen) {
		arguments, ok := t.readJSON()
		t.skipSpace()
		return arguments, ok && t.accept(pairs.RawClose)
	}
	var members []chat.Member
	position := map[string]int{}
	for ; t.acceptMarkup(pairs.KeyOpen); t.skipSpace() {
		key, wireType, ok := t.readPairKey()
		if !ok {
			return "", false
		}
		text, ok := t.readPairValue()
		if !ok {
			return "", false
		}
		text = strings.TrimSuffix(strings.TrimPrefix(text, pairs.Padding), pairs.Padding)
		member := t.typer.member(t.Request, pairs, tool, key, wireType, text)
		switch i, repeated := position[member.Key]; {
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
	return t.unescape(key), strings.Trim(wireType, whitespace), ok
}

// readPairValue reads a raw value. The format has no escapes, so a closer ends
// the value only if the next key or the call's end follows it.
func (t *turn) readPairValue() (string, bool) {
	pairs, from := t.calls.Pairs, t.pos
	ends := newMarkers(pairs.ValueClose)
	for t.until(ends, nil) == pairs.ValueClose {
		to := t.pos
		t.pos += len(pairs.ValueClose)
		if t.skipSpace(); t.atMarkup(pairs.KeyOpen) || t.atMarkup(t.calls.Close) {
			return t.text[from:to], true
		} else if t.starved && t.cut {
			break
		}
		if t.starved {
			break
		}
		// If that closer was real after all, the call is broken, and must not swallow the next one.
		ends = newMarkers(pairs.ValueClose, firstPiece(t.calls.Close))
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
