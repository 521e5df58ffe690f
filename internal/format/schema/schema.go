// Package schema answers questions about a tool's JSON Schema without XGrammar:
// which types a property may have, and whether a value fits.
package schema

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/chat"
)

// Resolve returns the schema that a local $ref such as "#/$defs/Point" names
// in root, or an absent value.
func Resolve(root chat.Value, ref string) chat.Value {
	pointer, local := strings.CutPrefix(ref, "#")
	pointer, err := url.PathUnescape(pointer)
	if !local || err != nil || pointer != "" && pointer[0] != '/' {
		return chat.Value{}
	}
	target := root
	for _, step := range strings.Split(pointer, "/")[1:] {
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(target.Items()) {
			target = target.Items()[i]
		} else {
			target = target.Get(pointerEscapes.Replace(step))
		}
	}
	return target
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// Branches returns s and every schema that it reaches through $ref, allOf,
// anyOf and oneOf: all that may describe the same value. Each $ref is followed once.
func Branches(root, s chat.Value) []chat.Value {
	var branches []chat.Value
	followed := map[string]bool{}
	var visit func(chat.Value)
	visit = func(s chat.Value) {
		if s.IsZero() {
			return
		}
		branches = append(branches, s)
		if ref := s.Get("$ref").Text(); ref != "" && !followed[ref] {
			followed[ref] = true
			visit(Resolve(root, ref))
		}
		for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
			for _, member := range s.Get(keyword).Items() {
				visit(member)
			}
		}
	}
	visit(s)
	return branches
}

// Properties returns the properties that the object schema s declares, in
// order, and the names of those that are required.
func Properties(root, s chat.Value) (properties []chat.Member, required []string) {
	seen := map[string]bool{}
	for _, branch := range Branches(root, s) {
		for _, property := range branch.Get("properties").Members() {
			if !seen[property.Key] {
				seen[property.Key] = true
				properties = append(properties, property)
			}
		}
	}
	return properties, requiredKeys(root, s, map[string][]string{})
}

// requiredKeys returns the keys that every instance of s has. It keeps its answer for each $ref, which also ends a
// cycle.
func requiredKeys(root, s chat.Value, byRef map[string][]string) []string {
	var keys []string
	for _, name := range s.Get("required").Items() {
		keys = append(keys, name.Text())
	}
	if ref := s.Get("$ref").Text(); ref != "" {
		if _, followed := byRef[ref]; !followed {
			byRef[ref] = nil
			byRef[ref] = requiredKeys(root, Resolve(root, ref), byRef)
		}
		keys = append(keys, byRef[ref]...)
	}
	for _, part := range s.Get("allOf").Items() {
		keys = append(keys, requiredKeys(root, part, byRef)...)
	}
	for _, keyword := range []string{"anyOf", "oneOf"} {
		var ofOptions [][]string
		for _, option := range s.Get(keyword).Items() {
			ofOptions = append(ofOptions, requiredKeys(root, option, byRef))
		}
		keys = append(keys, lo.Intersect(ofOptions...)...)
	}
	return lo.Uniq(keys)
}

// Property returns the schema of one member of the object that s describes, or an absent value.
func Property(root, s chat.Value, key string) chat.Value {
	var declared, additional []chat.Value
	for _, branch := range Branches(root, s) {
		if property := branch.Get("properties").Get(key); property.Given() {
			declared = append(declared, property)
		} else if matched := patternProperty(branch, key); matched.Given() {
			additional = append(additional, matched)
		} else if rest := branch.Get("additionalProperties"); rest.Kind() == chat.KindObject {
			additional = append(additional, rest)
		}
	}
	if declared == nil {
		declared = additional
	}
	switch len(declared) {
	case 0:
		return chat.Value{}
	case 1:
		return declared[0]
	}
	return chat.Value{}.With("anyOf", chat.Array(declared...))
}

func patternProperty(s chat.Value, key string) chat.Value {
	for _, m := range s.Get("patternProperties").Members() {
		if pattern, err := CompilePattern(m.Key); err == nil && pattern.MatchString(key) {
			return m.Value
		}
	}
	return chat.Value{}
}

// Types returns the JSON Schema types that s names or implies, in order and without repeats.
// It is empty when s does not say.
func Types(root, s chat.Value) []string {
	var types []string
	for _, branch := range Branches(root, s) {
		types = append(types, ownTypes(branch)...)
	}
	return lo.Uniq(types)
}

func ownTypes(s chat.Value) (types []string) {
	if name := s.Get("type").Text(); name != "" {
		types = append(types, name)
	}
	for _, name := range s.Get("type").Items() {
		types = append(types, name.Text())
	}
	if types == nil {
		for _, value := range ownLiterals(s) {
			types = append(types, value.Kind().String())
		}
	}
	switch {
	case types == nil && s.Get("properties").Given():
		types = append(types, "object")
	case types == nil && s.Get("items").Given():
		types = append(types, "array")
	}
	if s.Get("nullable").True() {
		types = append(types, "null")
	}
	return types
}

// Literals returns the values that s lists under enum and const.
func Literals(root, s chat.Value) []chat.Value {
	var literals []chat.Value
	for _, branch := range Branches(root, s) {
		literals = append(literals, ownLiterals(branch)...)
	}
	return literals
}

func ownLiterals(s chat.Value) []chat.Value {
	if value := s.Get("const"); !value.IsZero() {
		return []chat.Value{value}
	}
	return s.Get("enum").Items()
}

// Detach returns s, a part of root, as a schema that stands alone: with root's
// definitions, and with any other $ref into root pointing at a copy of root.
func Detach(root, s chat.Value) chat.Value {
	if s.Kind() != chat.KindObject {
		return s
	}
	for _, keyword := range []string{"$defs", "definitions"} {
		if definitions := root.Get(keyword); definitions.Given() {
			s = s.With(keyword, definitions)
		}
	}
	const copyName = "tokenzero-root"
	needsRoot := false
	repoint := func(ref string) string {
		if !strings.HasPrefix(ref, "#") || strings.HasPrefix(ref, "#/$defs/") ||
			strings.HasPrefix(ref, "#/definitions/") {
			return ref
		}
		needsRoot = true
		return "#/$defs/" + copyName + ref[1:]
	}
	s = mapRefs(s, repoint)
	if needsRoot {
		s = s.With("$defs", s.Get("$defs").With(copyName, mapRefs(root.Without("$defs", "definitions"), repoint)))
	}
	return s
}

func mapRefs(v chat.Value, convert func(string) string) chat.Value {
	return v.Map(func(key string, part chat.Value) chat.Value {
		if key == "$ref" && part.Kind() == chat.KindString {
			return chat.String(convert(part.Text()))
		}
		return mapRefs(part, convert)
	})
}
