package snapshot

import (
	"testing"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
)

func TestANewReadingOfTheSameAnswerIsNoModification(t *testing.T) {
	file := func(format grammar.Format, coverage grammar.Coverage, rendered string) *cases.File {
		return &cases.File{Cases: []cases.Case{{
			Variant: "v", Grammar: &grammar.Grammar{Format: format, Coverage: coverage}, Extra: chat.Object().With("rendered", chat.MustParse(rendered)),
		}}}
	}
	const ended = `{"reasoning_ended": true}`
	a, masked := grammar.Regex("a"), tokens.MaskSpecial(grammar.Regex("a"))
	for i, c := range []struct {
		stored, fresh *cases.File
		differences   int
	}{
		{file(a, grammar.FinalOutputOnly, `{}`), file(masked, grammar.FromTokenZero, `{}`), 0},
		{file(a, grammar.FromTokenZero, `{}`), file(tokens.MaskSpecial(grammar.Regex("b")), grammar.FromTokenZero, `{}`), 1},
		{file(masked, grammar.FromTokenZero, `{}`), file(a, grammar.FromTokenZero, `{}`), 1},
		{file(a, grammar.FinalOutputOnly, ended), file(a, grammar.FromTokenZero, ended), 1},
	} {
		if got := compare(c.stored, c.fresh); len(got) != c.differences {
			t.Errorf("%d: got %v", i, got)
		}
	}
}
