package replay_test

import (
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/dev/shipped"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/replay"
)

// tinyFile returns the tiny model's case "named", and the options that find the model.
func tinyFile(t *testing.T) (*cases.File, replay.Options) {
	f, err := shipped.Render(testmodel.Tiny(t))
	if err != nil {
		t.Fatal(err)
	}
	named, _ := f.Case("named")
	f.Cases = []cases.Case{named}
	return f, replay.Options{Models: path.Dir(testenv.TinyModel())}
}

func run(t *testing.T, f *cases.File, o replay.Options) (findings []finding.Finding, notes string) {
	t.Helper()
	results, err := replay.File(t.Context(), f, o)
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range results {
		findings = append(findings, r.Findings...)
		notes += strings.Join(r.Notes, ";") + r.Skipped
	}
	return findings, notes
}

func TestEachFaultOfACaseIsFoundInBothTiers(t *testing.T) {
	anyText := &grammar.Grammar{Format: grammar.Text(), Coverage: grammar.FromTokenZero}
	for name, c := range map[string]struct {
		spoil          func(*cases.Case)
		embedded, full string
	}{
		"nothing":            {func(*cases.Case) {}, "", ""},
		"no stop token":      {func(c *cases.Case) { c.IDs = c.IDs[:len(c.IDs)-1] }, "unterminated", "unterminated"},
		"a token after it":   {func(c *cases.Case) { c.IDs = append(c.IDs, c.IDs[0]) }, "tokens-after-stop", "tokens-after-stop"},
		"another completion": {func(c *cases.Case) { c.Completion += "!" }, "tokenizer-drift", "tokenizer-drift"},
		"a shorter one":      {func(c *cases.Case) { c.Completion = "<think>" }, "tokenizer-drift", "tokenizer-drift"},
		"another message":    {func(c *cases.Case) { c.Message.Content = new("Hi") }, "content-changed", "content-changed"},
		"another call":       {func(c *cases.Case) { c.Message.ToolCalls[0].Arguments = "{}" }, "calls-changed", "calls-changed"},
		"a free grammar":     {func(c *cases.Case) { c.Grammar = anyText }, "call-unconstrained", "call-unconstrained"},
		"a broken grammar":   {func(c *cases.Case) { c.Grammar.Format = grammar.Regex("(") }, "does-not-compile", "does-not-compile"},
	} {
		f, o := tinyFile(t)
		c.spoil(&f.Cases[0])
		for _, want := range []string{c.embedded, c.full} {
			findings, _ := run(t, f, o)
			if got := strings.Join(causes(findings), " "); got != want {
				t.Errorf("%s, full %v: got %q, want %q", name, o.Full, got, want)
			}
			o.Full = true
		}
	}
}

func causes(findings []finding.Finding) (list []string) {
	for _, f := range findings {
		list = append(list, f.Cause)
	}
	return list
}

func TestAnotherTokenizationIsDriftUnlessItWasRecorded(t *testing.T) {
	f, o := tinyFile(t)
	c := &f.Cases[0]
	at := slices.IndexFunc(c.IDs[1:], func(id int) bool { return len(f.Vocab.Text(id)) > 1 }) + 1
	spelled, _ := f.Vocab.SpellBytes(f.Vocab.Text(c.IDs[at]))
	c.IDs = slices.Replace(c.IDs, at, at+1, spelled...)

	if findings, notes := run(t, f, o); findings != nil || !strings.Contains(notes, "drift not checked") {
		t.Errorf("embedded: got %v, with the notes %s", findings, notes)
	}
	o.Full = true
	if findings, _ := run(t, f, o); len(findings) != 1 || findings[0].Cause != "tokenizer-drift" || *findings[0].TokenIndex != at {
		t.Errorf("full: got %+v, want drift at %d", findings, at)
	}
	for name, excuse := range map[string]func(*cases.File, *replay.Options){
		"encoded afresh": func(_ *cases.File, o *replay.Options) { o.Retokenize = true },
		"on a stand-in":  func(f *cases.File, _ *replay.Options) { f.Fidelity, f.Fingerprint = "stand-in", "other" },
		"recorded":       func(f *cases.File, _ *replay.Options) { f.Cases[0].Origin = cases.Recorded },
	} {
		f, o := *f, o
		f.Cases = slices.Clone(f.Cases)
		excuse(&f, &o)
		if findings, notes := run(t, &f, o); findings != nil || !strings.Contains(notes, name) {
			t.Errorf("%s: got %v, with the notes %s", name, findings, notes)
		}
	}
}

func TestAFinalOutputGrammarIsGatedOrSkipped(t *testing.T) {
	f, o := tinyFile(t)
	// The bare call, with no room for the newlines that follow </think>.
	f.Cases[0].Grammar = &grammar.Grammar{Format: f.Cases[0].Grammar.Format.Children()[1], Coverage: grammar.FinalOutputOnly}
	if findings, _ := run(t, f, o); len(findings) != 1 || !strings.Contains(findings[0].Message, `</think>"; it allows "<tool_call>`) {
		t.Errorf("got %+v", findings)
	}
	f.Family = "unheard-of"
	if findings, notes := run(t, f, o); findings != nil || !strings.Contains(notes, "the grammar compiles, but") {
		t.Errorf("got %v, with the notes %s", findings, notes)
	}
}

func TestMiMoAgainstTheToolGrammarOfQwen35(t *testing.T) {
	files, err := cases.ReadAll(testenv.Data(t, "vllm-cases", "MiMo-V2.6-Flash-RL.json"), testenv.Data(t, "vllm-cases", "Qwen3.5-4B.json"))
	if err != nil {
		t.Fatal(err)
	}
	mimo, _ := files[0].Case("required")
	qwen, _ := files[1].Case("required")
	mimo.Grammar.Format = grammar.Sequence(mimo.Grammar.Format.Children()[0], qwen.Grammar.Format.Children()[1])
	files[0].Cases = []cases.Case{mimo}
	findings, _ := run(t, files[0], replay.Options{Models: testenv.Models(t)})
	if len(findings) != 1 || *findings[0].TokenIndex != 11 || findings[0].Actual != "<" || !strings.Contains(findings[0].Message, `allows "\n<function=`) {
		t.Errorf("got %+v", findings)
	}
}

// TestTheTiersAgree walks each case, and seeded edits of it, on its embedded and its full vocabulary.
func TestTheTiersAgree(t *testing.T) {
	t.Run("tiny-model", func(t *testing.T) {
		f, o := tinyFile(t)
		tiersAgree(t, f, o)
	})
	files, _ := cases.Shipped()
	for _, f := range files {
		t.Run(f.Model(), func(t *testing.T) {
			t.Parallel()
			tiersAgree(t, f, replay.Options{Models: testenv.Models(t)})
		})
	}
}

func tiersAgree(t *testing.T, f *cases.File, o replay.Options) {
	var verdicts [2][]replay.Verdict
	for tier := range verdicts {
		o.Full = tier == 1
		suite, err := replay.Open(t.Context(), f, o)
		if err != nil {
			t.Fatal(err)
		}
		defer suite.Close()
		random := rand.New(rand.NewPCG(1, 2))
		for _, c := range f.Cases[:min(len(f.Cases), 3)] {
			generations := [][]int{c.IDs}
			for at := range c.IDs {
				generations = append(generations, slices.Replace(slices.Clone(c.IDs), at, at+1, c.IDs[random.IntN(len(c.IDs))]))
			}
			g, err := suite.Compiler().Compile(c.Grammar.Format)
			if err != nil {
				t.Fatal(err)
			}
			more, err := g.WalkAll(generations)
			verdicts[tier] = append(verdicts[tier], more...)
			if err != nil {
				t.Fatal(err)
			}
		}
	}
	if all := fmt.Sprint(verdicts[0]); !slices.Equal(verdicts[0], verdicts[1]) || !strings.Contains(all, "accepted") || !strings.Contains(all, "rejected") {
		t.Errorf("embedded %v\n    full %v", verdicts[0], verdicts[1])
	}
}
