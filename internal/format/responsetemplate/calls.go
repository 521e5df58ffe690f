package responsetemplate

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/schema"
)

// readCalls returns the calls in a region's value, which is one call or a list. If any is incomplete there are none.
func readCalls(value chat.Value, request chat.Request) []chat.ToolCall {
	if value.Kind() != chat.KindArray {
		value = chat.Array(value)
	}
	var calls []chat.ToolCall
	for _, item := range value.Items() {
		name, arguments := item.Get("function").Get("name").Text(), item.Get("function").Get("arguments")
		if name == "" || !arguments.Given() {
			return nil
		}
		if tool, ok := request.Tool(name); ok && arguments.Kind() == chat.KindObject {
			arguments = castArguments(arguments, tool.Parameters)
		}
		call := chat.ToolCall{Name: name, Arguments: arguments.Spaced()}
		if arguments.Kind() == chat.KindString {
			call.Arguments = arguments.Text()
		}
		calls = append(calls, call)
	}
	return calls
}

// castArguments gives string arguments the type that the tool declares for them.
func castArguments(arguments, parameters chat.Value) chat.Value {
	return arguments.Map(func(key string, v chat.Value) chat.Value {
		property := schema.Property(parameters, parameters, key)
		types := schema.Types(parameters, property)
		if v.Kind() == chat.KindArray && !slices.Contains(types, "array") { // from merge_duplicates
			return chat.ArrayOf(v.Items(), func(item chat.Value) chat.Value { return cast(item, types) })
		}
		return cast(v, types)
	})
}

// cast returns a string as the first of the types, other than string, that it can be read as.
func cast(v chat.Value, types []string) chat.Value {
	if v.Kind() != chat.KindString {
		return v
	}
	for _, name := range types {
		if typed := castTo(name, strings.TrimSpace(v.Text())); !typed.IsZero() {
			return typed
		}
	}
	return v
}

func castTo(typeName, text string) chat.Value {
	switch typeName {
	case "integer":
		return parseWhole(text)
	case "number":
		return parseFloat(text)
	case "boolean":
		if i := slices.Index([]string{"false", "0", "true", "1"}, strings.ToLower(text)); i >= 0 {
			return chat.Bool(i >= 2)
		}
	case "null":
		if text == "null" || text == "None" {
			return chat.Null()
		}
	case "object", "array":
		if v := parseJSON(text); v.Kind().String() == typeName {
			return v
		}
	}
	return chat.Value{}
}
