package check

// keywordSchemas are tools' schemas that each use a few keywords. Keys are in
// alphabetical order, as some templates sort them.
var keywordSchemas = []struct{ name, schema string }{
	{"integer", objectOf(`{"type":"integer"}`)},
	{"number", objectOf(`{"type":"number"}`)},
	{"boolean", objectOf(`{"type":"boolean"}`)},
	{"string", objectOf(`{"type":"string"}`)},
	{"type-list", objectOf(`{"type":["integer","null"]}`)},
	{"enum", objectOf(`{"type":"string","enum":["Cork","St Malo"]}`)},
	{"enum-of-integers", objectOf(`{"enum":[1,2]}`)},
	{"const", objectOf(`{"const":"Cork"}`)},

	{"minLength", objectOf(`{"type":"string","minLength":3}`)},
	{"maxLength", objectOf(`{"type":"string","maxLength":40}`)},
	{"pattern", objectOf(`{"type":"string","pattern":"^[A-Z]{2}[0-9]+$"}`)},
	{"pattern-and-length", objectOf(`{"type":"string","pattern":"^[a-z]+$","maxLength":6}`)},
	{"format-date-time", objectOf(`{"type":"string","format":"date-time"}`)},
	{"format-uuid", objectOf(`{"type":"string","format":"uuid"}`)},

	{"integer-range", objectOf(`{"type":"integer","minimum":-5,"maximum":120}`)},
	{"integer-exclusive-range", objectOf(`{"type":"integer","exclusiveMinimum":0,"exclusiveMaximum":10}`)},
	{"number-range", objectOf(`{"type":"number","minimum":0.5,"exclusiveMaximum":10}`)},
	{"multipleOf", objectOf(`{"type":"integer","multipleOf":5}`)},

	{"items", objectOf(`{"type":"array","items":{"type":"string","maxLength":8}}`)},
	{"item-count", objectOf(`{"type":"array","items":{"type":"integer"},"minItems":1,"maxItems":3}`)},
	{"uniqueItems", objectOf(`{"type":"array","items":{"type":"integer"},"uniqueItems":true}`)},
	{"prefixItems", objectOf(`{"type":"array","prefixItems":[{"type":"integer"},{"type":"string"}],"items":false}`)},
	{"contains", objectOf(`{"type":"array","items":{"type":"integer"},"contains":{"const":77}}`)},

	{"no-parameters", `{"type":"object","properties":{},"additionalProperties":false}`},
	{"required", twoPorts + `,"required":["days","port"],"additionalProperties":false}`},
	{"optional", `{"type":"object","properties":{"first":{"type":"integer"},"last":{"type":"integer"}}}`},
	{"optional-before-required", twoPorts + `,"required":["port"]}`},
	{"additionalProperties", `{"type":"object","properties":{"days":{"type":"integer"}},"required":["days"],"additionalProperties":{"type":"integer"}}`},
	{"nested-object", objectOf(`{"type":"object","properties":{"x":{"type":"integer"},"y":{"type":"string"}},"required":["x"],"additionalProperties":false}`)},
	{"key-count", objectOf(`{"type":"object","additionalProperties":{"type":"integer"},"minProperties":1,"maxProperties":2}`)},
	{"patternProperties", objectOf(`{"type":"object","patternProperties":{"^x[0-9]+$":{"type":"integer"}},"additionalProperties":false}`)},
	{"propertyNames", objectOf(`{"type":"object","propertyNames":{"pattern":"^[a-z]+$"},"additionalProperties":{"type":"integer"}}`)},
	{"dependentRequired", objectOf(`{"type":"object","properties":{"x":{"type":"integer"},"y":{"type":"integer"}},"dependentRequired":{"x":["y"]}}`)},

	{"anyOf", objectOf(`{"anyOf":[{"type":"integer","minimum":1},` + point + `]}`)},
	{"oneOf", objectOf(`{"oneOf":[{"type":"integer","minimum":1},{"type":"integer","maximum":5}]}`)},
	{"allOf", objectOf(`{"allOf":[{"type":"integer","minimum":1},{"type":"integer","maximum":5}]}`)},
	{"not", objectOf(`{"type":"integer","not":{"const":77}}`)},
	{"ref", withDefinition("$defs", `{"type":"object","properties":{"x":{"type":"integer","maximum":9}},"required":["x"]}`)},
}
