package argumentgen

import (
	"slices"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/schema"
)

// maxChanges bounds the work on a huge or recursive schema.
const maxChanges = 3000

// change is a value to try in a node's place. It may turn out to fit or not.
type change struct {
	name    string
	keyword string // the one that it aims at; a change without one is kept only if it fits
	value   chat.Value
}

// explorer changes a valid value at one place after another, and lets the validator sort the results.
type explorer struct {
	*builder
	validator *schema.Validator
	set       *Set
	seen      map[string]bool
}

// explore tries the changes of n and of all below it. whole puts a value in n's place.
func (e *explorer) explore(n node, whole func(chat.Value) chat.Value) {
	if len(e.seen) > maxChanges {
		return
	}
	e.built = 0
	for _, c := range e.changes(n) {
		e.try(c, n, whole)
	}
	for i, child := range n.children {
		if tuple, _ := itemSchemas(n.branch); n.value.Kind() == chat.KindArray && i >= max(len(tuple), 1) {
			break // the other items have the same schema
		}
		e.explore(child, func(v chat.Value) chat.Value { return whole(withChild(n.value, i, v)) })
	}
	for _, branch := range n.others {
		other := e.buildBranch(branch, n.place)
		c := change{"another branch, of type " + branch.Get("type").Text(), "", other.value}
		if e.try(c, n, whole) && n.depth < fullDepth {
			e.explore(other, whole)
		}
	}
}

func withChild(parent chat.Value, i int, child chat.Value) chat.Value {
	if parent.Kind() == chat.KindObject {
		return parent.With(parent.Members()[i].Key, child)
	}
	items := slices.Clone(parent.Items())
	items[i] = child
	return chat.Array(items...)
}

// try files the value that a change gives, and reports whether it is new and fits.
func (e *explorer) try(c change, n node, whole func(chat.Value) chat.Value) bool {
	value, twin := whole(c.value), whole(n.value)
	text := value.String()
	if e.seen[text] || text == twin.String() {
		return false
	}
	variant := Variant{
		Name: c.name, Keyword: c.keyword, Path: n.path, Value: value, Twin: twin, Leaf: c.value,
		Schema: n.branch, whole: whole,
	}
	violations := e.validator.Violations(value)
	if len(violations) == 0 && c.keyword == "format" {
		violations = formatViolations(n.branch.Get("format"), c.value)
	}
	switch {
	case len(violations) == 0:
		e.set.Valid = append(e.set.Valid, variant)
	case reportedInParts(c.keyword):
		e.set.Broken = append(e.set.Broken, variant)
	case len(violations) > 1:
		return false
	case violations[0].Keyword == "oneOf" && n.others != nil &&
		(c.keyword == "" || schema.Admits(schema.Detach(e.root, n.branch), c.value)):
		variant.Name, variant.Keyword = "a value that does not fit exactly one branch", "oneOf"
		e.set.Broken = append(e.set.Broken, variant)
	case c.keyword != "" && slices.Contains([]string{c.keyword, "anyOf", "oneOf", ""}, violations[0].Keyword):
		// The validator names no keyword for "not" and for the schema false, and does not look below a choice.
		e.set.Broken = append(e.set.Broken, variant)
	default:
		return false
	}
	e.seen[text] = true
	return len(violations) == 0
}

// reportedInParts says whether the validator reports a keyword by what fails in its subschema, once for each item or
// key.
func reportedInParts(keyword string) bool { return keyword == "contains" || keyword == "propertyNames" }

// formatViolations judges a value by draft 7, the last in which format is more than a note.
func formatViolations(format, value chat.Value) []schema.Violation {
	draft7 := chat.MustParse(`{"$schema":"http://json-schema.org/draft-07/schema#"}`)
	validator, err := schema.Compile(draft7.With("format", format))
	if err != nil {
		return nil
	}
	return validator.Violations(value)
}

func (e *explorer) changes(n node) []change {
	var changes []change
	if forbidden := n.branch.Get("not"); forbidden.Given() {
		changes = append(changes, change{
			"a value that is ruled out",
			"not",
			e.build(merge(n.branch.Without("not"), forbidden), n.place).value,
		})
	}
	if listed := literals(n.branch); len(listed) > 0 {
		return append(changes, literalChanges(n, listed)...)
	}
	switch n.value.Kind() {
	case chat.KindObject:
		changes = append(changes, e.objectChanges(n)...)
	case chat.KindArray:
		changes = append(changes, e.arrayChanges(n)...)
	case chat.KindString:
		changes = append(changes, e.textChanges(n)...)
	case chat.KindNumber:
		changes = append(changes, numberChanges(n)...)
	case chat.KindBool:
		changes = append(changes, change{"the other boolean", "", chat.Bool(!n.value.True())})
	}
	switch {
	case n.depth == 0: // a call's arguments cannot be written as anything but an object
	case n.value.Kind() == chat.KindString:
		changes = append(changes, change{"a number", "type", chat.Int(77)})
	default:
		changes = append(changes, change{"a string", "type", chat.String("seven")})
	}
	return changes
}

func literalChanges(n node, listed []chat.Value) []change {
	keyword := "enum"
	if !n.branch.Get("const").IsZero() {
		keyword = "const"
	}
	var changes []change
	for _, value := range listed[:min(len(listed), 8)] {
		changes = append(changes, change{"another listed value", keyword, value})
	}
	unlisted := chat.String(n.value.Text() + "x")
	switch n.value.Kind() {
	case chat.KindNumber:
		unlisted = chat.Int(7919)
	case chat.KindBool:
		unlisted = chat.Bool(!n.value.True())
	}
	return append(changes, change{"a value that is not listed", keyword, unlisted})
}

func (e *explorer) arrayChanges(n node) []change {
	var changes []change
	sized := func(name, keyword string, length int) {
		if 0 <= length && length <= maxItems {
			changes = append(changes, change{name, keyword, e.array(n.branch, n.place, length).value})
		}
	}
	if least := count(n.branch, "minItems", 0); least > 0 {
		sized("the fewest items", "minItems", least)
		sized("one item too few", "minItems", least-1)
	}
	if most := count(n.branch, "maxItems", maxItems); most < maxItems {
		sized("the most items", "maxItems", most)
		sized("one item too many", "maxItems", most+1)
	}
	items := n.value.Items()
	if tuple, rest := itemSchemas(n.branch); rest.Equal(chat.Bool(false)) && len(items) == len(tuple) {
		changes = append(changes,
			change{"an item after the last", "items", chat.Array(append(slices.Clone(items), chat.Int(1))...)})
	}
	if n.branch.Get("uniqueItems").True() && len(items) > 1 {
		changes = append(changes, change{"an item twice", "uniqueItems", withChild(n.value, 1, items[0])})
	}
	if n.branch.Get("contains").Given() {
		changes = append(changes, change{
			"no item of the kind asked for",
			"contains",
			e.array(n.branch.Without("contains"), n.place, len(items)).value,
		})
	}
	return append(changes, change{"the empty array", "", chat.Array()})
}

func (e *explorer) objectChanges(n node) []change {
	var changes []change
	members := n.value.Members()
	for _, m := range members {
		c := change{"no key " + chat.String(m.Key).String(), "", n.value.Without(m.Key)}
		switch {
		case slices.ContainsFunc(n.branch.Get("required").Items(), chat.String(m.Key).Equal):
			c.keyword = "required"
		case n.branch.Get("dependentRequired").Given():
			c.keyword = "dependentRequired"
		}
		changes = append(changes, c)
	}
	reversed := slices.Clone(members)
	slices.Reverse(reversed)
	changes = append(changes, change{KeyOrder, "", chat.Object(reversed...)})
	if least := count(n.branch, "minProperties", 0); least > 0 && least <= len(members) {
		changes = append(changes, change{"one key too few", "minProperties", chat.Object(members[:least-1]...)})
	}
	if most := count(n.branch, "maxProperties", maxItems); most < maxItems {
		more := n.branch.Without("maxProperties").With("minProperties", chat.Int(most+1))
		changes = append(changes, change{"one key too many", "maxProperties", e.buildBranch(more, n.place).value})
	}
	// A schema that is silent on undeclared keys admits them, but nobody who wrote it wants them.
	rest := n.branch.Get("additionalProperties")
	if rest.Equal(chat.Bool(false)) {
		changes = append(changes,
			change{"an undeclared key", "additionalProperties", n.value.With("undeclared", chat.String("x"))})
	}
	if invitesKeys(n.branch) {
		key, s := e.extraKey(n.branch, 1)
		value := e.build(s, n.below(key, 0)).value
		changes = append(changes, change{"a further key", "", n.value.With(key, value)})
	}
	if n.branch.Get("propertyNames").Given() && len(members) > 0 {
		last := members[len(members)-1]
		changes = append(changes, change{
			"a key of the wrong form",
			"propertyNames",
			n.value.Without(last.Key).With("Not_the_right_Key_9", last.Value),
		})
	}
	return changes
}
