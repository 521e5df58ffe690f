package schema

import (
	"slices"

	"github.com/tokenzero/tokenzero/chat"
)

// Typed is the part of a schema that describes values of one type.
type Typed struct {
	Type   string
	Schema chat.Value
}

// maxTyped bounds the result of [ByType], which unions of references could double at each level.
const maxTyped = 256

// ByType splits s, a part of root, at its references, unions and type lists.
// A schema that names no type gives one of each.
func ByType(root, s chat.Value) []Typed {
	var all []Typed
	followed := map[string]bool{}
	var visit func(chat.Value)
	visit = func(s chat.Value) {
		options := slices.Concat(s.Get("anyOf").Items(), s.Get("oneOf").Items())
		switch ref := s.Get("$ref").Text(); {
		case len(all) >= maxTyped || followed[ref]:
		case ref != "":
			followed[ref] = true
			visit(Resolve(root, ref))
		case len(options) > 0 && s.Get("type").IsZero():
			for _, option := range options {
				visit(option)
			}
		default:
			all = append(all, splitTypes(root, s)...)
		}
	}
	visit(s)
	if all == nil {
		return anyValue()
	}
	return all
}

func splitTypes(root, s chat.Value) []Typed {
	types := Types(root, s)
	if len(types) == 0 {
		return anyValue()
	}
	if len(types) == 1 {
		return []Typed{{types[0], s}}
	}
	var split []Typed
	for _, name := range types {
		narrowed := s.Without("nullable").With("type", chat.String(name))
		if enum := s.Get("enum"); enum.Given() {
			kept := slices.DeleteFunc(slices.Clone(enum.Items()), func(v chat.Value) bool {
				return v.Kind().String() != name && (name != "integer" || v.Kind() != chat.KindNumber)
			})
			narrowed = narrowed.With("enum", chat.Array(kept...))
			if len(kept) == 0 {
				continue
			}
		}
		split = append(split, Typed{name, narrowed})
	}
	return split
}

func anyValue() []Typed {
	var all []Typed
	for _, s := range chat.MustParse(`[{"type":"string"},{"type":"number"},{"type":"boolean"},{"type":"null"},
		{"type":"object","additionalProperties":true},{"type":"array","items":true}]`).Items() {
		all = append(all, Typed{s.Get("type").Text(), s})
	}
	return all
}
