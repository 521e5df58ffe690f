package parser

import (
	"fmt"
	"slices"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
)

// readJSONCall reads a JSON object that holds a call's name and arguments where the layout has them.
// The keys may come in any order, and others are passed over.
func (t *turn) readJSONCall(layout syntax.Layout, call *parsedCall) bool {
	t.skipSpace()
	from := t.pos
	ok := t.readShape(layout.Shape(), call)
	call.spans.Call = Span{from, t.pos}
	// With no marker around it, an object that only has a name is more likely an answer than a call.
	if call.Arguments == "" && !call.strayKey &&
		(t.calls.Open != "" || t.calls.Section != nil && !t.calls.DeclaredOnly) {
		call.Arguments = "{}"
	}
	return ok && call.Arguments != ""
}

func (t *turn) readShape(shape chat.Value, call *parsedCall) bool {
	t.skipSpace()
	return t.accept("{") && t.readList("}", func() bool {
		quoted, ok := t.readKey()
		if !ok {
			return false
		}
		key := jsonString(t.text[quoted.Start:quoted.End])
		part := shape.Get(key)
		if named := shape.Get(syntax.Name); part.IsZero() && named.Given() && call.Name == "" {
			part, call.Name, call.spans.Name = named, key, quoted.inner(1)
		}
		if part.IsZero() && call.Arguments == "" && slices.Contains(argumentKeys, key) && holdsArguments(shape) {
			part, call.slip = chat.String(syntax.Arguments), fmt.Sprintf("it has its arguments under %q", key)
		}
		switch {
		case part.Kind() == chat.KindObject:
			return t.readShape(part, call)
		case part.Text() == syntax.Arguments:
			return t.readBraced(call, t.readObject)
		}
		t.skipSpace()
		from := t.pos
		value, ok := t.readJSON()
		switch part.Text() {
		case syntax.Name:
			call.Name, call.spans.Name = jsonString(value), Span{from, t.pos}.inner(1)
		case syntax.ID:
			call.ID = jsonString(value)
		default:
			call.strayKey = call.strayKey || part.IsZero() && key != "type" && key != "id"
		}
		return ok
	})
}

func holdsArguments(shape chat.Value) bool {
	return slices.ContainsFunc(shape.Members(), func(m chat.Member) bool { return m.Value.Text() == syntax.Arguments })
}

// readObject reads arguments that are one value, and returns them as JSON.
func (t *turn) readObject() (string, bool) {
	if t.calls.Values != syntax.PythonValues {
		return t.readJSON()
	}
	v := t.readPython(0)
	return v.String(), v.Kind() == chat.KindObject
}

// readForcedJSON reads a named call's bare arguments, or the array of calls that "required" asks for.
func (t *turn) readForcedJSON() bool {
	start := t.pos
	var calls []*parsedCall
	var ok bool
	switch mode := t.Request.Mode(); {
	case !t.calls.ForcedJSON:
		return false
	case mode == chat.Named && t.atAfterSpace([]string{"{"}):
		calls = []*parsedCall{{ToolCall: chat.ToolCall{Name: t.Request.ToolChoice.Name}}}
		ok = t.readBraced(calls[0], t.readJSON)
		calls[0].spans.Call = Span{start, t.pos}
	case mode == chat.Required && t.atAfterSpace([]string{"["}):
		t.skipSpace()
		ok = t.accept("[") && t.readList("]", func() bool {
			call := &parsedCall{}
			ok := t.readJSONCall(`{"name": "$NAME", "parameters": $ARGUMENTS}`, call)
			if ok = ok && t.mayCall(call.Name); ok {
				calls = append(calls, call)
			}
			return ok
		})
		for _, call := range calls {
			call.spans.Section = Span{start, t.pos}
		}
	default:
		return false
	}
	t.skipSpace()
	if ok && len(calls) > 0 && t.atEnd() {
		t.emitCalls(calls...)
		return true
	}
	if !ok && t.dropUnfinished(start) {
		t.emitCalls(slices.DeleteFunc(calls, func(c *parsedCall) bool { return c.Arguments == "" })...)
		return true
	}
	t.pos = start
	return false
}
