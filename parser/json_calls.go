package parser

import (
	"slices"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
)

// readJSONCall reads a JSON object that holds a call's name and arguments where the layout has them.
// The keys may come in any order, and others are passed over.
func (t *turn) readJSONCall(layout syntax.Layout, call *chat.ToolCall) bool {
	ok := t.readShape(layout.Shape(), call)
	// With no marker around it, an object that only has a name is more likely an answer than a call.
	if call.Arguments == "" && (t.calls.Open != "" || t.calls.Section != nil && !t.calls.DeclaredOnly) {
		call.Arguments = "{}"
	}
	return ok && call.Arguments != ""
}

func (t *turn) readShape(shape chat.Value, call *chat.ToolCall) bool {
	t.skipSpace()
	return t.accept("{") && t.readList("}", func() bool {
		quoted, ok := t.readKey()
		if !ok {
			return false
		}
		key := jsonString(quoted)
		part := shape.Get(key)
		if named := shape.Get(syntax.Name); part.IsZero() && named.Given() && call.Name == "" {
			part, call.Name = named, key
		}
		switch {
		case part.Kind() == chat.KindObject:
			return t.readShape(part, call)
		case part.Text() == syntax.Arguments:
			call.Arguments, ok = t.readObject()
			return ok
		}
		value, ok := t.readJSON()
		switch part.Text() {
		case syntax.Name:
			call.Name = jsonString(value)
		case syntax.ID:
			call.ID = jsonString(value)
		}
		return ok
	})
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
			var call chat.ToolCall
			ok := t.readJSONCall(`{"name": "$NAME", "parameters": $ARGUMENTS}`, &call)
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
