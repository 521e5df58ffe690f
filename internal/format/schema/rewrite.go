package schema

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
)

// The keywords that hold schemas: under names, or else directly or in a list.
var (
	schemasByName = []string{
		"properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies",
	}
	schemasInside = []string{
		"items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "additionalProperties",
		"unevaluatedProperties", "propertyNames", "allOf", "anyOf", "oneOf", "not", "if", "then", "else",
		"contentSchema",
	}
)

// Rewrite applies change to each schema in s, inner ones first, and tells it where that is, as a JSON pointer.
// It never takes a property called "pattern", or an object under "default", for a keyword or a schema.
func Rewrite(s chat.Value, change func(s chat.Value, pointer string) chat.Value) chat.Value {
	return rewrite(s, "", change)
}

func rewrite(s chat.Value, pointer string, change func(chat.Value, string) chat.Value) chat.Value {
	each := func(schemas chat.Value, at string) chat.Value {
		return schemas.Map(func(key string, s chat.Value) chat.Value {
			return rewrite(s, at+"/"+PointerStep(key), change)
		})
	}
	if s.Kind() != chat.KindObject {
		return each(s, pointer)
	}
	return change(s.Map(func(keyword string, v chat.Value) chat.Value {
		switch {
		case slices.Contains(schemasInside, keyword):
			return rewrite(v, pointer+"/"+keyword, change)
		case slices.Contains(schemasByName, keyword) && v.Kind() == chat.KindObject:
			return each(v, pointer+"/"+keyword)
		}
		return v
	}), pointer)
}

// PointerStep returns a key as a JSON pointer spells it.
func PointerStep(key string) string {
	return strings.ReplaceAll(strings.ReplaceAll(key, "~", "~0"), "/", "~1")
}

// Uses reports whether one of the keywords stands anywhere in s.
func Uses(s chat.Value, keywords ...string) (found bool) {
	Rewrite(s, func(s chat.Value, _ string) chat.Value {
		found = found || slices.ContainsFunc(keywords, func(keyword string) bool { return !s.Get(keyword).IsZero() })
		return s
	})
	return found
}
