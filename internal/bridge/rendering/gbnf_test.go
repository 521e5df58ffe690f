package rendering

import (
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/standin"
	"github.com/tokenzero/tokenzero/replay"
)

func TestLlamaCppsGrammarIsReplayedAsTheServerAppliesIt(t *testing.T) {
	const rules = "gap ::= | \" \"\ncall ::= \"<c>\" gap (\"a||b\" | [|)] | ) \"</c>\"\n"
	settings := func(root, more string) chat.Value {
		return chat.MustParse(more).With("grammar", chat.String("root ::= "+root+"\n"+rules))
	}
	lazy := settings("call", `{"grammar_lazy": true, "grammar_triggers": [{"type": 1, "value": "<c>"}]}`)
	forced := settings(`"bot:" call`, `{"grammar_lazy": false, "generation_prompt": "bot:"}`)
	stacked := settings(`("x" | "y"+?)*? "z"{2}+ gap?? call`, `{"grammar_lazy": false}`)
	v := standin.Vocab()
	compiler, err := replay.NewCompiler(v, []int{standin.Stop}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer compiler.Close()
	for _, c := range []struct {
		settings chat.Value
		text     string
		refused  int // the index of the byte, or -1
	}{
		{lazy, "Hello.", -1}, {lazy, "So <c> a||b</c>", -1}, {lazy, "<c></c>", -1}, {lazy, "<c>)</c>", -1},
		{lazy, "So <c>x</c>", 6}, {lazy, "<c></c> more", 7},
		{forced, "<c>|</c>", -1}, {forced, "Hello.", 0}, {forced, "bot:<c></c>", 0},
		{stacked, "xyyzzzz<c></c>", -1}, {stacked, "zz <c></c>", -1}, {stacked, "zzz<c></c>", 3},
	} {
		compiled, err := compiler.Compile(DecodeGBNF(c.settings).Format)
		if err != nil {
			t.Fatal(err)
		}
		got, err := compiled.Walk(append(standin.Encode(v, c.text), standin.Stop))
		if err != nil || (got.Outcome == replay.Accepted) != (c.refused < 0) || c.refused >= 0 && got.Index != c.refused {
			t.Errorf("%q: got %+v, %v; want a refusal at %d", c.text, got, err, c.refused)
		}
	}
	if g := DecodeGBNF(lazy.With("grammar_triggers", chat.MustParse(`[{"type": 2, "value": "^<c>"}]`))); g != nil {
		t.Errorf("a grammar that starts on a pattern is read as %s", g.Format.Outline())
	}
}
