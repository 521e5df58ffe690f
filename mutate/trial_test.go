package mutate

import (
	"testing"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/replay"
)

// No grammar makes XGrammar's mask disagree, or refuse a token that the case shares, so these verdicts are made up.
func TestRefusalsThatAreNoKill(t *testing.T) {
	f, err := cases.Read("../cases/shipped/Qwen3-0.6B.json")
	if err != nil {
		t.Fatal(err)
	}
	suite, err := replay.Open(t.Context(), f, replay.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer suite.Close()
	subjects, err := subjectsOf(suite)
	if err != nil {
		t.Fatal(err)
	}
	s := subjects["named"]
	g, err := suite.Compiler().Compile(s.original.Grammar.Format)
	if err != nil {
		t.Fatal(err)
	}
	edits, _ := s.stopInCall()
	branches, err := s.prepare(g, []*Mutant{{Operator: "stop-in-call", edit: edits[0]}})
	if err != nil {
		t.Fatal(err)
	}
	m := branches[0]
	for want, v := range map[string]replay.Verdict{
		"mask-only":   {Outcome: replay.MaskOnly, Index: m.First},
		"accept-only": {Outcome: replay.AcceptOnly, Index: m.First},
		"wrong-place": {Outcome: replay.Rejected, Index: m.First - 1},
	} {
		if err := s.judge(g, m, v); err != nil {
			t.Fatal(err)
		}
		if m.Fate != Survived || m.findings[0].Cause != want || m.findings[0].Severity != finding.Error {
			t.Errorf("%+v: %s with %+v, want %s", v, m.Fate, m.findings, want)
		}
	}
}
