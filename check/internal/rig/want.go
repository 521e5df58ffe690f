package rig

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/check"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/check/internal/target"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/model"
)

// WantCause returns the first finding of a cause, under any circumstance, and fails the test without one.
func WantCause(t testing.TB, results []finding.Result, c *cause.Cause) finding.Finding {
	t.Helper()
	all := AllFindings(results)
	found, ok := lo.Find(all, c.Is)
	if !ok {
		t.Fatalf("no %s among %d findings:%s", c.Name, len(all), ListFindings(all))
	}
	return found
}

// Run runs checks, and fails the test if they cannot run.
func Run(t testing.TB, options check.Options) []finding.Result {
	t.Helper()
	results, err := check.Run(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	return results
}

// Matching returns a filter for the cases whose name matches a pattern.
func Matching(pattern string) func(check, caseName string) bool {
	compiled := regexp.MustCompile(pattern)
	return func(_, caseName string) bool { return compiled.MatchString(caseName) }
}

// AllFindings returns the findings of all results, in their order.
func AllFindings(results []finding.Result) (all []finding.Finding) {
	for _, r := range results {
		all = append(all, r.Findings...)
	}
	return all
}

// ListFindings returns a line for each finding, for the message of a test.
func ListFindings(findings []finding.Finding) string {
	var list strings.Builder
	for _, f := range findings {
		fields := []string{string(f.Severity), f.Check, f.Kind().String(), f.Case, f.Message}
		list.WriteString("\n\t" + strings.Join(fields, " | "))
	}
	return list.String()
}

// HasKind reports whether f has the cause and the details that want names, as in "call-lost (two-calls, streamed)".
// A label may follow a colon.
func HasKind(f finding.Finding, want string) bool {
	want, _, _ = strings.Cut(want, ":")
	words := strings.FieldsFunc(want, func(r rune) bool { return strings.ContainsRune(" (,)", r) })
	has := []string{f.Trigger, string(f.Delivery), string(f.Blame)}
	return words[0] == f.Cause &&
		!slices.ContainsFunc(words[1:], func(word string) bool { return !slices.Contains(has, word) })
}

// WantFinding returns the first finding with this severity and cause, and fails the test without one.
func WantFinding(t testing.TB, results []finding.Result, severity finding.Severity, cause string) finding.Finding {
	t.Helper()
	all := AllFindings(results)
	i := slices.IndexFunc(all, func(f finding.Finding) bool { return f.Severity == severity && HasKind(f, cause) })
	if i < 0 {
		t.Fatalf("no %s with the cause %s among %d findings:%s", severity, cause, len(all), ListFindings(all))
	}
	return all[i]
}

// WantSound fails the test if there is an error, or if a check judged no case.
func WantSound(t testing.TB, results []finding.Result) {
	t.Helper()
	judged := map[string]bool{}
	for _, r := range results {
		judged[r.Check] = judged[r.Check] || r.Skipped == ""
	}
	for check, ok := range judged {
		if !ok {
			t.Errorf("%s skipped every case", check)
		}
	}
	WantNoError(t, results)
}

// WantNoError fails the test if there is an error, or a case that was left undecided.
func WantNoError(t testing.TB, results []finding.Result) {
	t.Helper()
	for _, r := range results {
		if r.Failed() {
			t.Errorf("a sound front end has errors:%s", ListFindings(r.Findings))
		} else if r.SkipKind == finding.Undecided {
			t.Errorf("%s, %s is undecided: %s", r.Check, r.Case, r.Skipped)
		}
	}
}

// WantNoFinding fails the test if a finding has this cause, or if no case was judged.
func WantNoFinding(t *testing.T, results []finding.Result, cause string) {
	t.Helper()
	WantSound(t, results)
	for _, f := range AllFindings(results) {
		if HasKind(f, cause) {
			t.Errorf("unwanted finding:%s", ListFindings([]finding.Finding{f}))
		}
	}
}

// WantText fails the test unless text holds each of the parts.
func WantText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

// ResultOf returns the result of a check on a case, and fails the test without one.
func ResultOf(t testing.TB, results []finding.Result, check, variant string) finding.Result {
	t.Helper()
	for _, r := range results {
		if r.Check == check && r.Case == r.Model+"/"+variant {
			return r
		}
	}
	t.Fatalf("%s has no case %s", check, variant)
	return finding.Result{}
}

// Pass returns the parts of a run on our own front end, for a test of what lies below a check.
func Pass(t testing.TB, m *model.Model) *pass.Pass {
	t.Helper()
	c, err := corpus.New(m)
	if err != nil {
		t.Fatal(err)
	}
	builtin, err := target.Open(t.Context(), frontend.Builtin{Model: m}, c, target.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(builtin.Close)
	return pass.New(t.Context(), builtin, c, 0, pass.Budget{Tier: corpus.Default, Effort: 1})
}
