package toolschema

import "github.com/tokenzero/tokenzero/check/internal/corpus"

// keywordSchemas are tools' schemas that each use a few keywords. Keys are in
// alphabetical order, as some templates sort them.
var keywordSchemas = []struct{ name, schema string }{
	{"integer", corpus.ObjectOf(`{"type":"integer"}`)},
	{"number", corpus.ObjectOf(`{"type":"number"}`)},
	{"boolean", corpus.ObjectOf(`{"type":"boolean"}`)},
	{"string", corpus.ObjectOf(`{"type":"string"}`)},
	{"type-list", corpus.ObjectOf(`{"type":["integer","null"]}`)},
	{"enum", corpus.ObjectOf(`{"type":"string","enum":["Cork","St Malo"]}`)},
	{"enum-of-integers", corpus.ObjectOf(`{"enum":[1,2]}`)},
	{"const", corpus.ObjectOf(`{"const":"Cork"}`)},

	{"minLength", corpus.ObjectOf(`{"type":"string","minLength":3}`)},
	{"maxLength", corpus.ObjectOf(`{"type":"string","maxLength":40}`)},
	{"pattern", corpus.ObjectOf(`{"type":"string","pattern":"^[A-Z]{2}[0-9]+$"}`)},
	{"pattern-and-length", corpus.ObjectOf(`{"type":"string","pattern":"^[a-z]+$","maxLength":6}`)},
	{"format-date-time", corpus.ObjectOf(`{"type":"string","format":"date-time"}`)},
	{"format-uuid", corpus.ObjectOf(`{"type":"string","format":"uuid"}`)},

	{"integer-range", corpus.ObjectOf(`{"type":"integer","minimum":-5,"maximum":120}`)},
	{"integer-exclusive-range", corpus.ObjectOf(`{"type":"integer","exclusiveMinimum":0,"exclusiveMaximum":10}`)},
	{"number-range", corpus.ObjectOf(`{"type":"number","minimum":0.5,"exclusiveMaximum":10}`)},
	{"multipleOf", corpus.ObjectOf(`{"type":"integer","multipleOf":5}`)},

	{"items", corpus.ObjectOf(`{"type":"array","items":{"type":"string","maxLength":8}}`)},
	{"item-count", corpus.ObjectOf(`{"type":"array","items":{"type":"integer"},"minItems":1,"maxItems":3}`)},
	{"uniqueItems", corpus.ObjectOf(`{"type":"array","items":{"type":"integer"},"uniqueItems":true}`)},
	{"prefixItems", corpus.ObjectOf(`{"type":"array","prefixItems":[{"type":"integer"},{"type":"string"}],"items":false}`)},
	{"contains", corpus.ObjectOf(`{"type":"array","items":{"type":"integer"},"contains":{"const":77}}`)},

	{"no-parameters", `{"type":"object","properties":{},"additionalProperties":false}`},
	{"required", corpus.TwoPorts + `,"required":["days","port"],"additionalProperties":false}`},
	{"optional", `{"type":"object","properties":{"first":{"type":"integer"},"last":{"type":"integer"}}}`},
	{"optional-before-required", corpus.TwoPorts + `,"required":["port"]}`},
	{"additionalProperties", `{"type":"object","properties":{"days":{"type":"integer"}},"required":["days"],"additionalProperties":{"type":"integer"}}`},
	{"nested-object", corpus.ObjectOf(`{"type":"object","properties":{"x":{"type":"integer"},"y":{"type":"string"}},"required":["x"],"additionalProperties":false}`)},
	{"key-count", corpus.ObjectOf(`{"type":"object","additionalProperties":{"type":"integer"},"minProperties":1,"maxProperties":2}`)},
	{"patternProperties", corpus.ObjectOf(`{"type":"object","patternProperties":{"^x[0-9]+$":{"type":"integer"}},"additionalProperties":false}`)},
	{"propertyNames", corpus.ObjectOf(`{"type":"object","propertyNames":{"pattern":"^[a-z]+$"},"additionalProperties":{"type":"integer"}}`)},
	{"dependentRequired", corpus.ObjectOf(`{"type":"object","properties":{"x":{"type":"integer"},"y":{"type":"integer"}},"dependentRequired":{"x":["y"]}}`)},

	{"anyOf", corpus.ObjectOf(`{"anyOf":[{"type":"integer","minimum":1},` + corpus.Point + `]}`)},
	{"oneOf", corpus.ObjectOf(`{"oneOf":[{"type":"integer","minimum":1},{"type":"integer","maximum":5}]}`)},
	{"allOf", corpus.ObjectOf(`{"allOf":[{"type":"integer","minimum":1},{"type":"integer","maximum":5}]}`)},
	{"not", corpus.ObjectOf(`{"type":"integer","not":{"const":77}}`)},
	{"ref", corpus.WithDefinition("$defs", `{"type":"object","properties":{"x":{"type":"integer","maximum":9}},"required":["x"]}`)},
}
