package corpus

import (
	"fmt"
	"strings"
)

// A format that writes values raw spells the number 7 and the string "77" alike, so a
// parser must find the type in the schema, however the schema gives it.
const (
	typedArguments   = `{"code": "77", "count": 7}`
	typedProperties  = `"properties":{"code":` + aString + `,"count":` + anInteger + `}`
	typedObject      = `{"type":"object",` + typedProperties + `,"required":["code","count"]}`
	otherObject      = `{"type":"object","properties":{"week":` + anInteger + `},"required":["week"]}`
	typedDefinitions = `"$defs":{"Code":` + aString + `,"Count":` + anInteger + `,"Query":` + typedObject + `}`
)

func withTypes(code, count string) string {
	return `"type":"object","properties":{"code":` + code + `,"count":` + count + `},"required":["code","count"]`
}

// typings are the members of a schema for [typedArguments], one for each way to give a type.
var typings = []struct{ name, trigger, members string }{
	{"type", "plain-type", withTypes(aString, anInteger)},
	{"type-list", "union", withTypes(`{"type":["string","null"]}`, `{"type":["null","integer"]}`)},
	{"enum", "enum", withTypes(`{"enum":["77","88"]}`, `{"enum":[7,8]}`)},
	{"const", "const", withTypes(`{"const":"77"}`, `{"const":7}`)},
	{"ref", "ref", withTypes(`{"$ref":"#/$defs/Code"}`, `{"$ref":"#/$defs/Count"}`)},
	{"any-of", "union",
		withTypes(`{"anyOf":[{"type":"null"},`+aString+`]}`, `{"anyOf":[{"type":"null"},`+anInteger+`]}`)},
	{"one-of", "union",
		withTypes(`{"oneOf":[{"type":"array"},`+aString+`]}`, `{"oneOf":[{"type":"boolean"},`+anInteger+`]}`)},
	{"union-of-consts", "const",
		withTypes(`{"anyOf":[{"const":"77"},{"const":"88"}]}`, `{"anyOf":[{"const":7},{"const":8}]}`)},
	{"all-of", "all-of", withTypes(`{"allOf":[`+aString+`]}`, `{"allOf":[`+anInteger+`]}`)},
	{
		"additional-integers",
		"additional-properties",
		`"type":"object","properties":{"code":` + aString + `},"required":["code"],"additionalProperties":` + anInteger,
	},
	{"pattern-properties", "pattern-properties",
		`"type":"object","patternProperties":{"^code$":` + aString + `,"^count$":` + anInteger + `}`},
	{"object-ref", "object-ref", `"type":"object","$ref":"#/$defs/Query"`},
	{"object-any-of", "object-union", `"type":"object","anyOf":[` + otherObject + `,` + typedObject + `]`},
	{"object-one-of", "object-union", `"type":"object","oneOf":[` + otherObject + `,` + typedObject + `]`},
	{"object-all-of", "object-all-of", `"type":"object","allOf":[` + typedObject + `]`},
}

// addTypings gives the types in each way: at the root of a tool's schema, and in the items of an array below it.
func (b *builder) addTypings() {
	root, below := b.twoKeys, b.nested
	for i, t := range typings {
		typed := func(base *Example, where, members, arguments string) *Example {
			if strings.Contains(members, "$ref") {
				members += "," + typedDefinitions
			}
			return vary(base, Schema, row{Default, "typed-by-" + t.name + where, t.trigger, ""}, func(e *Example) {
				e.call(Tool("tide", "{"+members+"}"), arguments)
				e.Kind = "typed-by-" + t.name
			})
		}
		atRoot := b.addAfterItsLike(typed(root, "", t.members, typedArguments))
		inList := `"type":"object","properties":{"port":{"type":"array","items":{` + t.members + `}}}`
		inItems := b.add(typed(below, "-in-items", inList, `{"port": [`+typedArguments+`]}`)).also(atRoot)
		if i == 0 {
			root, below = atRoot, inItems
		}
	}
}

// NumberStandIn is what the template writes where [Example.Number] goes.
const NumberStandIn = "7041.5"

// numbers are at the limits of size and spelling. A template would write the last few otherwise, but a model may not.
var numbers = []struct {
	name, trigger, text string
	respelled           bool
}{
	{"least-integer", "big-integer", "-9223372036854775808", false},
	{"beyond-64-bits", "huge-integer", "18446744073709551617", false},
	{"greatest-float", "extreme-float", "1.7976931348623157e+308", false},
	{"least-float", "extreme-float", "5e-324", false},
	{"17-digits", "long-fraction", "0.30000000000000004", false},
	{"negative-zero", "negative-zero", "-0.0", false},
	{"capital-exponent", "number-spelling", "1E5", true},
	{"trailing-zero", "number-spelling", "2.50", true},
}

// addNumbers puts each number in a value, at the top and nested.
func (b *builder) addNumbers() {
	tool := Tool("tide",
		`{"type":"object","properties":{"at":{"type":"array","items":`+aNumber+`},"depth":`+aNumber+`}}`)
	places := []struct{ name, arguments string }{{"value", `{"depth": %s}`}, {"nested-value", `{"at": [%s, 2]}`}}
	for _, n := range numbers {
		for _, p := range places {
			name := p.name + "-is-" + n.name
			b.addAfterItsLike(vary(b.fraction, Schema, row{Default, name, n.trigger, ""}, func(e *Example) {
				e.call(tool, fmt.Sprintf(p.arguments, n.text))
				e.Text = n.text
				if n.respelled {
					e.Number = n.text
				}
			}))
		}
	}
}
