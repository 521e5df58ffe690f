package schema

import (
	"fmt"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
)

func TestDialectsAreJudgedAsTheirAuthorsMeant(t *testing.T) {
	for _, c := range []struct{ schema, fits, breaks string }{
		{`{"pattern":"^(?!-)[a-z-]+$"}`, `"a-b"`, `"-ab"`},
		{`{"pattern":"^(a|b)\\1$"}`, `"aa"`, `"ab"`},
		{`{"pattern":"^x{1500,3000}$|^y$"}`, `"y"`, `"x"`},
		{`{"pattern":"^\\u00e9\\p{L}$"}`, `"é海"`, `"é7"`},
		{`{"pattern":"^\\d$"}`, `"7"`, `"٣"`},
		{`{"pattern":"^a$"}`, `"a"`, `"a\n"`},
		{`{"pattern":"^(?P<n>a)\\-$"}`, `"a-"`, `"b-"`},
		{`{"items":[{"type":"string"}],"additionalItems":false}`, `["a"]`, `["a","b"]`},
		{`{"$schema":"https://json-schema.org/draft/2020-12/schema","items":[{"type":"string"}]}`, `["a"]`, `[1]`},
		{`{"minimum":3,"exclusiveMinimum":true}`, `4`, `3`},
		{`{"$schema":"http://json-schema.org/draft-04/schema#","maximum":3,"exclusiveMaximum":false}`, `3`, `4`},
		{`{"properties":{"a":{"required":true},"b":{"required":false}}}`, `{"a":1}`, `{"b":1}`},
		{`{"$schema":"https://example.com/mine","type":"string","examples":"a","enum":null}`, `"a"`, `1`},
		{`{"properties":{"title":{"type":"string"}},"dependencies":{"title":["b"]}}`, `{"title":"a","b":1}`, `{"title":"a"}`},
	} {
		v, err := Compile(chat.MustParse(c.schema))
		if err != nil {
			t.Errorf("%s: %v", c.schema, err)
		} else if !v.Admits(chat.MustParse(c.fits)) || v.Admits(chat.MustParse(c.breaks)) {
			t.Errorf("%s must admit %s and refuse %s", c.schema, c.fits, c.breaks)
		}
	}
}

func TestOnlyTheKeywordThatCannotBeJudgedIsLeftOut(t *testing.T) {
	s := chat.MustParse(`{"properties":{"pattern":{"pattern":"(","maxLength":2},"far":{"$ref":"file:///nowhere/schema.json"}}}`)
	rest, unjudged := Judgeable(s)
	var got []string
	for _, u := range unjudged {
		got = append(got, u.Keyword+" "+u.Pointer)
	}
	if fmt.Sprint(got, rest) != `[pattern /properties/pattern $ref /properties/far] {"properties":{"pattern":{"maxLength":2},"far":{}}}` {
		t.Errorf("got %v, %s", got, rest)
	}
	if !Admits(s, chat.MustParse(`{"pattern":"ab","far":1}`)) || Admits(s, chat.MustParse(`{"pattern":"abc"}`)) {
		t.Error("the rest of the schema is not judged")
	}
}
