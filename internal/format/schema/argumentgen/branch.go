package argumentgen

import (
	"slices"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/schema"
)

const (
	maxBranches = 16 // for one value
	maxNesting  = 8  // of $ref and combinators around one value, which may be a cycle
)

// branches returns the ways to satisfy s, each as one schema with a single
// type and no $ref, allOf, anyOf or oneOf. Null comes last, as the dullest.
func branches(root, s chat.Value) []chat.Value {
	var values, nulls []chat.Value
	for _, flat := range flatten(root, s, maxNesting) {
		for _, name := range typesOf(flat) {
			if typed := flat.With("type", chat.String(name)); name == "null" {
				nulls = append(nulls, typed)
			} else {
				values = append(values, typed)
			}
		}
	}
	return append(values, nulls...)
}

func flatten(root, s chat.Value, nesting int) []chat.Value {
	if nesting == 0 || s.Kind() == chat.KindBool && !s.True() {
		return nil
	}
	if s.Kind() != chat.KindObject {
		return []chat.Value{chat.Object()}
	}
	flat := []chat.Value{s.Without("$ref", "allOf", "anyOf", "oneOf")}
	andOneOf := func(options ...chat.Value) {
		var merged []chat.Value
		for _, option := range options {
			if len(merged) >= maxBranches {
				break
			}
			for _, right := range flatten(root, option, nesting-1) {
				for _, left := range flat {
					merged = append(merged, merge(left, right))
				}
			}
		}
		flat = merged[:min(len(merged), maxBranches)]
	}
	if ref := s.Get("$ref").Text(); ref != "" {
		andOneOf(schema.Resolve(root, ref))
	}
	for _, part := range s.Get("allOf").Items() {
		andOneOf(part)
	}
	for _, keyword := range []string{"anyOf", "oneOf"} {
		if options := s.Get(keyword).Items(); len(options) > 0 {
			andOneOf(options...)
		}
	}
	return flat
}

// merge returns a schema that asks roughly what both ask.
func merge(a, b chat.Value) chat.Value {
	for _, m := range b.Members() {
		old, value := a.Get(m.Key), m.Value
		switch {
		case old.IsZero():
		case m.Key == "required":
			value = chat.Array(slices.Concat(old.Items(), value.Items())...)
		case m.Key == "properties":
			value = old
			for _, property := range m.Value.Members() {
				if earlier := old.Get(property.Key); earlier.Given() {
					property.Value = chat.Object().With("allOf", chat.Array(earlier, property.Value))
				}
				value = value.With(property.Key, property.Value)
			}
		}
		a = a.With(m.Key, value)
	}
	return a
}

// implied gives the type that a keyword suggests when a schema names none.
var implied = map[string]string{
	"required":             "object",
	"additionalProperties": "object",
	"patternProperties":    "object",
	"minProperties":        "object",
	"prefixItems":          "array",
	"minItems":             "array",
	"maxItems":             "array",
	"contains":             "array",
	"minimum":              "number",
	"maximum":              "number",
	"exclusiveMinimum":     "number",
	"exclusiveMaximum":     "number",
	"multipleOf":           "number",
}

func typesOf(flat chat.Value) []string {
	// nullable is OpenAPI's word, which a JSON Schema validator does not know.
	if types := schema.Types(flat, flat.Without("nullable")); len(types) > 0 {
		return types
	}
	for _, m := range flat.Members() {
		if name, ok := implied[m.Key]; ok {
			return []string{name}
		}
	}
	return []string{"string"}
}

// literals returns the members of enum or const that have the branch's type.
func literals(branch chat.Value) []chat.Value {
	name := branch.Get("type").Text()
	return slices.DeleteFunc(slices.Clone(schema.Literals(branch, branch)), func(v chat.Value) bool {
		return v.Kind().String() != name && (name != "integer" || v.Kind() != chat.KindNumber)
	})
}

// count returns a keyword that holds a length, or otherwise.
func count(branch chat.Value, keyword string, otherwise int) int {
	if n, ok := branch.Get(keyword).Int(); ok {
		return n
	}
	return otherwise
}
