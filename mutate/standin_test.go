package mutate_test

import (
	"testing"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/standin"
	"github.com/tokenzero/tokenzero/mutate"
	"github.com/tokenzero/tokenzero/replay"
)

func TestTheControlsHoldInEveryFamilyWithoutShippedCases(t *testing.T) {
	for _, f := range standin.Families() {
		if len(f.Models) > 0 {
			continue
		}
		t.Run(f.Name, func(t *testing.T) {
			file, err := standin.File(f)
			if err != nil {
				t.Fatal(err)
			}
			all, err := mutate.File(t.Context(), file, replay.Options{}, "auto", "required", "named")
			if err != nil {
				t.Fatal(err)
			}
			kills := map[string]int{}
			for _, controls := range all {
				for _, m := range controls.Mutants {
					if m.Fate == mutate.Killed {
						kills[m.Operator]++
					}
				}
			}
			for _, operator := range []string{"second-call", "no-call", "unknown-tool", "wrong-type", "missing-key", "stop-in-call"} {
				if kills[operator] == 0 {
					t.Errorf("%s killed no mutant", operator)
				}
			}
			for _, r := range results(all) {
				if r.Skipped != "" {
					t.Errorf("%s was skipped: %s", r.Case, r.Skipped)
				}
				for _, found := range r.Findings {
					if found.Severity == finding.Error {
						t.Errorf("%s: %s", r.Case, found.Message)
					}
				}
			}
		})
	}
}
