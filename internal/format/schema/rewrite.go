package schema

import (
	"slices"
	"strconv"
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
	if s.Kind() == chat.KindArray {
		items := slices.Clone(s.Items())
		for i := range items {
			items[i] = rewrite(items[i], pointer+"/"+strconv.Itoa(i), change)
		}
		return chat.Array(items...)
	} else if s.Kind() != chat.KindObject {
		return s
	}
	members := slices.Clone(s.Members())
	for i, m := range members {
		if at := pointer + "/" + m.Key; slices.Contains(schemasInside, m.Key) {
			members[i].Value = rewrite(m.Value, at, change)
		} else if slices.Contains(schemasByName, m.Key) && m.Value.Kind() == chat.KindObject {
			named := slices.Clone(m.Value.Members())
			for j := range named {
				named[j].Value = rewrite(named[j].Value, at+"/"+PointerStep(named[j].Key), change)
			}
			members[i].Value = chat.Object(named...)
		}
	}
	return change(chat.Object(members...), pointer)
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
