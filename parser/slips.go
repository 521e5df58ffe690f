package parser

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
)

// A slip is a model's departure from its format. Where it has one plain reading, the call is read so, and the slip is
// noted. Where it has several, the call stays in the content.

// Slip says how the output departs from its format in a call that was still read, or returns "".
// Servers mend such slips in different ways, or not at all.
func (p *Parser) Slip() string { return p.slip }

// looseTriggers returns further starts of calls. A newline in them stands for optional whitespace.
func looseTriggers(c syntax.Calls) (triggers []string) {
	before, _, inObject := strings.Cut(c.Trigger, `{"`)
	if !inObject || c.JSON == "" {
		if strings.Contains(strings.Trim(c.Trigger, "\n"), "\n") {
			return []string{strings.Trim(c.Trigger, "\n")}
		}
		return nil
	}
	// No marker sets these calls apart, so any key of a call may begin one.
	open := strings.TrimPrefix(strings.TrimSpace(before)+"\n{\n", "\n")
	keys := slices.Clone(argumentKeys)
	for _, member := range c.JSON.Shape().Members() {
		keys = append(keys, member.Key)
	}
	for _, key := range keys {
		triggers = append(triggers, open+`"`+key+"\"\n:")
	}
	return append(triggers, open+"\"type\"\n:\n\"function\"")
}

// skipComma skips a comma between two calls of a format that has none there.
func (t *turn) skipComma() {
	start := t.pos
	if !t.accept(",") {
		return
	}
	t.skipSpace()
	if t.atAny(t.triggers()) || slices.ContainsFunc(t.loose, t.atMarkup) {
		t.gapSlip = "a comma joins it to the call before"
	} else {
		t.pos = start
	}
}

// argumentKeys are the names that models give to a call's arguments, whichever their template uses.
var argumentKeys = []string{"arguments", "parameters", "args"}

// asObject returns arguments as a JSON object. Models also write that object as a string, and none as null.
func asObject(arguments string) (object string, ok bool) {
	if strings.HasPrefix(arguments, `"`) {
		arguments = strings.Trim(jsonString(arguments), whitespace)
	}
	if arguments == "" || arguments == "null" {
		return "{}", true
	}
	inner := scanner{text: arguments, ended: true}
	object, ok = inner.readJSON()
	return object, ok && inner.atEnd() && object[0] == '{'
}

// withoutID returns the markup of a call that leaves its ID out, given what stands on both sides of the ID.
func withoutID(before, after string) string {
	if attribute := strings.LastIndex(before, " "); attribute >= 0 && strings.HasSuffix(before, `="`) {
		return before[:attribute] + strings.TrimPrefix(after, `"`)
	}
	return after
}

// lastOpener returns the key and the offset of the last tag in text that opens an argument, or -1.
func lastOpener(text, keyOpen, keyEnd string) (key string, at int) {
	at = strings.LastIndex(text, keyOpen)
	if at < 0 {
		return "", -1
	}
	key, _, whole := strings.Cut(text[at+len(keyOpen):], keyEnd)
	if !whole || key == "" || strings.ContainsAny(key, whitespace+"<") {
		return "", -1
	}
	return key, at
}

// mendValue returns a raw value without a closer that the model wrote twice. It fails for a value that has swallowed
// the next argument, because its own closer is missing or misspelled.
func (t *turn) mendValue(call *parsedCall, text string) (value string, ok bool) {
	pairs := t.calls.Pairs
	key, at := lastOpener(text, pairs.KeyOpen, firstPiece(cmp.Or(pairs.TypeOpen, pairs.ValueOpen)))
	if at >= 0 {
		tool, _ := t.Request.Tool(call.Name)
		mayBeKey := !tool.Parameters.Get("additionalProperties").Equal(chat.Bool(false)) ||
			strings.Contains(text[:at], firstPiece(t.calls.Close)) // then it is one of the next call
		declared := tool.Parameters.Get("properties").Get(key).Given()
		asMarkup := declared || mayBeKey && strings.HasSuffix(text[:at], pairs.Padding)
		return text, !asMarkup || strings.Contains(text[at:], pairs.ValueClose) // if so, the value quotes a whole pair
	}
	tag, _, _ := strings.Cut(strings.TrimPrefix(pairs.ValueClose, "</"), ">")
	if !strings.HasSuffix(strings.TrimRight(text, whitespace), pairs.ValueClose) || strings.Contains(text, "<"+tag) {
		return text, true
	}
	if pairs.Padding == "" { // the value may as well end in that text
		return "", false
	}
	for again := pairs.Padding + pairs.ValueClose + pairs.Padding; strings.HasSuffix(text, again); {
		text, call.slip = strings.TrimSuffix(text, again)+pairs.Padding, "it closes a value twice"
	}
	return text, strings.HasSuffix(text, pairs.Padding)
}

// readReasoningBody reads a body of reasoning. A call ends it too, if the model has left out the end of the message.
func (t *turn) readReasoningBody(ends []string, pass func(from, to int)) {
	c := t.Format.Channels
	next := newMarkers(slices.Concat(ends, c.HeaderStarts, c.BodyOpens, t.triggers())...)
	for {
		marker := t.until(next, pass)
		if marker == "" {
			t.settle(pass)
			return
		} else if slices.Contains(ends, marker) {
			return
		}
		start := t.pos
		header, opens := t.readCallHeader(marker, ends)
		if !opens {
			t.pos = start + len(marker)
			pass(start, t.pos)
			continue
		}
		isCall := t.tryCallMessage(header, start, ends)
		t.pos = start
		if !isCall {
			t.readPlainBody(ends, pass) // one try for each body keeps the time linear
		}
		return
	}
}

// readCallHeader reads the header that begins with a marker, and reports whether a body follows it.
// A trigger of calls needs no header.
func (t *turn) readCallHeader(marker string, ends []string) (header string, opens bool) {
	c, start := t.Format.Channels, t.pos
	if slices.Contains(t.triggers(), marker) {
		return "", true
	}
	t.pos += len(marker)
	if slices.Contains(c.BodyOpens, marker) {
		return marker, marker == c.CallHeader
	}
	end := t.until(newMarkers(slices.Concat([]string{c.BodyOpen, "\n", marker}, ends)...), nil)
	header = t.text[start:t.pos]
	t.pos += len(end)
	return header, end != "" && end == c.BodyOpen && marker != c.BodyOpen && !c.IsReasoning(header)
}

// tryCallMessage reports whether the body of a message holds calls and nothing else. It leaves no event.
func (t *turn) tryCallMessage(header string, start int, ends []string) bool {
	emitted, last := t.emitted, t.lastCall
	t.trying = true
	hasText := false
	note := func(from, to int) { hasText = hasText || strings.Trim(t.text[from:to], whitespace) != "" }
	t.readVisibleMessage(header, start, ends, note)
	// Without a header, calls before the end of the message are a draft.
	found := t.emitted > emitted && !hasText && (t.atEnd() && !t.cut || header != "" && t.atAny(ends))
	t.trying, t.emitted, t.lastCall, t.dropped = false, emitted, last, ""
	return found
}
