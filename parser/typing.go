package parser

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/schema"
	"github.com/tokenzero/tokenzero/internal/syntax"
)

// typer gives the raw text of an argument its JSON type.
type typer struct {
	validators map[[2]string]*schema.Validator // by tool and key; nil where a schema is invalid
}

func (ty *typer) member(request chat.Request, pairs *syntax.Pairs, toolName, key, wireType, text string) chat.Member {
	tool, _ := request.Tool(toolName)
	root := tool.Parameters
	if root.Get("properties").Get(key).IsZero() {
		key = strings.Trim(key, whitespace)
	}
	property := schema.Property(root, root, key)
	types := schema.Types(root, property)
	var readings []chat.Value
	switch {
	case pairs.StringType != "" && wireType == pairs.StringType:
		readings = read(text, []string{"string"})
	case pairs.StringType != "":
		readings = read(text, append([]string{anyJSON}, types...))[:1]
	case len(types) > 0:
		readings = read(text, types)
	case wireType == "string" || wireType == "any":
		readings = read(text, nil)
	case property.Given() || wireType != "" || pairs.GuessJSON:
		readings = read(text, []string{anyButString})
	default:
		readings = read(text, nil)
	}
	// Where the text has several readings, the schema's constraints may rule the first one out.
	if len(readings) > 1 && isConstrained(root, property) {
		if v := ty.validator(toolName, key, root, property); v != nil {
			if i := slices.IndexFunc(readings, func(r chat.Value) bool { return v.Violations(r) == nil }); i >= 0 {
				return chat.Member{Key: key, Value: readings[i]}
			}
		}
	}
	return chat.Member{Key: key, Value: readings[0]}
}

// Types of our own, beside those of JSON Schema.
const (
	anyJSON      = "any JSON"
	anyButString = "any JSON but a string"
)

// read returns what text can mean as each of types, best first. It is never empty: text that fits none stays a string.
func read(text string, types []string) []chat.Value {
	var readings []chat.Value
	trimmed := strings.Trim(text, whitespace)
	onlyString := len(types) == 0 || slices.Equal(types, []string{"string"})
	if !onlyString && (strings.EqualFold(trimmed, "null") || trimmed == "None" && slices.Contains(types, "null")) {
		readings = append(readings, chat.Null())
	}
	for _, name := range types {
		if name == "string" {
			readings = append(readings, chat.String(text))
			if trimmed != text { // XGrammar lets whitespace surround an enum's value or a pattern
				readings = append(readings, chat.String(trimmed))
			}
		} else if v := convert(trimmed, name); v.Given() {
			readings = append(readings, v)
		}
	}
	if readings == nil {
		readings = append(readings, chat.String(text))
	}
	return readings
}

// convert returns text as a value of one type other than string, or an absent value.
func convert(text, typeName string) chat.Value {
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
	v, err := chat.Parse([]byte(escapeControls(text)))
	fits := typeName == v.Kind().String() || typeName == anyJSON || typeName == anyButString && v.Kind() != chat.KindString
	if err != nil || !fits || strings.HasPrefix(text, "\ufeff") {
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

func (ty *typer) validator(tool, key string, root, property chat.Value) *schema.Validator {
	id := [2]string{tool, key}
	if _, compiled := ty.validators[id]; !compiled {
		if ty.validators == nil {
			ty.validators = map[[2]string]*schema.Validator{}
		}
		ty.validators[id], _ = schema.Compile(schema.Detach(root, property)) // without a validator the first reading stands
	}
	return ty.validators[id]
}
