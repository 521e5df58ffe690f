package mutate_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hexops/autogold/v2"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/mutate"
	"github.com/tokenzero/tokenzero/replay"
)

const shippedDir = "../cases/shipped"

type mutated struct {
	*cases.File
	controls []mutate.Controls
}

// The files are read from their folder: the built-in ones are stale while make update runs.
var runShipped = sync.OnceValues(func() (all []mutated, err error) {
	files, err := cases.ReadAll(shippedDir)
	for _, f := range files {
		controls, err := mutate.File(context.Background(), f, replay.Options{})
		if err != nil {
			return nil, err
		}
		all = append(all, mutated{f, controls})
	}
	return all, err
})

func shippedRuns(t *testing.T) []mutated {
	t.Helper()
	all, err := runShipped()
	if err != nil {
		t.Fatal(err)
	}
	return all
}

// TestSnapshots locks, beside each case file, where each of its controls fails.
func TestSnapshots(t *testing.T) {
	for _, f := range shippedRuns(t) {
		t.Run(f.Model(), func(t *testing.T) {
			autogold.ExpectFile(t, autogold.Raw(review(f.controls)), autogold.Dir(shippedDir), autogold.Name(f.Model()+".controls"))
		})
	}
}

func review(all []mutate.Controls) string {
	var out strings.Builder
	out.WriteString("The token at which each mutant is refused. 7x3: three at token 7; 7-9: one at each; =: equivalent; !: survived.\n")
	for _, controls := range all {
		fmt.Fprintf(&out, "\n== %s\n", controls.Variant)
		for _, operator := range mutate.Operators() {
			mutants := slices.DeleteFunc(slices.Clone(controls.Mutants), func(m mutate.Mutant) bool { return m.Operator != operator })
			if len(mutants) > 0 {
				fmt.Fprintf(&out, "%-20s  %s\n", operator, places(mutants))
			}
		}
	}
	return out.String()
}

func places(mutants []mutate.Mutant) string {
	var words []string
	for i := 0; i < len(mutants); {
		m := mutants[i]
		run := func(step int) (n int) {
			for i+n < len(mutants) && mutants[i+n].Fate == m.Fate && (m.Fate != mutate.Killed || mutants[i+n].Verdict.Index == m.Verdict.Index+n*step) {
				n++
			}
			return n
		}
		word, n := map[mutate.Fate]string{mutate.Killed: fmt.Sprint(m.Verdict.Index), mutate.Equivalent: "=", mutate.Survived: "!"}[m.Fate], 1
		switch {
		case len(mutants) <= 2 && m.Fate == mutate.Killed:
			word = fmt.Sprintf("%s %s %q", m.Verdict.Outcome, word, m.Token)
		case run(0) > 1:
			n = run(0)
			word += fmt.Sprint("x", n)
		case run(1) > 2:
			n = run(1)
			word += fmt.Sprint("-", m.Verdict.Index+n-1)
		}
		words = append(words, word)
		i += n
	}
	return strings.Join(words, " ")
}

func TestEverySurvivorIsAListedLimit(t *testing.T) {
	causes := map[string]bool{}
	for _, f := range shippedRuns(t) {
		for _, r := range results(f.controls) {
			if r.Skipped != "" {
				t.Errorf("%s was skipped: %s", r.Case, r.Skipped)
			}
			for _, found := range r.Findings {
				causes[f.Family+" "+found.Cause] = true
				if found.Severity != finding.Warning || !strings.Contains(found.Message, "A listed limit: ") {
					t.Errorf("%s: %s", r.Case, found.Message)
				}
			}
		}
	}
	autogold.Expect(map[string]bool{"hy_v3 untyped-values": true, "kimi_k3 too-many-calls": true}).Equal(t, causes)
}

func TestEveryOperatorKillsInEveryFamily(t *testing.T) {
	total := 0
	for _, f := range shippedRuns(t) {
		kills := map[string]int{}
		for _, controls := range f.controls {
			for _, m := range controls.Mutants {
				if m.Fate == mutate.Killed {
					kills[m.Operator]++
					total++
				}
			}
		}
		known, err := family.Lookup(f.Family)
		if err != nil {
			t.Fatal(err)
		}
		for _, operator := range mutate.Operators() {
			applies := true
			switch operator {
			case "relabelled-coverage":
				applies = f.Family == "kimi_k3" // no other has a final_output_only form
			case "no-reasoning-wrapper":
				// Where a turn is a series of messages, reasoning is one of them and no wrapper.
				applies = !known.Limits.NeverThinks && f.Family != "gpt_oss" && f.Family != "muse_glimmer"
			}
			if applies != (kills[operator] > 0) {
				t.Errorf("%s: %s killed %d mutants", f.Model(), operator, kills[operator])
			}
		}
	}
	if total < 2000 {
		t.Errorf("only %d kills in all", total)
	}
}

func results(all []mutate.Controls) (list []finding.Result) {
	for _, controls := range all {
		list = append(list, controls.Results...)
	}
	return list
}
