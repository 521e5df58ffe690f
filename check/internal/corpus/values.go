package corpus

import (
	"strings"

	"github.com/tokenzero/tokenzero/chat"
)

// Schemas that several checks share. TwoPorts is left open, so that a caller can add "required".
const (
	Point    = `{"type":"object","properties":{"x":{"type":"integer"}},"required":["x"]}`
	TwoPorts = `{"type":"object","properties":{"days":{"type":"integer"},"port":{"type":"string"}}`
)

// typedValues are values of the argument port, by its schema. An entry's
// simpler example is the one before it of the same change, if there is one.
var typedValues = []struct{ name, change, schema, value string }{
	{"integer", "number", `{"type":"integer"}`, `7`},
	{"negative", "number", `{"type":"integer"}`, `-40`},
	{"fraction", "number", `{"type":"number"}`, `2.5`},
	{"whole-float", "number", `{"type":"number"}`, `1.0`},
	{"exponent", "number", `{"type":"number"}`, `1e-07`},
	{"big-integer", "big-integer", `{"type":"integer"}`, `9007199254740993`},
	{"true", "boolean", `{"type":"boolean"}`, `true`},
	{"false", "boolean", `{"type":"boolean"}`, `false`},
	{"null", "null", `{"type":"null"}`, `null`},
	{"nullable-null", "null", `{"type":["integer","null"]}`, `null`},
	{"optional-null", "null", `{"anyOf":[{"type":"string"},{"type":"null"}]}`, `null`},
	{"nullable-integer", "union", `{"type":["integer","null"]}`, `7`},
	{"optional-string", "union", `{"anyOf":[{"type":"string"},{"type":"null"}]}`, `"Cork"`},
	{"optional-object", "union", `{"anyOf":[` + Point + `,{"type":"null"}]}`, `{"x": 3}`},
	{"enum", "enum", `{"type":"string","enum":["Cork","St Malo"]}`, `"St Malo"`},
	{"enum-of-integers", "enum", `{"enum":[1,2]}`, `2`},
	{"array", "array", `{"type":"array","items":{"type":"string"}}`, `["Cork", "Brest"]`},
	{"empty-array", "array", `{"type":"array","items":{"type":"string"}}`, `[]`},
	{"object", "object", Point, `{"x": 3}`},
	{"empty-object", "object", `{"type":"object"}`, `{}`},
	{"nested", "nesting", `{"type":"array","items":{"type":"object","properties":{"at":{"type":"array","items":{"type":"number"}},` +
		`"name":{"type":"string"},"note":{"type":"null"},"open":{"type":"boolean"}}}}`,
		`[{"at": [1.5, -2], "name": "it's \"}]\\ é\n", "note": null, "open": true}, {}]`},
}

// shapes are whole schemas of the tool, with arguments. Keys are in alphabetical order, as some templates sort them.
var shapes = []struct{ name, change, schema, arguments string }{
	{"no-arguments", "no-arguments", `{"type":"object","properties":{}}`, `{}`},
	{"optional-none", "no-arguments", TwoPorts + `}`, `{}`},
	{"two-keys", "two-keys", TwoPorts + `,"required":["days","port"]}`, `{"days": 2, "port": "Cork"}`},
	{"optional-all", "optional-key", TwoPorts + `}`, `{"days": 2, "port": "Cork"}`},
	{"optional-last", "optional-key", TwoPorts + `}`, `{"port": "Cork"}`},
	{"optional-left-out", "optional-key", TwoPorts + `,"required":["days"]}`, `{"days": 2}`},
	{"keys-like-keywords", "awkward-key", `{"type":"object","properties":{"arguments":{"type":"string"},"items":{"type":"integer"},"name":{"type":"string"}}}`,
		`{"arguments": "all", "items": 2, "name": "Cork"}`},
	{"key-with-punctuation", "awkward-key", `{"type":"object","properties":{"a.b-c":{"type":"integer"}}}`, `{"a.b-c": 2}`},
	{"ref", "ref", WithDefinition("$defs", Point), `{"port": {"x": 3}}`},
	{"ref-definitions", "ref", WithDefinition("definitions", Point), `{"port": {"x": 3}}`},
	{"ref-string", "ref", WithDefinition("$defs", `{"type":"string"}`), `{"port": "77"}`},
	{"ref-recursive", "ref", WithDefinition("$defs", `{"type":"object","properties":{"next":{"$ref":"#/$defs/Pt"},"x":{"type":"integer"}},"required":["x"]}`),
		`{"port": {"next": {"x": 4}, "x": 3}}`},
}

// WithDefinition returns a schema whose argument port refers to a definition under section, such as "$defs".
func WithDefinition(section, definition string) string {
	return strings.TrimSuffix(ObjectOf(`{"$ref":"#/`+section+`/Pt"}`), "}") + `,"` + section + `":{"Pt":` + definition + `}}`
}

// awkwardStrings are values of a plain string argument.
var awkwardStrings = []struct{ name, change, value string }{
	{"empty", "empty-string", ""},
	{"outer-spaces", "outer-whitespace", "  Cork "},
	{"indented-line", "outer-whitespace", "\t- Cork\n"},
	{"outer-newlines", "outer-whitespace", "\n\nCork\n\n"},
	{"only-space", "outer-whitespace", " "},
	{"lines", "lines", "Cork\n\n  Brest\r\nVigo"},
	{"non-ascii", "non-ascii", "Côte 항구 🦭🦭🦭"},
	{"replacement-character", "replacement-character", "Co\uFFFDrk"},
	{"ampersand", "xml-characters", "Trinidad & Tobago, draft < 9m > 2"},
	{"entities", "xml-characters", "&amp; &lt;b&gt; &quot; <b>bold</b>"},
	{"quotes", "quotes", `it's "Cork"`},
	{"quoted", "quotes", `"Cork"`},
	{"backslashes", "backslashes", `C:\new\u0041\`},
	{"brackets", "brackets", `}]}, a:{[`},
	{"like-number", "string-like-json", "77"},
	{"like-boolean", "string-like-json", "true"},
	{"like-null", "string-like-json", "null"},
	{"like-object", "string-like-json", `{"x": 3}`},
}

// addFrom adds an example that calls tide, as a variation of base. Earlier examples of its change count as simpler.
func (b *builder) addFrom(base *Example, name, change, schema, arguments string, modes ...chat.Mode) *Example {
	e := base.vary("auto/"+name, change, func(e *Example) {
		e.Request.Tools = []chat.Tool{b.Tool("tide", schema)}
		e.Message = Calling(chat.ToolCall{Name: "tide", Arguments: arguments})
	})
	for _, earlier := range b.Examples {
		if earlier.Change == change && earlier.group() == "auto" {
			e.also(earlier)
		}
	}
	return b.add(e, modes...)
}

// addSchemas adds every JSON type and the shapes that schemas take.
func (b *builder) addSchemas(oneCall *Example) {
	for _, v := range typedValues {
		b.addFrom(oneCall, v.name, v.change, ObjectOf(v.schema), `{"port": `+v.value+`}`, chat.Required)
	}
	for _, s := range shapes {
		b.addFrom(oneCall, s.name, s.change, s.schema, s.arguments, chat.Required, chat.Named)
	}
	b.add(b.Named("auto/no-arguments").vary("auto/no-parameters", "no-parameters", func(e *Example) {
		e.Request.Tools = []chat.Tool{{Name: "tide", Description: "Looks it up.", Strict: b.Strict}}
	}), chat.Required)
	b.add(oneCall.vary("auto/name-with-hyphen", "awkward-name", func(e *Example) {
		e.Request.Tools = []chat.Tool{b.Tool("Sea-level_2", ObjectOf(`{"type":"string"}`))}
		e.Message = Calling(chat.ToolCall{Name: "Sea-level_2", Arguments: TideCall(Value).Arguments})
	}), chat.Required)
	// Each tool has its own Pt, and each is called in turn, as not every template takes two calls.
	clashing := []chat.Tool{b.Tool("tide", WithDefinition("$defs", Point)), b.Tool("depth", WithDefinition("$defs", `{"type":"array","items":{"type":"integer"}}`))}
	first := b.add(b.Named("auto/ref").vary("auto/ref-clash-first", "clashing-refs", func(e *Example) { e.Request.Tools = clashing }), chat.Required, chat.Named)
	b.add(first.vary("auto/ref-clash-second", "clashing-refs", func(e *Example) {
		e.Message = Calling(chat.ToolCall{Name: "depth", Arguments: `{"port": [1, 2]}`})
	}), chat.Required, chat.Named)
}

func (b *builder) addStrings(oneCall *Example) {
	for _, s := range awkwardStrings {
		b.addFrom(oneCall, "string-"+s.name, s.change, ObjectOf(`{"type":"string"}`), TideCall(s.value).Arguments, chat.Required)
	}
	b.add(b.Named("auto/string-non-ascii").vary("auto/string-in-bytes", "split-characters", func(e *Example) { e.InBytes = true }))
	content := b.add(b.Named("auto/answer").vary("auto/content-non-ascii", "non-ascii", func(e *Example) { e.Message.Content = new("Côte 항구 🦭🦭🦭") }))
	b.add(content.vary("auto/content-in-bytes", "split-characters", func(e *Example) { e.InBytes = true })).also(b.Named("auto/string-in-bytes"))
}
