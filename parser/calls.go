package parser

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/internal/format/syntax"
)

// readCalls reads the call or section at marker, and reports whether it ended well.
// What is malformed goes to content, and reading goes on from where it went
// wrong, so that no byte is read more than a few times.
func (t *turn) readCalls(marker string, content func(from, to int)) bool {
	start := t.pos
	loose := slices.Contains(t.loose, marker)
	if loose || marker == t.calls.Lead+t.calls.Trigger {
		t.accept(t.calls.Lead)
	}
	atTrigger, opener := t.at(t.calls.Trigger), t.pos
	t.slip, t.gapSlip = t.gapSlip, ""
	if loose && !atTrigger && strings.Join(strings.Fields(marker), "") != strings.TrimSpace(t.calls.Trigger) {
		t.slip = "it begins otherwise than the template's calls"
	}
	if t.calls.Section != nil && (atTrigger || loose) {
		return t.readSection(start, content)
	}
	call, ok := t.readCall()
	if ok {
		t.emitCalls(call)
		return true
	}
	if !t.dropUnfinished(start) {
		t.pos = max(t.pos, opener+len(firstPiece(strings.TrimPrefix(marker, t.calls.Lead))))
		content(start, t.pos)
	}
	return false
}

func (t *turn) emitCalls(calls ...*parsedCall) {
	for _, call := range calls {
		if !t.trying {
			t.events = append(t.events, Event{Kind: Call, Call: call.ToolCall, spans: &call.spans, slip: call.slip})
		}
		t.emitted, t.lastCall = t.emitted+1, call
	}
}

// dropUnfinished drops markup from start on, if it failed only because the output ended too soon.
func (t *turn) dropUnfinished(start int) bool {
	if t.starved && (t.cut || t.calls.Section != nil && t.calls.Section.DropUnfinished) {
		t.drop(start)
		return true
	}
	return false
}

func (t *turn) readSection(start int, content func(from, to int)) bool {
	section := t.calls.Section
	var all []*parsedCall
	defer func(opener int) {
		for _, call := range all {
			call.spans.Section = Span{opener, t.pos}
		}
	}(t.pos)
	certain := section.Open[:min(len(t.calls.Trigger), len(section.Open))]
	if !t.accept(certain) { // a loose trigger matched
		certain = firstPiece(certain)
		t.pos += len(certain)
	}
	t.starved = false
	opened := t.acceptPunctuated(section.Open[len(certain):])
	if !opened {
		if !t.dropUnfinished(start) {
			content(start, t.pos)
		}
		return false
	}
	var held []*parsedCall
	for count := 0; ; {
		t.starved = false
		t.skipSpace()
		if count > 0 && t.accept(strings.Trim(section.Separator, whitespace)) {
			t.skipSpace()
		}
		if count > 0 && t.acceptSectionEnd() {
			t.emitCalls(held...)
			return true
		}
		atCall := t.atCall()
		if atCall {
			if call, ok := t.readCall(); ok {
				all = append(all, call)
				count++
				if section.AllOrNothing {
					held = append(held, call)
				} else {
					t.emitCalls(call)
					start = t.pos
				}
				continue
			}
		}
		if t.dropUnfinished(start) {
			t.emitCalls(held...)
			return false
		}
		if section.AllOrNothing || count == 0 && !atCall || !t.skipBrokenCall() {
			if count == 0 || section.AllOrNothing || strings.Trim(t.text[start:t.pos], whitespace) != "" {
				content(start, t.pos)
			}
			return false
		}
		content(start, t.pos)
		start = t.pos
	}
}

// acceptPunctuated is acceptMarkup for a literal that may hold a list's bracket, around which any whitespace may stand.
func (t *turn) acceptPunctuated(literal string) bool {
	start := t.pos
	if rest, ok := strings.CutPrefix(strings.TrimLeft(literal, whitespace), "]"); ok && t.calls.Open == "" {
		literal = "]\n" + rest
	}
	for piece := range strings.FieldsSeq(literal) {
		t.skipSpace()
		if !t.accept(piece) {
			t.pos = start
			return false
		}
	}
	return true
}

func (t *turn) acceptSectionEnd() bool {
	if t.calls.Section.Close == "" {
		return !t.atCall() || t.atEnd()
	}
	return t.acceptPunctuated(t.calls.Section.Close)
}

// callOpener is the markup that every call begins with. It is empty for the calls of a list.
func (t *turn) callOpener() string {
	opener, _, _ := strings.Cut(t.calls.Open, syntax.ID)
	return opener
}

func (t *turn) atCall() bool {
	before, after, hasID := strings.Cut(t.calls.Open, syntax.ID)
	return t.calls.Open == "" || t.atMarkup(before) || hasID && t.atMarkup(withoutID(before, after))
}

// skipBrokenCall moves to the next call of a section or to its end, if either comes.
func (t *turn) skipBrokenCall() bool {
	from := t.pos
	if t.calls.Open == "" ||
		t.until(newMarkers(firstPiece(t.callOpener()), firstPiece(t.calls.Section.Close)), nil) == "" {
		return false
	}
	// If nothing was skipped and no call opens here, readSection would fail at this same byte for ever.
	return t.pos > from || t.atCall()
}

// readCall reads one call. After a failure the scanner stands at the mismatch.
func (t *turn) readCall() (call *parsedCall, ok bool) {
	t.starved = false
	call, start := &parsedCall{slip: t.slip}, t.pos
	if !t.acceptWithID(t.calls.Open, call) {
		return call, false
	}
	if t.calls.JSON != "" {
		ok = t.readJSONCall(t.calls.JSON, call)
	} else if ok = t.readHeader(call); ok {
		ok = t.readArguments(call)
	}
	if !ok {
		return call, false
	}
	if t.calls.Close != "" {
		t.skipSpace()
	}
	if !t.acceptMarkup(t.calls.Close) {
		return call, false
	}
	t.starved, call.spans.Call = false, Span{start, t.pos}
	return call, t.mayCall(call.Name)
}

// acceptWithID is acceptMarkup for a literal in which the model may write the call's ID.
func (t *turn) acceptWithID(literal string, call *parsedCall) bool {
	before, after, hasID := strings.Cut(literal, syntax.ID)
	switch ok := t.acceptMarkup(before); {
	case !hasID:
		return ok
	case !ok:
		call.slip = "it leaves out the call's id"
		return t.acceptMarkup(withoutID(before, after))
	}
	call.ID, _ = t.readUntil(newMarkers(firstPiece(after), t.calls.Trigger, "{", "\n"))
	return t.acceptMarkup(after)
}

func (t *turn) mayCall(name string) bool {
	if _, declared := t.Request.Tool(name); declared {
		return true
	}
	return name != "" && !strings.ContainsAny(name, whitespace) && (t.AnyTool || !t.calls.DeclaredOnly)
}

// readHeader reads a call's name, and what comes between it and the arguments.
func (t *turn) readHeader(call *parsedCall) bool {
	c := t.calls
	nameEnd, afterID, _ := strings.Cut(c.NameEnd, syntax.ID)
	if firstPiece(nameEnd) == "" {
		t.skipSpace()
	}
	// A name holds no markup, so a broken call does not swallow the next one.
	ends := []string{firstPiece(nameEnd), firstPiece(afterID), c.Trigger, "<", "{", "\n"}
	if c.Open == "" { // this may be prose in brackets, which must not be held back to the end of its line
		ends = append(ends, " ", ",", "]")
	}
	from := t.pos
	header, _ := t.readUntil(newMarkers(ends...))
	if !t.acceptWithID(c.NameEnd, call) {
		return false
	}
	header = strings.Trim(header, whitespace)
	name, prefixed := strings.CutPrefix(header, c.NamePrefix)
	if c.NamePrefix != "" {
		call.ID = header
	}
	if c.IndexOpen != "" {
		name = name[:max(0, strings.LastIndex(name, c.IndexOpen))]
	}
	if prefixed {
		call.spans.Name = t.find(t.find(from, c.NamePrefix).End, name)
	}
	call.Name = t.unescape(name)
	return prefixed
}

func (t *turn) readArguments(call *parsedCall) (ok bool) {
	from := t.pos
	t.members = nil
	switch pairs := t.calls.Pairs; {
	case pairs != nil && t.atAfterSpace([]string{pairs.RawOpen}):
		return t.readRawPairs(call)
	case pairs != nil:
		call.Arguments, ok = t.readPairs(call)
	case t.calls.Python != nil:
		call.Arguments, ok = t.readKeywords(call.Name)
	case t.calls.Elements != nil:
		call.Arguments, ok = t.readElements(call.Name)
	case t.calls.StringQuote != "":
		return t.at("{") && t.readBraced(call, func() (string, bool) { return t.readBareObject(call.Name) })
	default:
		return t.readBraced(call, t.readObject)
	}
	call.spans.Body, call.spans.Members = Span{from, t.pos}, t.members
	return ok
}

func (t *turn) readBareObject(tool string) (string, bool) {
	var out strings.Builder
	ok := t.readBareValue(&out, 0)
	if ok && t.calls.QuoteAll {
		return t.unquoted(tool, out.String()), true
	}
	return out.String(), ok
}
