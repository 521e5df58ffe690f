package schema

import "github.com/tokenzero/tokenzero/internal/corpus"

// keywordSchemas are tools' schemas that each use a few keywords. Keys are in
// alphabetical order, as some templates sort them.
var keywordSchemas = []struct {
	tier               corpus.Tier
	kind, name, schema string
}{
	{corpus.Core, "type", "integer", corpus.ObjectOf(`{"type":"integer"}`)},
	{corpus.Default, "type", "number", corpus.ObjectOf(`{"type":"number"}`)},
	{corpus.Default, "type", "boolean", corpus.ObjectOf(`{"type":"boolean"}`)},
	{corpus.Default, "type", "string", corpus.ObjectOf(`{"type":"string"}`)},
	{corpus.Default, "type", "type-list", corpus.ObjectOf(`{"type":["integer","null"]}`)},
	{corpus.Core, "enum", "enum", corpus.ObjectOf(`{"type":"string","enum":["Cork","St Malo"]}`)},
	{corpus.Default, "enum", "enum-of-integers", corpus.ObjectOf(`{"enum":[1,2]}`)},
	{corpus.Default, "enum", "const", corpus.ObjectOf(`{"const":"Cork"}`)},

	{corpus.Default, "length", "maxLength", corpus.ObjectOf(`{"type":"string","maxLength":40}`)},
	{corpus.Default, "length", "minLength", corpus.ObjectOf(`{"type":"string","minLength":3}`)},
	{corpus.Default, "pattern", "pattern", corpus.ObjectOf(`{"type":"string","pattern":"^[A-Z]{2}[0-9]+$"}`)},
	{corpus.Default, "unanchored", "pattern-unanchored", corpus.ObjectOf(`{"type":"string","pattern":"^berth"}`)},
	{corpus.Default, "pattern", "pattern-and-length",
		corpus.ObjectOf(`{"type":"string","pattern":"^[a-z]+$","maxLength":6}`)},
	{corpus.Default, "pattern", "format-date-time", corpus.ObjectOf(`{"type":"string","format":"date-time"}`)},
	{corpus.Default, "pattern", "format-uuid", corpus.ObjectOf(`{"type":"string","format":"uuid"}`)},

	{corpus.Default, "range", "integer-range", corpus.ObjectOf(`{"type":"integer","minimum":-5,"maximum":120}`)},
	{corpus.Default, "range", "integer-exclusive-range",
		corpus.ObjectOf(`{"type":"integer","exclusiveMinimum":0,"exclusiveMaximum":10}`)},
	{corpus.Default, "range", "number-range",
		corpus.ObjectOf(`{"type":"number","minimum":0.5,"exclusiveMaximum":10}`)},
	{corpus.Default, "range", "multipleOf", corpus.ObjectOf(`{"type":"integer","multipleOf":5}`)},

	{corpus.Default, "items", "items", corpus.ObjectOf(`{"type":"array","items":{"type":"string","maxLength":8}}`)},
	{corpus.Default, "items", "item-count",
		corpus.ObjectOf(`{"type":"array","items":{"type":"integer"},"minItems":1,"maxItems":3}`)},
	{corpus.Default, "items", "uniqueItems",
		corpus.ObjectOf(`{"type":"array","items":{"type":"integer"},"uniqueItems":true}`)},
	{corpus.Default, "items", "prefixItems",
		corpus.ObjectOf(`{"type":"array","prefixItems":[{"type":"integer"},{"type":"string"}],"items":false}`)},
	{corpus.Default, "items", "contains",
		corpus.ObjectOf(`{"type":"array","items":{"type":"integer"},"contains":{"const":77}}`)},

	{corpus.Default, "keys", "no-parameters", `{"type":"object","properties":{},"additionalProperties":false}`},
	{corpus.Core, "keys", "required", corpus.TwoPorts + `,"required":["days","port"],"additionalProperties":false}`},
	{corpus.Default, "keys", "optional",
		`{"type":"object","properties":{"first":{"type":"integer"},"last":{"type":"integer"}}}`},
	{corpus.Default, "keys", "optional-before-required", corpus.TwoPorts + `,"required":["port"]}`},
	{corpus.Default, "keys", "additionalProperties", `{"type":"object","properties":{"days":{"type":"integer"}},` +
		`"required":["days"],"additionalProperties":{"type":"integer"}}`},
	{corpus.Default, "keys", "nested-object", corpus.ObjectOf(`{"type":"object",` +
		`"properties":{"x":{"type":"integer"},"y":{"type":"string"}},"required":["x"],"additionalProperties":false}`)},
	{corpus.Default, "keys", "key-count", corpus.ObjectOf(`{"type":"object",` +
		`"additionalProperties":{"type":"integer"},"minProperties":1,"maxProperties":2}`)},
	{corpus.Default, "keys", "patternProperties", corpus.ObjectOf(`{"type":"object",` +
		`"patternProperties":{"^x[0-9]+$":{"type":"integer"}},"additionalProperties":false}`)},
	{corpus.Default, "keys", "propertyNames", corpus.ObjectOf(`{"type":"object",` +
		`"propertyNames":{"pattern":"^[a-z]+$"},"additionalProperties":{"type":"integer"}}`)},
	{corpus.Default, "keys", "dependentRequired", corpus.ObjectOf(`{"type":"object",` +
		`"properties":{"x":{"type":"integer"},"y":{"type":"integer"}},"dependentRequired":{"x":["y"]}}`)},
	{corpus.Default, "type", "anyOf",
		corpus.ObjectOf(`{"anyOf":[{"type":"integer","minimum":1},` + corpus.Point + `]}`)},
	{corpus.Default, "type", "oneOf",
		corpus.ObjectOf(`{"oneOf":[{"type":"integer","minimum":1},{"type":"integer","maximum":5}]}`)},
	{corpus.Default, "type", "allOf",
		corpus.ObjectOf(`{"allOf":[{"type":"integer","minimum":1},{"type":"integer","maximum":5}]}`)},
	{corpus.Default, "type", "not", corpus.ObjectOf(`{"type":"integer","not":{"const":77}}`)},
	{corpus.Default, "type", "ref", corpus.WithDefinition("$defs",
		`{"type":"object","properties":{"x":{"type":"integer","maximum":9}},"required":["x"]}`)},
}
