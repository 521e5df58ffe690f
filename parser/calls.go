package parser

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
)

// readCalls reads the call or section at marker, and reports whether it ended well.
// What is malformed goes to content, and reading goes on from where it went
// wrong, so that no byte is read more than a few times.
func (t *turn) readCalls(marker string, content func(from, to int)) bool {
	start := t.pos
	if marker == t.calls.Lead+t.calls.Trigger {
		t.pos += len(t.calls.Lead)
	}
	if t.calls.Section != nil && t.at(t.calls.Trigger) {
		return t.readSection(start, content)
	}
	call, ok := t.readCall()
	if ok {
		t.emitCalls(call)
		return true
	}
	if !t.dropUnfinished(start) {
		t.pos = max(t.pos, start+len(marker))
		content(start, t.pos)
	}
	return false
}

func (t *turn) emitCalls(calls ...chat.ToolCall) {
	for _, call := range calls {
		t.events = append(t.events, Event{Kind: Call, Call: call})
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
	t.pos += len(t.calls.Trigger)
	var held []chat.ToolCall
	for count := 0; ; {
		t.starved = false
		t.skipSpace()
		if count > 0 && t.acceptMarkup(section.Close) {
			t.emitCalls(held...)
			return true
		}
		atCall := t.atMarkup(t.calls.Open)
		if atCall {
			if call, ok := t.readCall(); ok {
				if count++; section.AllOrNothing {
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

// skipBrokenCall moves to the next call of a section or to its end, if either comes.
func (t *turn) skipBrokenCall() bool {
	from := t.pos
	if t.until(newMarkers(firstPiece(t.calls.Open), firstPiece(t.calls.Section.Close)), nil) == "" {
		return false
	}
	// If nothing was skipped and no call opens here, readSection would fail at this same byte for ever.
	return t.pos > from || t.atMarkup(t.calls.Open)
}

// readCall reads one call. After a failure the scanner stands at the mismatch.
func (t *turn) readCall() (call chat.ToolCall, ok bool) {
	t.starved = false
	if !t.acceptMarkup(t.calls.Open) {
		return call, false
	}
	if t.calls.JSON != "" {
		call, ok = t.readEnvelope(t.calls.JSON.Shape().Members()[1].Key)
	} else if call, ok = t.readHeader(); ok {
		call.Arguments, ok = t.readArguments(call.Name)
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
	t.starved = false
	return call, t.mayCall(call.Name)
}

func (t *turn) mayCall(name string) bool {
	if _, declared := t.Request.Tool(name); declared {
		return true
	}
	return name != "" && !strings.ContainsAny(name, whitespace) && (t.AnyTool || !t.calls.DeclaredOnly)
}

// readHeader reads a call's name, and what comes between it and the arguments.
func (t *turn) readHeader() (call chat.ToolCall, ok bool) {
	c := t.calls
	if firstPiece(c.NameEnd) == "" {
		t.skipSpace()
	}
	// A name holds no markup, so a broken call does not swallow the next one.
	header, _ := t.readUntil(newMarkers(firstPiece(c.NameEnd), "<", "{", "\n"))
	if !t.acceptMarkup(c.NameEnd) {
		return call, false
	}
	header = strings.Trim(header, whitespace)
	name, prefixed := strings.CutPrefix(header, c.NamePrefix)
	if c.NamePrefix != "" {
		call.ID = header
	}
	if c.IndexOpen != "" {
		name = name[:max(0, strings.LastIndex(name, c.IndexOpen))]
	}
	call.Name = t.unescape(name)
	return call, prefixed
}

func (t *turn) readArguments(tool string) (arguments string, ok bool) {
	switch {
	case t.calls.Pairs != nil:
		return t.readPairs(tool)
	case t.calls.StringQuote != "":
		var out strings.Builder
		ok = t.at("{") && t.readBareValue(&out, 0)
		return out.String(), ok
	}
	return t.readJSON()
}

// readEnvelope reads a JSON object that holds a call's name, and its arguments under key.
func (t *turn) readEnvelope(key string) (call chat.ToolCall, ok bool) {
	t.skipSpace()
	ok = t.accept("{") && t.readList("}", func() bool {
		name, ok := t.readKey()
		if !ok {
			return false
		}
		value, ok := t.readJSON()
		switch jsonString(name) {
		case "name":
			call.Name = jsonString(value)
		case key:
			call.Arguments = value
		}
		return ok
	})
	// With no marker around it, an object that only has a name is more likely an answer than a call.
	if call.Arguments == "" && t.calls.Open != "" {
		call.Arguments = "{}"
	}
	return call, ok && call.Arguments != ""
}

// readForcedJSON reads a named call's bare arguments, or the array of calls that "required" asks for.
func (t *turn) readForcedJSON() bool {
	start := t.pos
	var calls []chat.ToolCall
	var ok bool
	switch mode := t.Request.Mode(); {
	case !t.calls.ForcedJSON:
		return false
	case mode == chat.Named && t.atAfterSpace([]string{"{"}):
		calls = []chat.ToolCall{{Name: t.Request.ToolChoice.Name}}
		calls[0].Arguments, ok = t.readJSON()
	case mode == chat.Required && t.atAfterSpace([]string{"["}):
		t.skipSpace()
		ok = t.accept("[") && t.readList("]", func() bool {
			call, ok := t.readEnvelope("parameters")
			if ok = ok && t.mayCall(call.Name); ok {
				calls = append(calls, call)
			}
			return ok
		})
	default:
		return false
	}
	if t.skipSpace(); ok && len(calls) > 0 && t.atEnd() {
		t.emitCalls(calls...)
		return true
	}
	if !ok && t.dropUnfinished(start) {
		t.emitCalls(slices.DeleteFunc(calls, func(c chat.ToolCall) bool { return c.Arguments == "" })...)
		return true
	}
	t.pos = start
	return false
}
