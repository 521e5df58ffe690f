package snapshot

import (
	"testing"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
)

func TestANewReadingOfTheSameGrammarIsNoChange(t *testing.T) {
	const ended = `{"reasoning_ended": true}`
	a, masked := grammar.Regex("a"), tokens.MaskSpecial(grammar.Regex("a"))
	zero := func(f grammar.Format) *grammar.Grammar {
		return &grammar.Grammar{Format: f, Coverage: grammar.FromTokenZero}
	}
	gated := &grammar.Grammar{Format: a, Coverage: grammar.FinalOutputOnly}
	for i, c := range []struct {
		stored, now *grammar.Grammar
		rendered    string
		same        bool
	}{
		{gated, zero(masked), `{}`, true},
		{zero(a), zero(tokens.MaskSpecial(grammar.Regex("b"))), `{}`, false},
		{zero(masked), zero(a), `{}`, false},
		{gated, zero(a), ended, false},
	} {
		read := rendering{grammar: c.now, about: chat.MustParse(c.rendered)}.inFormat1(&entry{Case: cases.Case{Grammar: c.stored}})
		if same := read.grammar.Format.Value().Equal(c.stored.Format.Value()) && read.grammar.Coverage == c.stored.Coverage; same != c.same {
			t.Errorf("%d: read as %v", i, read.grammar)
		}
	}
}
