package check_test

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/hexops/autogold/v2"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check"
	"github.com/tokenzero/tokenzero/check/internal/rig"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/internal/format/requests"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/replay"
)

// TestEveryModelPassesEveryCheck also locks how many cases each check judges, since a skip passes in silence. -update rewrites the counts.
func TestEveryModelPassesEveryCheck(t *testing.T) {
	for _, f := range family.All() {
		for _, name := range f.Models {
			if !testenv.InGrid(name) {
				continue
			}
			t.Run(name, func(t *testing.T) {
				// The prompt check would compare our front end's prompt with itself.
				options := check.Options{Model: testmodel.Real(t, name), Seed: 1, Tier: "core", Only: allChecksBut("prompt")}
				options.FrontEnd = frontend.Builtin{Model: options.Model}
				results := rig.Run(t, options)
				rig.WantNoError(t, results)
				autogold.ExpectFile(t, autogold.Raw(countCases(results)), autogold.Dir("testdata/counts"), autogold.Name(path.Base(name)))
				options.Tier = "default"
				rig.WantNoError(t, rig.Run(t, options))
			})
		}
	}
}

func allChecksBut(name string) (names []string) {
	for _, c := range check.All() {
		if c.Name != name {
			names = append(names, c.Name)
		}
	}
	return names
}

func countCases(results []finding.Result) string {
	judged, skipped := map[string]int{}, map[string]int{}
	for _, r := range results {
		if r.Skipped == "" {
			judged[r.Check]++
		} else {
			skipped[r.Check]++
		}
	}
	var lines strings.Builder
	for _, c := range check.All() {
		if judged[c.Name]+skipped[c.Name] > 0 {
			fmt.Fprintf(&lines, "%s: %d judged, %d skipped\n", c.Name, judged[c.Name], skipped[c.Name])
		}
	}
	return lines.String()
}

func TestEveryTinyFormatPassesTheWholeCorpus(t *testing.T) {
	for _, m := range []*model.Model{rig.Tiny(t), rig.TinyAs(t, "qwen3_5"), rig.TinyAs(t, "minimax_m2"), rig.TinyAs(t, "gpt_oss")} {
		t.Run(m.Family().Name, func(t *testing.T) {
			rig.WantSound(t, rig.FrontEnd{Model: m}.Run(t, "engaged", "template", "values", "chunking", "tokenizations", "prompt"))
		})
	}
}

func TestRunCannotRun(t *testing.T) {
	m := rig.Tiny(t)
	failing := func(err error, after int32) rig.FrontEnd {
		var calls atomic.Int32
		return rig.FrontEnd{Model: m, Rendered: func(chat.Request, *frontend.Rendered) error {
			if calls.Add(1) > after {
				return err
			}
			return nil
		}}
	}
	for want, options := range map[string]check.Options{
		"is no frontend.Renderer": {Model: m, FrontEnd: 7},
		"need a model":            {FrontEnd: rig.FrontEnd{Model: m}},
		`no check is called "x"`:  {Model: m, FrontEnd: rig.FrontEnd{Model: m}, Only: []string{"x"}},
		"no case matches":         {Model: m, FrontEnd: rig.FrontEnd{Model: m}, Keep: func(string, string) bool { return false }},
		"never up":                {Model: m, FrontEnd: failing(fmt.Errorf("%w: never up", frontend.ErrUnavailable), 0)},
		"went down":               {Model: m, FrontEnd: failing(fmt.Errorf("%w: went down", frontend.ErrUnavailable), 10)},
		"the simplest request":    {Model: m, FrontEnd: failing(frontend.ErrRefused, 0)},
		"offers nothing that can be checked": {Model: m, FrontEnd: struct{ frontend.Derenderer }{rig.FrontEnd{Model: m, Reply: func(frontend.Output, *frontend.Reply) error {
			return errors.ErrUnsupported
		}}}},
		"does not use the tokenizer": {Model: m, FrontEnd: rig.FrontEnd{Model: m, Rendered: func(_ chat.Request, r *frontend.Rendered) error {
			r.PromptIDs = []int{1, 2, 3, 1 << 20}
			return nil
		}}},
	} {
		// Only a run that had begun keeps what it has finished.
		if results, err := check.Run(t.Context(), options); err == nil || (results != nil) != (want == "went down") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %d results and the error %v, want one that says %q", len(results), err, want)
		}
	}
}

func TestRunStopsWithItsContext(t *testing.T) {
	m := rig.Tiny(t)
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := check.Run(ctx, check.Options{Model: m, FrontEnd: rig.FrontEnd{Model: m}, Progress: func(int, int) { cancel() }}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestPanicAndHangAreFindings(t *testing.T) {
	m := rig.Tiny(t)
	bad := rig.FrontEnd{Model: m, Reply: func(output frontend.Output, _ *frontend.Reply) error {
		switch text := m.Vocab().Decode(output.IDs); {
		case strings.Contains(text, "Trinidad"):
			panic("index out of range")
		case strings.Contains(text, "St Malo") && output.Request.Mode() == chat.Auto:
			<-t.Context().Done()
		}
		return nil
	}}
	results := rig.Run(t, check.Options{Model: m, FrontEnd: bad, Only: []string{"values"}, Timeout: time.Second, Keep: rig.Matching("ampersand|auto/enum$")})
	rig.WantText(t, rig.WantFinding(t, results, finding.Error, "derender-fails (xml-characters)").Message, "panic: index out of range")
	rig.WantFinding(t, results, finding.Error, "derender-fails (enum)")
}

func TestRefusals(t *testing.T) {
	m := rig.Tiny(t)
	refusing := func(when func(chat.Request) bool) []finding.Result {
		return rig.FrontEnd{Model: m, Cases: "one-call|strict|no-tools", Rendered: func(request chat.Request, _ *frontend.Rendered) error {
			if when(request) {
				return frontend.ErrRefused
			}
			return nil
		}}.Run(t, "engaged", "template")
	}
	all := rig.AllFindings(refusing(func(r chat.Request) bool { return len(r.Tools) > 0 }))
	if len(all) != 1 || !rig.HasKind(all[0], "request-refused (tools)") || all[0].Check != "template" || all[0].Severity != finding.Error {
		t.Errorf("want the one error tools-refused, got:%s", rig.ListFindings(all))
	}

	results := refusing(func(r chat.Request) bool { return slices.ContainsFunc(r.Tools, requests.IsStrict) })
	rig.WantText(t, rig.WantFinding(t, results, finding.Error, "request-refused").Case, "auto/strict")
	if skipped := rig.ResultOf(t, results, "template", "auto/one-call").Skipped; skipped != "" {
		t.Errorf("the corpus did not fall back to tools that are not strict: %s", skipped)
	}
}

func TestHalfAFrontEnd(t *testing.T) {
	m := rig.Tiny(t)
	sound := frontend.Builtin{Model: m}
	for _, test := range []struct {
		frontEnd      any
		runs, skipped []string
	}{
		{struct{ frontend.Renderer }{sound}, []string{"engaged", "template", "prompt"}, []string{"values", "chunking", "tokenizations"}},
		{struct{ frontend.Derenderer }{sound}, []string{"values", "tokenizations"}, []string{"engaged", "template", "prompt"}},
		{struct{ frontend.Streamer }{sound}, []string{"values", "chunking", "tokenizations"}, []string{"engaged", "template", "prompt"}},
	} {
		rig.WantSound(t, rig.Run(t, check.Options{Model: m, FrontEnd: test.frontEnd, Only: test.runs, Keep: rig.Matching("one-call")}))
		for _, r := range rig.Run(t, check.Options{Model: m, FrontEnd: test.frontEnd, Only: test.skipped, Keep: rig.Matching("one-call")}) {
			if r.Skipped == "" {
				t.Fatalf("%T: %s passes %s", test.frontEnd, r.Check, r.Case)
			}
		}
	}
}

func TestResultsDoNotDependOnTiming(t *testing.T) {
	m := rig.Tiny(t)
	options := check.Options{Model: m, FrontEnd: rig.FrontEnd{Model: m, Node: rig.NeverFiring, Reply: rig.ChangingStrings(strings.TrimSpace)}, Jobs: 1,
		Keep: rig.Matching("calls?$|auto/string-outer")}
	alone := rig.Run(t, options)
	options.Jobs = 16
	if diff := cmp.Diff(alone, rig.Run(t, options)); diff != "" {
		t.Error(diff)
	}
}

func TestPartsOfARun(t *testing.T) {
	m := rig.Tiny(t)
	options := check.Options{Model: m, FrontEnd: rig.FrontEnd{Model: m, Reply: rig.ChangingStrings(strings.ToUpper)}, Only: []string{"values"}}

	options.Keep = rig.Matching("required/two-calls")
	rig.WantFinding(t, rig.Run(t, options), finding.Error, "value-changed") // though auto/one-call shows it too

	options.Keep = rig.Matching("calls?$")
	whole := rig.Run(t, options)
	var parts []finding.Result
	for options.Shard, options.Shards = 1, 3; options.Shard <= 3; options.Shard++ {
		parts = append(parts, rig.Run(t, options)...)
	}
	byCase := func(a, b finding.Result) int { return strings.Compare(a.Case, b.Case) }
	if diff := cmp.Diff(slices.SortedFunc(slices.Values(whole), byCase), slices.SortedFunc(slices.Values(parts), byCase)); diff != "" {
		t.Errorf("the shards do not add up to the run:\n%s", diff)
	}
}

// commanding is a front end that can spell its calls.
type commanding struct{ rig.FrontEnd }

func (commanding) RenderCommand(chat.Request) string { return "render" }

func (commanding) DerenderCommand(_ frontend.Output, lengths []int) string {
	return fmt.Sprint("derender in ", len(lengths), " chunks")
}

func TestReproductionReplaysWithoutTheModel(t *testing.T) {
	m := rig.Tiny(t)
	results := rig.Run(t, check.Options{Model: m, Only: []string{"template", "values"}, Keep: rig.Matching("two-calls|outer"), FrontEnd: commanding{rig.FrontEnd{
		Model: m, Reply: rig.ChangingStrings(strings.TrimSpace),
		Node: func(node grammar.Format) grammar.Format {
			if node.Type() == "triggered_tags" {
				return node.StopAfterFirst()
			}
			return node
		},
	}}})
	if got := rig.WantFinding(t, results, finding.Error, "value-changed (outer-whitespace)").Repro.Command; got != "derender in 0 chunks" {
		t.Errorf("the parser's finding has the command %q", got)
	}
	found := rig.WantFinding(t, results, finding.Error, "rejected (two-calls)")
	if found.Repro.Command != "render" {
		t.Errorf("the grammar's finding has the command %q", found.Repro.Command)
	}
	file, err := cases.Decode(found.Repro.CaseFile)
	if err != nil {
		t.Fatal(err)
	}
	replayed, err := replay.File(t.Context(), file, replay.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if again := rig.WantFinding(t, replayed, finding.Error, "rejected"); *again.TokenIndex != *found.TokenIndex {
		t.Errorf("the case file fails at token %d, and the check at %d", *again.TokenIndex, *found.TokenIndex)
	}
}
