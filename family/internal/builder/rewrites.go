package builder

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/schema"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
)

var pythonScalars = chat.MustParse(`{"True": true, "False": false, "None": null}`).Members()

var rewrites = map[string]func(chat.Value) chat.Value{
	syntax.ObjectOnly: asObject, syntax.FreeMapKeys: withFreeMapKeys,
	syntax.SortKeys: sortProperties, syntax.PythonScalars: withPythonScalars,
}

// asObject returns a schema for which XGrammar admits only objects, since the braces belong to the call.
// It would take any value for a top-level allOf, or for a choice that names no type.
func asObject(s chat.Value) chat.Value {
	untyped := func(option chat.Value) bool { return option.Get("type").IsZero() && option.Get("$ref").IsZero() }
	if !s.True() && len(s.Get("allOf").Items()) < 2 && !slices.ContainsFunc(choicesOf(s), untyped) {
		return s
	}
	properties, required := schema.Properties(s, s)
	if len(properties) == 0 {
		return chat.MustParse(`{"type":"object","additionalProperties":true}`)
	}
	return s.Without("allOf", "anyOf", "oneOf").With("type", chat.String("object")).
		With("properties", chat.Object(properties...)).With("required", chat.ArrayOf(required, chat.String))
}

// sortProperties orders properties as the template orders keys, in the prompt and in calls alike.
func sortProperties(v chat.Value) chat.Value {
	inAnyCase := func(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) }
	return v.Map(func(key string, part chat.Value) chat.Value {
		if key == "properties" {
			part = part.SortKeys(inAnyCase)
		}
		return sortProperties(part)
	})
}

// withPythonScalars also admits True, False and None as arguments, which is how the template spells them.
func withPythonScalars(root chat.Value) chat.Value {
	if !root.Get("properties").Given() {
		return root
	}
	return root.With("properties", root.Get("properties").Map(func(_ string, property chat.Value) chat.Value {
		var spellings []chat.Value
		types := schema.Types(root, property)
		for _, scalar := range pythonScalars {
			if slices.Contains(types, scalar.Value.Kind().String()) &&
				schema.Admits(schema.Detach(root, property), scalar.Value) {
				spellings = append(spellings, chat.String(scalar.Key))
			}
		}
		if spellings == nil {
			return property
		}
		return chat.Object().With("anyOf", chat.Array(property, chat.Object().With("enum", chat.Array(spellings...))))
	}))
}

// withFreeMapKeys admits bare keys such as New York in an object that declares none. XGrammar's own are identifiers.
func withFreeMapKeys(s chat.Value) chat.Value {
	return schema.Rewrite(s, func(s chat.Value, _ string) chat.Value {
		names, rest := s.Get("propertyNames"), s.Get("additionalProperties")
		isMap := s.Get("properties").IsZero() && s.Get("patternProperties").IsZero() && !rest.Equal(chat.Bool(false)) &&
			(rest.Given() || s.Get("type").Text() == "object" &&
				len(choicesOf(s)) == 0 && s.Get("allOf").IsZero() && s.Get("$ref").IsZero())
		if !isMap || len(names.Without("type").Members()) > 0 {
			return s
		}
		const edge, inner = `[^\s:,{}<]`, `[^\n:,{}<]`
		pattern := chat.String("^" + edge + "(" + inner + "*" + edge + ")?$")
		return s.With("propertyNames", chat.Object().With("type", chat.String("string")).With("pattern", pattern))
	})
}
