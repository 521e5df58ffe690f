package cases

import (
	"slices"

	"github.com/tokenzero/tokenzero/chat"
)

// In format 2, {"$same_as": "auto/one-call"} stands for the value at the same place in that earlier case. A grammar's
// schemas stand beside its format, so that all requests with like tools share one format, and a change shows once.
const (
	sameAs = "$same_as"
	// worthSharing is the length below which a value is as short as a reference.
	worthSharing = 48
	// deepestShared reaches one tool of a request, or one schema of a grammar.
	deepestShared = 3
)

// entryLists are the members of a file that hold cases.
var entryLists = []string{"cases", "requests"}

// mapEntries returns a file with each case changed, in the file's order.
func mapEntries(root chat.Value, change func(name string, entry chat.Value) chat.Value) chat.Value {
	for _, list := range entryLists {
		if entries := root.Get(list); entries.Kind() == chat.KindObject {
			root = root.With(list, entries.Map(change))
		}
	}
	return root
}

// mapSchemas returns a grammar's format with each schema changed, in the order in which they are written.
func mapSchemas(format chat.Value, change func(schema chat.Value) chat.Value) chat.Value {
	return format.Map(func(key string, part chat.Value) chat.Value {
		if key == "json_schema" {
			return change(part)
		}
		return mapSchemas(part, change)
	})
}

func parametersOf(tool chat.Value) chat.Value { return tool.Get("function").Get("parameters") }

// condense returns a file in which each long value stands once.
func condense(root chat.Value) chat.Value {
	type placed struct{ place, value string }
	firstIn := map[placed]string{}
	var share func(name, place string, depth int, v chat.Value) chat.Value
	share = func(name, place string, depth int, v chat.Value) chat.Value {
		if place == "/answers" { // a change in one case's answers must not touch another case
			return v
		}
		key := placed{place, v.String()}
		if depth > 0 && len(key.value) >= worthSharing {
			if earlier, seen := firstIn[key]; seen {
				return chat.Object().With(sameAs, chat.String(earlier))
			}
			firstIn[key] = name
		}
		// The parts of a format are not shared, so that each can be read where it stands.
		if depth == deepestShared || place == "/grammar/format" {
			return v
		}
		return v.Map(func(key string, part chat.Value) chat.Value {
			return share(name, place+"/"+key, depth+1, part)
		})
	}
	return mapEntries(root, func(name string, entry chat.Value) chat.Value {
		return share(name, "", 0, withSchemasApart(entry))
	})
}

// withSchemasApart moves a grammar's schemas to a list. A number there stands for the parameters of that tool.
func withSchemasApart(entry chat.Value) chat.Value {
	var schemas []chat.Value
	tools, g := entry.Get("request").Get("tools").Items(), entry.Get("grammar")
	format := mapSchemas(g.Get("format"), func(schema chat.Value) chat.Value {
		text := schema.String()
		same := func(tool chat.Value) bool { return parametersOf(tool).String() == text }
		if i := slices.IndexFunc(tools, same); i >= 0 {
			schema = chat.Int(i)
		}
		schemas = append(schemas, schema)
		return chat.Null()
	})
	if schemas == nil {
		return entry
	}
	return entry.With("grammar", g.With("format", format).With("schemas", chat.Array(schemas...)))
}

// expand undoes [condense].
func (r *reader) expand(root field) chat.Value {
	type placed struct{ name, place string }
	values := map[placed]chat.Value{}
	var resolve func(name, place string, depth int, v chat.Value) chat.Value
	resolve = func(name, place string, depth int, v chat.Value) chat.Value {
		if earlier := v.Get(sameAs); earlier.Given() {
			v = values[placed{earlier.Text(), place}]
			if v.IsZero() {
				r.fail(field{place: name + place}, "no earlier case called %s has this value", brief(earlier))
			}
		} else if depth < deepestShared {
			v = v.Map(func(key string, part chat.Value) chat.Value {
				return resolve(name, place+"/"+key, depth+1, part)
			})
		}
		values[placed{name, place}] = v
		return v
	}
	return mapEntries(root.Value, func(name string, entry chat.Value) chat.Value {
		return r.withSchemasInPlace(name, resolve(name, "", 0, entry))
	})
}

func (r *reader) withSchemasInPlace(name string, entry chat.Value) chat.Value {
	tools, g := entry.Get("request").Get("tools").Items(), entry.Get("grammar")
	schemas, at := g.Get("schemas").Items(), field{place: name + "/grammar/schemas"}
	if schemas == nil {
		return entry
	}
	format := mapSchemas(g.Get("format"), func(chat.Value) (schema chat.Value) {
		if len(schemas) == 0 {
			r.fail(at, "has fewer schemas than the format")
			return schema
		}
		schema, schemas = schemas[0], schemas[1:]
		if i, isTool := schema.Int(); isTool && (i < 0 || i >= len(tools)) {
			r.fail(at, "the request has no tool %d", i)
		} else if isTool {
			return parametersOf(tools[i])
		}
		return schema
	})
	return entry.With("grammar", g.With("format", format).Without("schemas"))
}

// staysOnOneLine lays out a condensed case with a line for each member, and for each of its answers.
// A format that is written out gets as many lines as it needs.
func staysOnOneLine(path []string) bool {
	switch {
	case len(path) < 3 || !slices.Contains(entryLists, path[0]):
		return false
	case path[2] == "grammar":
		return len(path) == 4 && path[3] != "format"
	}
	return path[2] != "answers" || len(path) == 4
}
