package callspans

import (
	"regexp"
	"slices"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
)

var (
	keyLead = regexp.MustCompile(`(?:key|name)="([^"]+)"|key>([^<>]+)<`)
	word    = regexp.MustCompile(`[\pL_][\pL\pN_.-]*`)
)

// parameters returns the schema that a call's body holds, or else the one that its spelled-out keys amount to.
func parameters(body grammar.Format) chat.Value {
	var whole, properties chat.Value
	var required []string
	var visit func(f grammar.Format, optional bool)
	visit = func(f grammar.Format, optional bool) {
		key := f.Get("value").Text()
		if match := keyLead.FindStringSubmatch(f.Get("begin").Text()); match != nil {
			key = match[1] + match[2]
		}
		switch {
		case key != "" && word.FindString(key) == key:
			properties = properties.With(key, either(properties.Get(key), valueSchema(f)))
			if !optional && !slices.Contains(required, key) {
				required = append(required, key)
			}
		case f.Get("json_schema").Given():
			whole = f.Get("json_schema")
		case f.Type() == "star" && holdsRegex(f): // arguments of any key, whose schemas are their values'
		default:
			for _, child := range f.Children() {
				visit(child, optional || f.Type() != "sequence" && f.Type() != "tag")
			}
		}
	}
	visit(body, false)
	switch {
	case constrains(whole):
		return whole
	case properties.IsZero():
		return chat.Value{}
	}
	return chat.Value{}.With("properties", properties).With("required", chat.ArrayOf(required, chat.String))
}

func holdsRegex(f grammar.Format) bool {
	for node := range f.All() {
		if node.Type() == "regex" {
			return true
		}
	}
	return false
}

// constrains reports whether a schema says more than that arguments are an object.
func constrains(schema chat.Value) bool {
	if schema.Get("additionalProperties").True() {
		schema = schema.Without("additionalProperties")
	}
	return len(schema.Without("type").Members()) > 0
}

// valueSchema returns what the tag of one argument says of its value.
func valueSchema(tag grammar.Format) chat.Value {
	if s := tag.Get("content").Get("json_schema"); s.Given() {
		return s
	}
	return chat.Bool(true)
}

func either(a, b chat.Value) chat.Value {
	if a.IsZero() {
		return b
	}
	return chat.Object().With("anyOf", chat.Array(a, b))
}
