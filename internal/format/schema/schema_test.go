package schema

import (
	"fmt"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
)

var root = chat.MustParse(`{"type":"object","required":["n"],"properties":{
	"n":{"type":["integer","null"],"enum":[1,null]}, "loop":{"$ref":"#/$defs/Loop"}, "self":{"$ref":"#"}, "twin":{"$ref":"#/properties/n"}},
	"$defs":{"Loop":{"anyOf":[{"$ref":"#/$defs/Loop"},{"enum":["a"]}]}}}`)

func TestTypesFollowReferencesOnce(t *testing.T) {
	for key, want := range map[string]string{"n": "[integer null]", "loop": "[string]", "self": "[object]", "twin": "[integer null]", "other": "[]"} {
		if got := fmt.Sprint(Types(root, Property(root, root, key))); got != want {
			t.Errorf("%s: got %s, want %s", key, got, want)
		}
	}
}

func TestByTypeNarrowsEachPart(t *testing.T) {
	want := `[{integer {"type":"integer","enum":[1]}} {null {"type":"null","enum":[null]}}]`
	if got := fmt.Sprint(ByType(root, Property(root, root, "twin"))); got != want {
		t.Errorf("got %s", got)
	}
}

func TestADetachedSchemaStillReachesItsRoot(t *testing.T) {
	acyclic := root.Without("$defs").With("properties", root.Get("properties").Without("loop"))
	self := Detach(acyclic, Property(acyclic, acyclic, "self"))
	if !Admits(self, chat.MustParse(`{"n":1,"twin":null}`)) || Admits(self, chat.MustParse(`{"n":1,"twin":2}`)) {
		t.Errorf("%s judges otherwise than its root", self)
	}
}

func TestViolationsNameKeywordAndPath(t *testing.T) {
	v, _ := Compile(chat.MustParse(`{"properties":{"a":{"items":{"maxLength":1}}}}`))
	if got := v.Violations(chat.MustParse(`{"a":["x","yy"]}`)); len(got) != 1 || got[0].Keyword != "maxLength" || got[0].Path != "/a/1" {
		t.Errorf("got %v", got)
	}
	want := `invalid JSON Schema: at "/properties/a/type": value must be one of 'array', 'boolean', 'integer', 'null', 'number', 'object', 'string'`
	if _, err := Compile(chat.MustParse(`{"properties":{"a":{"type":"str"}}}`)); err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
}

func TestAChoiceRequiresOnlyWhatAllItsBranchesDo(t *testing.T) {
	s := chat.MustParse(`{"required":["a"],"allOf":[{"$ref":"#/$defs/B"}],"oneOf":[{"required":["c","d"]},{"required":["e","d","a"]}],
		"$defs":{"B":{"required":["b"],"$ref":"#"}}}`)
	if _, required := Properties(s, s); fmt.Sprint(required) != "[a b d]" {
		t.Errorf("got %v", required)
	}
}

func TestPropertyFollowsKeyPatterns(t *testing.T) {
	s := chat.MustParse(`{"patternProperties":{"^x":{"type":"integer"}},"additionalProperties":{"type":"boolean"}}`)
	for key, want := range map[string]string{"xa": "[integer]", "ax": "[boolean]"} {
		if got := fmt.Sprint(Types(s, Property(s, s, key))); got != want {
			t.Errorf("%s: got %s, want %s", key, got, want)
		}
	}
}
