package check

import (
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
)

func TestPromptDifferences(t *testing.T) {
	m := tiny(t)
	encode := func(text string) []int {
		ids, err := m.Encode(text)
		if err != nil {
			t.Error(err)
		}
		return ids
	}
	replacing := func(old, replacement string) func([]int) []int {
		return func(ids []int) []int { return encode(strings.ReplaceAll(m.Vocab().Decode(ids), old, replacement)) }
	}
	inBytes := func(i int) func([]int) []int {
		return func(ids []int) []int {
			bytes, _ := m.Vocab().SpellBytes(m.Vocab().Decode(ids[i : i+4]))
			return slices.Concat(ids[:i], bytes, ids[i+4:])
		}
	}
	wantSound(t, faulty{model: m, cases: "one-call|answer$|system"}.run(t, "prompt"))
	for _, test := range []struct {
		severity finding.Severity
		cause    string
		change   func([]int) []int
	}{
		{finding.Error, "prompt-loses-text (system-message)", replacing("Be brief.", "")},
		{finding.Error, "prompt-ends-otherwise", replacing("<think>\n\n</think>\n\n", "")},
		{finding.Error, "prompt-markers-differ", func(ids []int) []int { return slices.Concat(ids[:1], ids) }},
		{finding.Error, "prompt-markers-differ", inBytes(0)},
		{finding.Warning, "prompt-differs", inBytes(1)},
		{finding.Warning, "prompt-differs", replacing(`": "`, `":"`)},
	} {
		t.Run(test.cause, func(t *testing.T) {
			results := faulty{model: m, cases: "one-call|answer$|system", rendered: func(_ chat.Request, r *frontend.Rendered) error {
				r.PromptIDs = test.change(r.PromptIDs)
				return nil
			}}.run(t, "prompt", "template", "values")
			wantFinding(t, results, test.severity, test.cause)
			for _, f := range allFindings(results) {
				if f.Check != "prompt" && f.Cause != "calls-not-checked" {
					t.Errorf("the prompt's fault is blamed on another part:%s", listFindings(outcome.One(f)))
				}
			}
		})
	}
}
