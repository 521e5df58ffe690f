package toolfile

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/schema"
)

// geminiKeywords maps the names that Gemini's SDKs write to JSON Schema's.
var geminiKeywords = map[string]string{
	"any_of": "anyOf", "additional_properties": "additionalProperties", "defs": "$defs", "ref": "$ref",
	"min_items": "minItems", "max_items": "maxItems", "min_length": "minLength", "max_length": "maxLength",
	"min_properties": "minProperties", "max_properties": "maxProperties",
}

// fromGemini turns Gemini's own dialect, known by "type": "OBJECT", into the JSON Schema that a
// gateway would send to an inference server. Any other schema stays as it is.
func fromGemini(s chat.Value) chat.Value {
	if s.Get("type").Text() != "OBJECT" {
		return s
	}
	return schema.Rewrite(s, convertGemini)
}

func convertGemini(s chat.Value, _ string) chat.Value {
	converted := chat.Object()
	for _, m := range s.Without("propertyOrdering", "property_ordering", "nullable").Members() {
		if standard, ok := geminiKeywords[m.Key]; ok { // under its old name, Rewrite did not look inside
			m.Key = standard
			if inner := chat.Object(m); m.Value.Kind() >= chat.KindArray {
				m.Value = schema.Rewrite(inner, convertGemini).Get(standard)
			}
		}
		text := m.Value.Text()
		switch isCount := strings.HasPrefix(m.Key, "min") || strings.HasPrefix(m.Key, "max"); {
		case !m.Value.Given(), m.Key == "type" && text == "TYPE_UNSPECIFIED", m.Key == "format" && text == "enum":
			continue
		case m.Key == "type" && text != "":
			m.Value = chat.String(strings.ToLower(text))
		case m.Key == "$ref":
			m.Value = chat.String(strings.Replace(text, "#/defs/", "#/$defs/", 1))
		case isCount:
			m.Value = numberIn(m.Value)
		case m.Key == "enum" && slices.Contains([]string{"INTEGER", "NUMBER"}, s.Get("type").Text()):
			m.Value = chat.ArrayOf(m.Value.Items(), numberIn)
		}
		converted = converted.With(m.Key, m.Value)
	}
	if s.Get("nullable").True() {
		return chat.Object().With("anyOf", chat.Array(converted, chat.MustParse(`{"type":"null"}`)))
	}
	return converted
}

// numberIn reads a number that is written as a string, as protobuf's JSON does with 64-bit integers.
func numberIn(v chat.Value) chat.Value {
	if number, err := chat.Parse([]byte(v.Text())); err == nil && number.Kind() == chat.KindNumber {
		return number
	}
	return v
}
