package argumentgen

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/schema"
)

func withProperty(property string) chat.Value {
	return chat.MustParse(`{"type":"object","properties":{"v":` + property + `},"required":["v"],
		"$defs":{"Tree":{"type":"object","properties":{"n":{"type":"integer"},"kids":{"type":"array","items":{"$ref":"#/$defs/Tree"}}},"required":["n"]},
		"List":{"anyOf":[{"type":"object","properties":{"next":{"$ref":"#/$defs/List"}},"required":["next"]},{"type":"null"}]}}}`)
}

func TestEachKeywordIsBroken(t *testing.T) {
	for property, want := range map[string]string{
		`{"type":"string","minLength":9,"maxLength":12}`:                                   "minLength /v, maxLength /v, type /v",
		`{"type":"string","pattern":"^[A-Z]{2}-\\d+(x|y)?$","minLength":8}`:                "pattern /v, minLength /v",
		`{"type":"string","pattern":"^(?!\\.)(?!.*\\.\\.)[a-z.]+@[a-z]{2,1500}$"}`:         "pattern /v",
		`{"type":"string","pattern":"^(?=.*[A-Z])(?=.*\\d)[^\\u0020]{8,}$"}`:               "pattern /v",
		`{"type":"array","items":[{"type":"number","minimum":3,"exclusiveMinimum":true}]}`: "exclusiveMinimum /v/0",
		`{"type":"string","format":"date"}`:                                                "format /v",
		`{"enum":["a","b"]}`:                                                               "enum /v",
		`{"const":4}`:                                                                      "const /v",
		`{"type":"integer","minimum":-40,"exclusiveMaximum":-7,"multipleOf":5}`:            "minimum /v, exclusiveMaximum /v, multipleOf /v",
		`{"type":"number","exclusiveMinimum":0.001,"maximum":0.002}`:                       "exclusiveMinimum /v, maximum /v",
		`{"type":"integer","maximum":9223372036854775807}`:                                 "maximum /v, type /v",
		`{"type":"array","items":{"type":"integer"},"minItems":2,"maxItems":3}`:            "minItems /v, maxItems /v, type /v/0",
		`{"type":"array","items":{"type":"string"},"uniqueItems":true}`:                    "uniqueItems /v",
		`{"prefixItems":[{"type":"string"},{"type":"boolean"}],"items":false}`:             "items /v, type /v/1",
		`{"type":"array","items":{"type":"integer"},"contains":{"const":9}}`:               "contains /v",
		`{"properties":{"a/b":{"type":"null"}},"additionalProperties":false}`:              "additionalProperties /v, type /v/a~1b",
		`{"additionalProperties":{},"minProperties":1,"maxProperties":2}`:                  "minProperties /v, maxProperties /v",
		`{"patternProperties":{"^k$":{"type":"integer"}}}`:                                 "type /v/k",
		`{"additionalProperties":true,"propertyNames":{"pattern":"^[a-z]+$"}}`:             "propertyNames /v",
		`{"properties":{"a":{},"b":{}},"dependentRequired":{"a":["b"]}}`:                   "dependentRequired /v",
		`{"type":"string","not":{"const":"x"}}`:                                            "not /v",
		`{"anyOf":[{"type":"null"},{"type":"boolean"},{"maxLength":2}]}`:                   "maxLength /v",
		`{"oneOf":[{"type":"integer","maximum":5},{"type":"integer","const":4}]}`:          "oneOf /v",
		`{"allOf":[{"$ref":"#/$defs/Tree"},{"properties":{"n":{"minimum":10}}}]}`:          "minimum /v/n, required /v, type /v/kids/0/n",
		`{"$ref":"#/$defs/List"}`:                                                          "required /v/next",
	} {
		t.Run(property, func(t *testing.T) {
			root := withProperty(property)
			for seed := range uint64(3) {
				set, err := Generate(root, seed)
				if err != nil {
					t.Fatal(err)
				}
				confirm(t, root, set)
				var got []string
				for _, v := range set.Broken {
					got = append(got, v.Keyword+" "+v.Path)
				}
				for breach := range strings.SplitSeq(want, ", ") {
					if !slices.Contains(got, breach) {
						t.Errorf("seed %d: nothing breaks %q, only %q", seed, breach, got)
					}
				}
			}
		})
	}
}

func confirm(t *testing.T, root chat.Value, set Set) {
	t.Helper()
	validator, err := schema.Compile(root)
	if err != nil {
		t.Fatal(err)
	}
	valid := []chat.Value{set.Minimal, set.Full, set.Awkward}
	for _, v := range set.Valid {
		valid = append(valid, v.Value, v.Twin)
	}
	for _, v := range set.Broken {
		valid = append(valid, v.Twin)
		if violations := validator.Violations(v.Value); len(violations) != 1 && v.Keyword != "format" && !reportedInParts(v.Keyword) {
			t.Errorf("%s should break only %s, but breaks %v", v.Value, v.Keyword, violations)
		}
	}
	for _, value := range valid {
		if violations := validator.Violations(value); len(violations) > 0 {
			t.Errorf("%s should fit, but breaks %v", value, violations)
		}
	}
}

func TestStyles(t *testing.T) {
	root := chat.MustParse(`{"properties":{"z":{"type":"integer"},"note":{"type":"string"},"short":{"type":"string","maxLength":40}},"required":["note"]}`)
	set, err := Generate(root, 1)
	if err != nil {
		t.Fatal(err)
	}
	if got := set.Minimal.Members(); len(got) != 1 || got[0].Key != "note" {
		t.Errorf("Minimal = %s, want only the required key", set.Minimal)
	}
	if got := set.Full.Members(); len(got) != 3 || got[0].Key != "z" {
		t.Errorf("Full = %s, want all keys in the schema's order", set.Full)
	}
	if !strings.Contains(set.Awkward.Get("note").Text(), "\n") {
		t.Errorf("Awkward = %s, want a newline in the free string", set.Awkward)
	}
	if !slices.ContainsFunc(set.Valid, func(v Variant) bool { return v.Name == Escape && v.Path == "/short" }) {
		t.Error("no valid variant puts an escape in the bounded string")
	}
	if !slices.ContainsFunc(set.Valid, func(v Variant) bool { return v.Name == KeyOrder && v.Value.Members()[0].Key == "short" }) {
		t.Error("no valid variant reverses the keys")
	}
	if again, _ := Generate(root, 1); fmt.Sprint(again) != fmt.Sprint(set) {
		t.Error("the same seed gave another set")
	}
}

func TestSchemasWithoutAnInstance(t *testing.T) {
	for _, property := range []string{
		`false`, `{"type":"integer","minimum":3,"maximum":2}`, `{"$ref":"#"}`, `{"$ref":"#/$defs/Missing"}`, `{"type":7}`,
		`{"type":"string","minLength":1000000000}`, `{"type":"array","minItems":1000000000}`, `{"$ref":"#/properties/v"}`,
	} {
		if set, err := Generate(withProperty(property), 0); err == nil {
			t.Errorf("%s gave %s, want an error", property, set.Minimal)
		}
	}
}

func TestNoSchemaMeansNoArguments(t *testing.T) {
	if set, err := Generate(chat.Value{}, 0); err != nil || set.Full.String() != "{}" {
		t.Errorf("got %s, %v", set.Full, err)
	}
}
