package schema

import (
	"slices"

	"github.com/tokenzero/tokenzero/chat"
)

// maxAlternatives bounds the result of [Alternatives], which nested unions could double at each level.
const maxAlternatives = 32

// Alternatives splits an object's schema at its top-level references and unions. Each result
// stands alone, and has the properties that the branches share beside its own.
// A schema with too many branches comes back whole.
func Alternatives(root chat.Value) []chat.Value {
	var all []chat.Value
	steps := 0
	var split func(s chat.Value)
	split = func(s chat.Value) {
		keyword := "anyOf"
		if len(s.Get(keyword).Items()) == 0 {
			keyword = "oneOf"
		}
		steps++
		switch {
		case steps > 4*maxAlternatives:
		case s.Get("$ref").Given():
			split(merged(s.Without("$ref"), Resolve(root, s.Get("$ref").Text())))
		case len(s.Get(keyword).Items()) > 0:
			for _, option := range s.Get(keyword).Items() {
				split(merged(s.Without(keyword), option))
			}
		default:
			all = append(all, s)
		}
	}
	split(root)
	if steps == 1 || steps > 4*maxAlternatives || len(all) > maxAlternatives {
		return []chat.Value{root}
	}
	for i, s := range all {
		all[i] = Detach(root, s)
	}
	return all
}

// merged returns base with a branch's keywords. Properties and required keys add up.
func merged(base, branch chat.Value) chat.Value {
	for _, m := range branch.Members() {
		switch own := base.Get(m.Key); m.Key {
		case "required":
			added := slices.DeleteFunc(slices.Clone(m.Value.Items()),
				func(key chat.Value) bool { return slices.ContainsFunc(own.Items(), key.Equal) })
			m.Value = chat.Array(slices.Concat(own.Items(), added)...)
		case "properties":
			for _, property := range m.Value.Members() {
				if shared := own.Get(property.Key); shared.Kind() == chat.KindObject &&
					property.Value.Kind() == chat.KindObject {
					property.Value = merged(shared, property.Value)
				}
				own = own.With(property.Key, property.Value)
			}
			m.Value = chat.Object(own.Members()...)
		}
		base = base.With(m.Key, m.Value)
	}
	return base
}

// Item returns the schema of one item of the array that s describes, or an absent value.
func Item(root, s chat.Value, index int) chat.Value {
	for _, branch := range Branches(root, s) {
		items := branch.Get("items")
		if tuple := slices.Concat(branch.Get("prefixItems").Items(), items.Items()); index < len(tuple) {
			return tuple[index]
		} else if items.Kind() == chat.KindObject {
			return items
		}
	}
	return chat.Value{}
}
