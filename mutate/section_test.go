package mutate_test

import (
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/mutate"
	"github.com/tokenzero/tokenzero/replay"
)

func TestAGrammarThatTakesACallOutsideItsSectionIsCaught(t *testing.T) {
	file, err := cases.Read(shippedDir + "/Kimi-K2.5.json")
	if err != nil {
		t.Fatal(err)
	}
	sound, _ := file.Case("auto")
	faulty := sound
	faulty.Grammar = &grammar.Grammar{Coverage: grammar.FromTokenZero, Format: sound.Grammar.Format.Rewrite(func(node grammar.Format) grammar.Format {
		if node.Type() != "triggered_tags" {
			return node
		}
		calls := node.Children()[0].Children()[0].Children()
		return grammar.Triggered([]string{"<|tool_call_begin|>"}, calls)
	})}
	for want, c := range map[bool]cases.Case{false: sound, true: faulty} {
		file.Cases = []cases.Case{c}
		all, err := mutate.File(t.Context(), file, replay.Options{})
		if err != nil {
			t.Fatal(err)
		}
		caught := false
		for _, r := range results(all) {
			caught = caught || r.Failed() && strings.Contains(r.Case, "without their section")
		}
		if caught != want {
			t.Errorf("faulty %v, caught %v", want, caught)
		}
	}
}
