package grammar_test

import (
	"fmt"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	. "github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/replay"
	"github.com/tokenzero/tokenzero/vocab"
)

// Each byte is the token with its value as ID.
func TestXGrammarTakesEveryNode(t *testing.T) {
	tokens := make([]vocab.Token, 128)
	for id := range tokens {
		tokens[id] = vocab.Token{ID: id, Text: string(rune(id))}
	}
	v, _ := vocab.New(len(tokens), tokens)
	compiler, _ := replay.NewCompiler(v, []int{0}, nil)
	defer compiler.Close()
	a, tag := Const("a"), Tag("<", Const("a"), ">", "]")
	for _, c := range []struct {
		format            Format
		admitted, refused string
	}{
		{Sequence(a, Optional(a), Or(Regex("[0-9]"), EBNF(`root ::= "x"`))), "aax", "aaa1"},
		{Text("ab"), "ba", "bab"},
		{Schema(chat.MustParse(`{"type":"integer"}`), "json"), "12", "1.5"},
		{Star(a), "", "b"},
		{Plus(a), "aa", ""},
		{Repeat(1, 2, a), "aa", "aaa"},
		{Triggered([]string{"<"}, []Format{tag}, "!"), "x<a]y", "x<b>"},
		{Separated(",", tag).AtLeastOne(), "<a>,<a>", ""},
		{Separated(",", tag).StopAfterFirst(), "<a>", "<a>,<a>"},
		{Sequence(Token('a'), ExcludeToken('a')), "ab", "aa"},
		{TokenTag('<', AnyTokens('!'), '>'), "<ab>", "<!>"},
		{TokenTriggered([]int{'<'}, []Format{TokenTag('<', a, '>')}), "x<a>", "x<b>"},
		{Dispatch([]Rule[string]{{Trigger: "<", Content: a}}), "x<a", "x<b"},
		{TokenDispatch([]Rule[int]{{Trigger: '<', Content: a}}), "x<a", "x<b"},
	} {
		g, err := compiler.Compile(c.format)
		if err != nil {
			t.Errorf("%s: %v", c.format.Outline(), err)
			continue
		}
		for text, want := range map[string]bool{c.admitted: true, c.refused: false} {
			ids, _ := v.SpellBytes(text + "\x00")
			if verdict, err := g.Walk(ids); err != nil || (verdict.Outcome == replay.Accepted) != want {
				t.Errorf("%q is %v, %v in\n%s", text, verdict, err, c.format.Outline())
			}
		}
	}
}

func TestEqualTakesAbsentForDefaultButKeepsSchemaOrder(t *testing.T) {
	decode := func(json string) Format {
		f, _ := Decode(chat.MustParse(json))
		return f
	}
	ours := Schema(chat.MustParse(`{"properties":{"y":{},"x":{}}}`), "json")
	for json, want := range map[string]bool{
		`{"type":"structural_tag","format":{"json_schema":{"properties":{"y":{},"x":{}}},"type":"json_schema"}}`:          true,
		`{"type":"json_schema","json_schema":{"properties":{"y":{},"x":{}}},"any_order":false,"max_whitespace_cnt":null}`: true,
		`{"type":"json_schema","json_schema":{"properties":{"y":{},"x":{}}},"any_order":true}`:                            false,
		`{"type":"json_schema","json_schema":{"properties":{"x":{},"y":{}}}}`:                                             false,
	} {
		if ours.Equal(decode(json)) != want {
			t.Errorf("%s: got %v", json, !want)
		}
	}
}

func Example() {
	call := Tag("<call>", Schema(chat.MustParse(`{"type":"object"}`), "json"), "</call>")
	fmt.Print(Triggered([]string{"<call>"}, []Format{call}).AtLeastOne().Outline())
	// Output:
	// triggered_tags triggers=["<call>"] at_least_one
	//   tag begin="<call>" end="</call>"
	//     json_schema {"type":"object"}
}
