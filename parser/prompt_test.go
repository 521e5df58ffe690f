package parser_test

import (
	"slices"
	"testing"

	"github.com/tokenzero/tokenzero/internal/dev/testenv/standin"
	"github.com/tokenzero/tokenzero/parser"
)

func TestThePromptDecidesWhereTheOutputStarts(t *testing.T) {
	for _, c := range []struct{ prompt, output, want string }{
		{qwenTurn, " 9.", `C " 9."`},
		{qwenTurn + "<think>\n", "add\n</think>\n\n9", `R "add" C "9"`},
		{qwenTurn + "<think>\nLet me", " add", `R " add"`},
		{qwenTurn + "<think>\nadd\n</think>\n\nIt is", " 9.", `C " 9."`},
		{qwenTurn + "<think>\nadd\n</think>\n", "\n9", `C "9"`},
		{"<|im_start|>user\nWhat is <think>?<|im_end|>\n" + qwenTurn, "A tag.", `C "A tag."`},
		{qwenOff + "Hi<|im_end|>\n" + qwenTurn + "<think>\n", "add", `R "add"`},
		{"", " 9.", `R " 9."`},
	} {
		scene{family: "qwen3", prompt: c.prompt}.expect(t, "stop", example{c.output, c.want})
	}
}

func TestEventsKeepTheirOrderAndNameTheirTokens(t *testing.T) {
	p, v := scene{family: "qwen3", prompt: qwenTurn}.start(t)
	ids := standin.Encode(v, "<think>\nGo\n</think>\n\nA\n"+cork+"B<|im_end|>")
	reader := p.NewParser()
	var kinds []parser.Kind
	for _, e := range append(reader.Feed(ids...), reader.Finish("")...) {
		kinds = append(kinds, e.Kind)
		if v.Decode(ids[e.FirstToken:e.EndToken]) != e.Text {
			t.Errorf("tokens %d to %d do not spell %q", e.FirstToken, e.EndToken, e.Text)
		}
	}
	if want := []parser.Kind{parser.Reasoning, parser.Content, parser.Call, parser.Content}; !slices.Equal(kinds, want) {
		t.Errorf("got the kinds %v, want %v", kinds, want)
	}
}

func TestTextIsReleasedAsSoonAsItIsCertain(t *testing.T) {
	p, _ := scene{family: "qwen3", prompt: qwenOff}.start(t)
	reader := p.NewParser()
	for _, step := range []struct{ chunk, due string }{{"draft ", "draft "}, {"<", ""}, {" 9", "< 9"}, {"\xf0\x9f", ""}, {"\xa6\xad", "🦭"}} {
		got := ""
		for _, e := range reader.FeedText(step.chunk) {
			got += e.Text
		}
		if got != step.due {
			t.Errorf("after %q got %q, want %q", step.chunk, got, step.due)
		}
	}
}
