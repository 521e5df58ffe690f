package parser

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
)

// readMessages reads a turn that is a series of addressed messages.
func (t *turn) readMessages() {
	c := t.Format.Channels
	ends := append(slices.Clone(c.Ends), c.Start)
	reasoning := &bodies{turn: t, kind: Reasoning, joiner: c.ReasoningJoiner, dropBlank: c.Tidy}
	content := &bodies{turn: t, kind: Content, joiner: c.ContentJoiner, dropBlank: c.Tidy, trim: c.Tidy}
	header, _, inBody := c.CutHeader(t.Start.Tail)
	for !t.atEnd() {
		start := t.pos
		if !inBody {
			rest, ok := t.readMessageHeader(header != "")
			if !ok {
				return
			}
			header += rest
		}
		if _, isCall := t.callOf(header); !isCall && c.IsReasoning(header) {
			t.readReasoningBody(ends, reasoning.begin())
		} else {
			t.readVisibleMessage(header, start, ends, content.begin())
		}
		_ = slices.ContainsFunc(c.Ends, t.accept)
		header, inBody = "", false
	}
}

// callOf reports whether a header marks its body as one call, and returns the tool if it names one.
func (t *turn) callOf(header string) (tool string, isCall bool) {
	c := t.Format.Channels
	tool, isCall = t.recipient(header)
	return tool, isCall || c.CallHeader != "" && strings.Contains(header, c.CallHeader)
}

// readVisibleMessage reads a body that is no reasoning.
func (t *turn) readVisibleMessage(header string, start int, ends []string, content func(from, to int)) {
	if tool, isCall := t.callOf(header); isCall {
		t.readCallBody(tool, start, ends, content)
	} else {
		t.readVisibleBody(start, ends, content)
	}
}

// readMessageHeader returns the next header, which is empty if the output goes on without one.
// It fails only if the output ends in the header.
func (t *turn) readMessageHeader(begun bool) (header string, ok bool) {
	c, start := t.Format.Channels, t.pos
	t.starved = false
	if started := t.accept(c.Start); !started && !begun && c.HeaderStarts != nil && !t.atAny(c.HeaderStarts) {
		if t.starved && t.cut {
			t.drop(start)
			return "", false
		}
		return "", true
	}
	from := t.pos
	ends := slices.Concat(c.BodyOpens, []string{c.BodyOpen, "\n", c.Start}, c.Ends)
	header, marker := t.readUntil(newMarkers(ends...))
	switch {
	case slices.Contains(c.BodyOpens, marker):
		t.pos += len(marker)
		return header + marker, true
	case marker != "" && marker == c.BodyOpen:
		t.pos += len(marker)
		return header, true
	case marker == "" && t.cut:
		t.drop(start)
		return "", false
	}
	t.pos = from
	return "", true
}

// recipient returns the tool that a header addresses.
func (t *turn) recipient(header string) (tool string, ok bool) {
	c := t.Format.Channels
	if c.CallRecipient == syntax.Name {
		ofText := c.IsReasoning(header) || slices.Contains(slices.Concat(c.Headers.Answer, c.Headers.Aside), header)
		return header, header != "" && !ofText
	}
	if tool, ok = wordAfter(header, c.CallRecipient); ok {
		return tool, true
	}
	tool, ok = wordAfter(header, c.OtherRecipient)
	return tool, ok && !slices.Contains([]string{"assistant", "user", "all"}, tool) && !strings.HasSuffix(tool, ".")
}

// recipientAt returns where the header that began at start names the tool, or zero if the prompt did.
func (t *turn) recipientAt(start int, tool string) Span {
	c := t.Format.Channels
	for _, prefix := range []string{c.CallRecipient, c.OtherRecipient} {
		if i := strings.Index(t.text[start:t.pos], prefix+tool); i >= 0 {
			return Span{start + i + len(prefix), start + i + len(prefix+tool)}
		}
	}
	return Span{}
}

// afterStart returns where a message's header begins. What comes before is the same for every kind of message.
func (t *turn) afterStart(message int) int {
	return len(t.text) - len(strings.TrimPrefix(t.text[message:], t.Format.Channels.Start))
}

func wordAfter(header, prefix string) (tool string, ok bool) {
	_, tool, ok = strings.Cut(header, prefix)
	if end := strings.IndexAny(tool, " <"); end >= 0 {
		tool = tool[:end]
	}
	return tool, ok && prefix != "" && tool != ""
}

func (t *turn) readPlainBody(ends []string, pass func(from, to int)) {
	if t.until(newMarkers(ends...), pass) == "" {
		t.settle(pass)
	}
}

// readVisibleBody reads content and calls. A message that is one call and nothing else is all that call's markup.
func (t *turn) readVisibleBody(start int, ends []string, content func(from, to int)) {
	body, before := t.pos, t.emitted
	t.readVisible(ends, content)
	if t.emitted != before+1 {
		return
	}
	if spans := &t.lastCall.spans; spans.Section.Start == body {
		spans.Call, spans.Section = Span{t.afterStart(start), spans.Section.End}, Span{}
	}
}

// readCallBody reads a body of JSON arguments. If it is none, the message from start on is content.
func (t *turn) readCallBody(tool string, start int, ends []string, content func(from, to int)) {
	if t.AnyTool || t.Request.Mode() != chat.None {
		t.starved = false
		call := &parsedCall{ToolCall: chat.ToolCall{Name: tool}}
		var ok bool
		if t.calls.JSON != "" {
			ok = t.readJSONCall(t.calls.JSON, call) && t.mayCall(call.Name)
		} else {
			call.spans.Name = t.recipientAt(start, tool)
			ok = t.readBraced(call, t.readJSON)
		}
		call.spans.Call = Span{t.afterStart(start), t.pos}
		t.skipSpace()
		if ok && (t.atAny(ends) || t.atEnd() || t.starved && t.cut) {
			t.emitCalls(call)
			if !t.atAny(ends) { // a length limit came inside the marker after a whole call
				t.drop(t.pos)
			}
			return
		}
		if t.dropUnfinished(start) {
			return
		}
	}
	content(start, t.pos)
	t.readPlainBody(ends, content)
}

// bodies joins the bodies of one kind into one text.
type bodies struct {
	turn            *turn
	kind            Kind
	joiner          string
	dropBlank, trim bool
	any             bool // some body has had text
}

// begin returns the function that takes the text of the next body.
func (b *bodies) begin() func(from, to int) {
	t, emit := b.turn, b.turn.emitter(b.kind)
	started := false
	var held [][2]int // whitespace that counts only if text follows
	return func(from, to int) {
		first, last := from, to
		if b.dropBlank && (b.trim || !started) {
			first = to - len(strings.TrimLeft(t.text[from:to], whitespace))
			last = from + len(strings.TrimRight(t.text[from:to], whitespace))
		}
		if first >= last {
			held = append(held, [2]int{from, to})
			return
		}
		if !started && b.any && b.joiner != "" {
			t.events = append(t.events, Event{Kind: b.kind, Text: b.joiner})
		}
		if !started && b.trim {
			held, from = nil, first
		}
		for _, span := range held {
			emit(span[0], span[1])
		}
		held, started, b.any = held[:0], true, true
		if b.trim {
			held = append(held, [2]int{last, to})
			to = last
		}
		emit(from, to)
	}
}
