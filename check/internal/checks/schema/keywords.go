package schema

import "github.com/tokenzero/tokenzero/internal/corpus"

// port returns the schema of a tool whose one parameter has this schema.
var port = corpus.ObjectOf

// coreKeywords name the schemas that agents use every day.
var coreKeywords = []string{"integer", "enum", "required"}

// keywordSchemas are tools' schemas that each use a few keywords. Keys are in
// alphabetical order, as some templates sort them.
var keywordSchemas = []struct{ kind, name, schema string }{
	{"type", "integer", port(`{"type":"integer"}`)},
	{"type", "number", port(`{"type":"number"}`)},
	{"type", "boolean", port(`{"type":"boolean"}`)},
	{"type", "string", port(`{"type":"string"}`)},
	{"type", "type-list", port(`{"type":["integer","null"]}`)},
	{"enum", "enum", port(`{"type":"string","enum":["Cork","St Malo"]}`)},
	{"enum", "enum-of-integers", port(`{"enum":[1,2]}`)},
	{"enum", "const", port(`{"const":"Cork"}`)},

	{"length", "maxLength", port(`{"type":"string","maxLength":40}`)},
	{"length", "minLength", port(`{"type":"string","minLength":3}`)},
	{"pattern", "pattern", port(`{"type":"string","pattern":"^[A-Z]{2}[0-9]+$"}`)},
	{"unanchored", "pattern-unanchored", port(`{"type":"string","pattern":"^berth"}`)},
	{"pattern", "pattern-and-length", port(`{"type":"string","pattern":"^[a-z]+$","maxLength":6}`)},
	{"pattern", "format-date-time", port(`{"type":"string","format":"date-time"}`)},
	{"pattern", "format-uuid", port(`{"type":"string","format":"uuid"}`)},

	{"range", "integer-range", port(`{"type":"integer","minimum":-5,"maximum":120}`)},
	{"range", "integer-exclusive-range", port(`{"type":"integer","exclusiveMinimum":0,"exclusiveMaximum":10}`)},
	{"range", "number-range", port(`{"type":"number","minimum":0.5,"exclusiveMaximum":10}`)},
	{"range", "multipleOf", port(`{"type":"integer","multipleOf":5}`)},

	{"items", "items", port(`{"type":"array","items":{"type":"string","maxLength":8}}`)},
	{"items", "item-count", port(`{"type":"array","items":{"type":"integer"},"minItems":1,"maxItems":3}`)},
	{"items", "uniqueItems", port(`{"type":"array","items":{"type":"integer"},"uniqueItems":true}`)},
	{"items", "prefixItems",
		port(`{"type":"array","prefixItems":[{"type":"integer"},{"type":"string"}],"items":false}`)},
	{"items", "contains", port(`{"type":"array","items":{"type":"integer"},"contains":{"const":77}}`)},

	{"keys", "no-parameters", `{"type":"object","properties":{},"additionalProperties":false}`},
	{"keys", "required", corpus.TwoPorts + `,"required":["days","port"],"additionalProperties":false}`},
	{"keys", "optional", `{"type":"object","properties":{"first":{"type":"integer"},"last":{"type":"integer"}}}`},
	{"keys", "optional-before-required", corpus.TwoPorts + `,"required":["port"]}`},
	{"keys", "additionalProperties", `{"type":"object","properties":{"days":{"type":"integer"}},` +
		`"required":["days"],"additionalProperties":{"type":"integer"}}`},
	{"keys", "nested-object", port(`{"type":"object",` +
		`"properties":{"x":{"type":"integer"},"y":{"type":"string"}},"required":["x"],"additionalProperties":false}`)},
	{"keys", "key-count", port(`{"type":"object",` +
		`"additionalProperties":{"type":"integer"},"minProperties":1,"maxProperties":2}`)},
	{"keys", "patternProperties", port(`{"type":"object",` +
		`"patternProperties":{"^x[0-9]+$":{"type":"integer"}},"additionalProperties":false}`)},
	{"keys", "propertyNames", port(`{"type":"object",` +
		`"propertyNames":{"pattern":"^[a-z]+$"},"additionalProperties":{"type":"integer"}}`)},
	{"keys", "dependentRequired", port(`{"type":"object",` +
		`"properties":{"x":{"type":"integer"},"y":{"type":"integer"}},"dependentRequired":{"x":["y"]}}`)},
	{"type", "anyOf", port(`{"anyOf":[{"type":"integer","minimum":1},` + corpus.Point + `]}`)},
	{"type", "oneOf", port(`{"oneOf":[{"type":"integer","minimum":1},{"type":"integer","maximum":5}]}`)},
	{"type", "allOf", port(`{"allOf":[{"type":"integer","minimum":1},{"type":"integer","maximum":5}]}`)},
	{"type", "not", port(`{"type":"integer","not":{"const":77}}`)},
	{"type", "ref", corpus.WithDefinition("$defs",
		`{"type":"object","properties":{"x":{"type":"integer","maximum":9}},"required":["x"]}`)},
}
