// Package values gives a JSON type to arguments that a model writes as raw text, where 7 and "7" look alike.
package values

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/schema"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
)

const whitespace = " \t\r\n"

// Raw is an argument as the model wrote it.
type Raw struct {
	Key, Text string
	// Source is Text before the escapes of its quotes were read, where a template adds those quotes to any value.
	Source string
	// Type is the type that the model wrote beside it, if any.
	Type string
	// Value is set if the spelling leaves no doubt about the type.
	Value chat.Value
	// Children are the elements inside it, in a format that nests them.
	Children []Raw
}

// Quoted returns a member whose value may be of any type if it is a string.
func Quoted(m chat.Member) Raw {
	if m.Value.Kind() == chat.KindString {
		return Raw{Key: m.Key, Text: m.Value.Text()}
	}
	return Raw{Key: m.Key, Value: m.Value}
}

// A Typer reads the arguments of one output.
type Typer struct {
	Calls syntax.Calls
	// Decode returns the value that all of a text spells, or an absent value.
	Decode func(text string) chat.Value

	validators map[string]*schema.Validator // by schema; nil where that is invalid
}

// Members types a call's arguments. If the tool's schema is a union, the first branch that
// they all fit decides, since a key may be a string in one branch and a number in the next.
func (ty *Typer) Members(tool chat.Tool, raw []Raw) []chat.Member {
	if branches := schema.Alternatives(tool.Parameters); len(branches) > 1 {
		for _, branch := range branches {
			if members := ty.members(branch, branch, raw); ty.fits(branch, branch, chat.Object(members...)) {
				return members
			}
		}
	}
	return ty.members(tool.Parameters, tool.Parameters, raw)
}

func (ty *Typer) members(root, object chat.Value, raw []Raw) []chat.Member {
	members := make([]chat.Member, len(raw))
	for i, r := range raw {
		if object.Get("properties").Get(r.Key).IsZero() {
			r.Key = strings.Trim(r.Key, whitespace)
		}
		members[i] = chat.Member{Key: r.Key, Value: ty.value(root, schema.Property(root, object, r.Key), r)}
	}
	// Where elements have no types, a member that is null is left out.
	if e := ty.Calls.Elements; e != nil && e.Types.JSON == "" {
		_, required := schema.Properties(root, object)
		for _, key := range required {
			written := slices.ContainsFunc(members, func(m chat.Member) bool { return m.Key == key })
			if !written && slices.Contains(schema.Types(root, schema.Property(root, object, key)), "null") {
				members = append(members, chat.Member{Key: key, Value: chat.Null()})
			}
		}
	}
	return members
}

func (ty *Typer) value(root, property chat.Value, r Raw) chat.Value {
	if !r.Value.IsZero() {
		return r.Value
	}
	types := schema.Types(root, property)
	if r.Source != "" && len(types) > 0 && !slices.Contains(types, "string") && ty.Decode(r.Source).Given() {
		r.Text = r.Source // the escapes belong to the strings inside a list or an object
	}
	stringType, guessJSON := "", true
	if pairs := ty.Calls.Pairs; pairs != nil {
		stringType, guessJSON = pairs.StringType, pairs.GuessJSON
	} else if e := ty.Calls.Elements; e != nil {
		if nested, ok := ty.nested(root, property, types, r); ok {
			return nested
		}
		stringType = e.Types.String
	}
	var readings []chat.Value
	switch {
	case stringType != "" && r.Type == stringType:
		readings = ty.read(r.Text, []string{"string"})
	case stringType != "":
		readings = ty.read(r.Text, append([]string{anyJSON}, types...))[:1]
	case len(types) > 0:
		readings = ty.read(r.Text, types)
	case r.Type == "string" || r.Type == "any":
		readings = ty.read(r.Text, nil)
	case property.Given() || r.Type != "" || guessJSON:
		readings = ty.read(r.Text, []string{anyButString})
	default:
		readings = ty.read(r.Text, nil)
	}
	// Where the text has several readings, the schema's constraints may rule the first one out.
	if len(readings) > 1 && isConstrained(root, property) {
		if i := slices.IndexFunc(readings, func(v chat.Value) bool { return ty.fits(root, property, v) }); i >= 0 {
			return readings[i]
		}
	}
	return readings[0]
}

// nested returns an element that holds others as an array or an object.
func (ty *Typer) nested(root, s chat.Value, types []string, r Raw) (chat.Value, bool) {
	e := ty.Calls.Elements
	isArray := r.Type == e.Types.Array
	switch {
	case r.Type != "" && !isArray && r.Type != e.Types.Object:
		return chat.Value{}, false
	case r.Type == "" && r.Children == nil:
		// An empty element is how the format spells null, unless it can be an empty string or container.
		return chat.Null(), r.Text == "" && slices.Contains(types, "null") && !ty.canBeEmpty(root, s, types)
	case r.Type == "":
		isArray = !slices.ContainsFunc(r.Children, func(child Raw) bool { return child.Key != e.Item }) &&
			(slices.Contains(types, "array") || !slices.Contains(types, "object"))
	}
	if !isArray {
		return chat.Object(ty.members(root, s, r.Children)...), true
	}
	items := make([]chat.Value, len(r.Children))
	for i, child := range r.Children {
		items[i] = ty.value(root, schema.Item(root, s, i), child)
	}
	return chat.Array(items...), true
}

// canBeEmpty reports whether a schema allows "", [] or {}. The enum ["auto", null] allows strings, but not that one.
func (ty *Typer) canBeEmpty(root, s chat.Value, types []string) bool {
	unjudged := !isConstrained(root, s) || !ty.fits(root, s, chat.Null()) // the latter if the schema does not compile
	return slices.ContainsFunc(ty.read("", types), func(empty chat.Value) bool {
		return slices.Contains(types, empty.Kind().String()) && (unjudged || ty.fits(root, s, empty))
	})
}

// Types of our own, beside those of JSON Schema.
const (
	anyJSON      = "any JSON"
	anyButString = "any JSON but a string"
)

// read returns what text can mean as each of types, best first. It is never empty: text that fits none stays a string.
func (ty *Typer) read(text string, types []string) []chat.Value {
	var readings []chat.Value
	trimmed := strings.Trim(text, whitespace)
	onlyString := len(types) == 0 || slices.Equal(types, []string{"string"})
	mayBeString := slices.Contains(types, "string") || slices.Contains(types, anyButString)
	switch {
	case onlyString, slices.Contains(types, "string") && !slices.Contains(types, "null"):
	case trimmed == "null", !mayBeString && strings.EqualFold(trimmed, "null"),
		trimmed == "None" && slices.Contains(types, "null") && (ty.Calls.Values != "" || !mayBeString):
		readings = append(readings, chat.Null())
	}
	for _, name := range types {
		if name == "string" {
			readings = append(readings, chat.String(text))
			if trimmed != text { // XGrammar lets whitespace surround an enum's value or a pattern
				readings = append(readings, chat.String(trimmed))
			}
		} else if v := ty.convert(trimmed, name); v.Given() || name == anyButString && !v.IsZero() {
			readings = append(readings, v)
		}
	}
	if readings == nil {
		readings = append(readings, chat.String(text))
	}
	return readings
}

// convert returns text as a value of one type other than string, or an absent value.
func (ty *Typer) convert(text, typeName string) chat.Value {
	switch lower := strings.ToLower(text[:min(len(text), 6)]); {
	case typeName == "boolean" && (lower == "true" || lower == "1"):
		return chat.Bool(true)
	case typeName == "boolean" && (lower == "false" || lower == "0"):
		return chat.Bool(false)
	case typeName == "object" && text == "":
		return chat.Object()
	case typeName == "array" && text == "":
		return chat.Array()
	case typeName == "integer":
		typeName = "number"
	}
	v := ty.Decode(text)
	fits := typeName == v.Kind().String() || typeName == anyJSON ||
		typeName == anyButString && v.Kind() != chat.KindString
	if !fits {
		return chat.Value{}
	}
	return v
}

func isConstrained(root, property chat.Value) bool {
	for _, branch := range schema.Branches(root, property) {
		for _, m := range branch.Members() {
			switch m.Key {
			case "type", "title", "description", "default", "$ref", "anyOf", "oneOf", "allOf":
				if m.Key != "type" || !strings.Contains(m.Value.String(), "integer") {
					continue
				}
			}
			return true
		}
	}
	return false
}

// fits reports whether a value is valid under s, a part of root. Nothing fits a schema that does not compile.
func (ty *Typer) fits(root, s, v chat.Value) bool {
	s = schema.Detach(root, s)
	id := s.String()
	validator, compiled := ty.validators[id]
	if !compiled {
		if ty.validators == nil {
			ty.validators = map[string]*schema.Validator{}
		}
		validator, _ = schema.Compile(s)
		ty.validators[id] = validator
	}
	return validator != nil && validator.Violations(v) == nil
}
