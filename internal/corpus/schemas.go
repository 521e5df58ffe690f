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

const (
	anInteger, aNumber, aString = `{"type":"integer"}`, `{"type":"number"}`, `{"type":"string"}`
	aBoolean, aNull             = `{"type":"boolean"}`, `{"type":"null"}`
	someStrings                 = `{"type":"array","items":` + aString + `}`
)

// schemaRow is a call of tide with some schema.
type schemaRow struct {
	tier                             Tier
	name, trigger, schema, arguments string
}

// value is a row whose only argument, port, has a schema and a value.
func value(tier Tier, name, trigger, schema, value string) schemaRow {
	return schemaRow{tier, name, trigger, ObjectOf(schema), `{"port": ` + value + `}`}
}

// types has every JSON type.
var types = []schemaRow{
	value(Core, "integer", "number", anInteger, `7`),
	value(Core, "negative", "number", anInteger, `-40`),
	value(Core, "fraction", "number", aNumber, `2.5`),
	value(Core, "whole-float", "number", aNumber, `1.0`),
	value(Core, "exponent", "number", aNumber, `1e-07`),
	value(Core, "big-integer", "big-integer", anInteger, `9007199254740993`),
	value(Core, "true", "boolean", aBoolean, `true`),
	value(Core, "false", "boolean", aBoolean, `false`),
	value(Default, "null", "null", aNull, `null`),
	value(Core, "nullable-null", "null", `{"type":["integer","null"]}`, `null`),
	value(Core, "optional-null", "null", `{"anyOf":[`+aString+`,`+aNull+`]}`, `null`),
	value(Core, "nullable-integer", "union", `{"type":["integer","null"]}`, `7`),
	value(Core, "optional-string", "union", `{"anyOf":[`+aString+`,`+aNull+`]}`, `"Cork"`),
	value(Core, "optional-object", "union", `{"anyOf":[`+Point+`,`+aNull+`]}`, `{"x": 3}`),
	value(Core, "enum", "enum", `{"type":"string","enum":["Cork","St Malo"]}`, `"St Malo"`),
	value(Default, "enum-of-integers", "enum", `{"enum":[1,2]}`, `2`),
	value(Core, "array", "array", someStrings, `["Cork", "Brest"]`),
	value(Core, "empty-array", "array", someStrings, `[]`),
	value(Core, "object", "object", Point, `{"x": 3}`),
	value(Default, "empty-object", "object", `{"type":"object"}`, `{}`),
	value(Core, "nested", "nesting",
		`{"type":"array","items":{"type":"object","properties":{"at":{"type":"array","items":`+aNumber+`},`+
			`"name":`+aString+`,"note":`+aNull+`,"open":`+aBoolean+`}}}`,
		`[{"at": [1.5, -2], "name": "it's \"}]\\ é\n", "note": null, "open": true}, {}]`),
}

// shapes are whole schemas of the tool. Keys are in alphabetical order, as some templates sort them.
var shapes = []schemaRow{
	{Core, "no-arguments", "no-arguments", `{"type":"object","properties":{}}`, `{}`},
	{Core, "optional-none", "no-arguments", TwoPorts + `}`, `{}`},
	{Core, "two-keys", "two-keys", TwoPorts + `,"required":["days","port"]}`, `{"days": 2, "port": "Cork"}`},
	{Core, "optional-all", "optional-key", TwoPorts + `}`, `{"days": 2, "port": "Cork"}`},
	{Core, "optional-last", "optional-key", TwoPorts + `}`, `{"port": "Cork"}`},
	{Core, "optional-left-out", "optional-key", TwoPorts + `,"required":["days"]}`, `{"days": 2}`},
	{
		Core,
		"optional-before-required",
		"optional-key-first",
		TwoPorts + `,"required":["port"]}`,
		`{"days": 2, "port": "Cork"}`,
	},
	{Core, "keys-like-keywords", "awkward-key",
		`{"type":"object","properties":{"arguments":` + aString + `,"items":` + anInteger + `,"name":` + aString + `}}`,
		`{"arguments": "all", "items": 2, "name": "Cork"}`},
	{
		Default,
		"keys-like-schema-keywords",
		"schema-keyword-as-key",
		`{"type":"object","properties":{"description":` + aString + `,"properties":{"type":"object",` +
			`"properties":{"required":` +
			aBoolean + `}},"type":` + aString + `},"required":["description","type"]}`,
		`{"description": "Deep.", "properties": {"required": true}, "type": "quay"}`,
	},
	{
		Default,
		"long-nested-string",
		"large-max-length",
		ObjectOf(`{"type":"object","properties":{"log":{"type":"string","maxLength":2000},` +
			`"x":` + anInteger + `},"required":["x"]}`),
		`{"port": {"log": "Fair wind.", "x": 3}}`,
	},
	{
		Default,
		"text-after-pattern",
		"unanchored-pattern",
		ObjectOf(`{"type":"string","pattern":"^berth"}`),
		`{"port": "berth-42"}`,
	},
	{
		Default,
		"key-with-punctuation",
		"awkward-key",
		`{"type":"object","properties":{"a.b-c":` + anInteger + `}}`,
		`{"a.b-c": 2}`,
	},
	{Core, "ref", "ref", WithDefinition("$defs", Point), `{"port": {"x": 3}}`},
	{Default, "ref-definitions", "ref", WithDefinition("definitions", Point), `{"port": {"x": 3}}`},
	{Default, "ref-string", "ref", WithDefinition("$defs", aString), `{"port": "77"}`},
	{
		Default,
		"ref-recursive",
		"ref",
		WithDefinition("$defs",
			`{"type":"object","properties":{"next":{"$ref":"#/$defs/Pt"},"x":`+anInteger+`},"required":["x"]}`),
		`{"port": {"next": {"x": 4}, "x": 3}}`,
	},
}

// WithDefinition returns a schema whose argument port refers to a definition under section, such as "$defs".
func WithDefinition(section, definition string) string {
	open := strings.TrimSuffix(ObjectOf(`{"$ref":"#/`+section+`/Pt"}`), "}")
	return open + `,"` + section + `":{"Pt":` + definition + `}}`
}

// addSchemas adds every JSON type and the shapes that schemas take.
func (b *builder) addSchemas() {
	oneCall := b.Basic(Auto, Calls)
	var noArguments, ref *Example
	bases := map[string]**Example{
		"fraction": &b.fraction, "object": &b.object, "nested": &b.nested, "two-keys": &b.twoKeys,
		"no-arguments": &noArguments, "ref": &ref,
	}
	add := func(rows []schemaRow, choices ...Choice) {
		for _, r := range rows {
			e := b.addAfterItsLike(vary(oneCall, Schema, row{r.tier, r.name, r.trigger, ""}, func(e *Example) {
				e.call(Tool("tide", r.schema), r.arguments)
			}))
			if base := bases[r.name]; base != nil {
				*base = e
			}
			b.repeat(e, choices...)
		}
	}
	add(types, Required)
	add(shapes, Required, Named)

	b.repeat(b.add(vary(noArguments, Schema, row{Core, "no-parameters", "no-parameters", ""}, func(e *Example) {
		e.Request.Tools = []chat.Tool{{Name: "tide", Description: description}}
	})), Required)
	hyphenated := vary(oneCall, Schema, row{Core, "name-with-hyphen", "awkward-name", ""}, func(e *Example) {
		e.call(Tool("Sea-level_2", ObjectOf(aString)), TideCall(Value).Arguments)
	})
	b.repeat(b.addAfterItsLike(hyphenated), Required)

	// A server that cannot build the grammar of one tool may go on without one for any.
	for _, r := range []schemaRow{
		{Default, "beside-digit-class", "digit-class-in-pattern", `{"type":"string","pattern":"^\\d{4}$"}`, ""},
		{Default, "beside-large-max-length", "large-max-length", `{"type":"string","maxLength":2000}`, ""},
	} {
		b.add(vary(b.Basic(Required, Calls), Neighbour, row{r.tier, r.name, r.trigger, ""}, func(e *Example) {
			e.Request.Tools, e.Kind = []chat.Tool{Tide(), Tool("log", ObjectOf(r.schema))}, r.name
		}))
	}

	// Each tool has its own Pt, and each is called in turn, as not every template takes two calls.
	first := b.add(vary(ref, Schema, row{Default, "ref-clash-first", "clashing-refs", ""}, func(e *Example) {
		depth := Tool("depth", WithDefinition("$defs", `{"type":"array","items":`+anInteger+`}`))
		e.Request.Tools = []chat.Tool{e.Request.Tools[0], depth}
	}))
	b.repeat(first, Required, Named)
	b.repeat(b.add(vary(first, Schema, row{Default, "ref-clash-second", "clashing-refs", ""}, func(e *Example) {
		e.Message = Calling(chat.ToolCall{Name: "depth", Arguments: `{"port": [1, 2]}`})
	})), Required, Named)
}
