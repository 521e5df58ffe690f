package report_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/report"
)

// The files in testdata/format1 were written by the releases that their folders name. Never write them again.
const (
	first  = "testdata/format1/1ef21ee/"
	second = "testdata/format1/e3c9383/"
)

// wrongGrammar is today's form of the run in the second release's report.
func wrongGrammar() *report.Report {
	return &report.Report{Command: "check", XGrammar: "0.2.9", Results: []finding.Result{
		on("grammar", result("template", "tiny-model/auto/one-call", "rejected")),
		on("grammar", result("template", "tiny-model/required/reasoning", "rejected reasoning")),
		result("gate", "tiny-model/owner/response-format/reasoning", "rejected reasoning"),
	}}
}

func TestReportsOfFormat1Open(t *testing.T) {
	var out strings.Builder
	now := saved(t, "now.json", write(t, wrongGrammar(), report.JSON))
	if err := diffFiles(&out, report.Text, second+"report.json", now); err != nil {
		t.Errorf("%v:\n%s", err, &out)
	}
	wantText(t, out.String(), "findings: 0 new, 0 fixed, 1 changed")
	wantText(t, compared(t, report.Markdown, second+"report.json", now, first+"check-report.json"),
		"| rejected | **FAIL** | **FAIL** | not checked | The grammar forbids a token",
		"| · no trigger | **FAIL** | **FAIL** | fine |",
		"| · reasoning | **FAIL** | **FAIL** | not checked |",
		"| grammar layer | 2 cases | 2 cases | 1 case |")
	wantText(t, compared(t, report.Markdown, first+"known-report.json"), "| rejected | **FAIL** |", "rejects token 17")
}

func TestAWarningOfTheFirstReleaseGetsItsBlame(t *testing.T) {
	old := saved(t, "old.json", `{"format_version": 1, "command": "replay", "summary": {},
		"findings": [{"check": "c", "case": "M/x", "cause": "valid-refused", "severity": "warning"},
			{"check": "c", "case": "M/x", "cause": "escape-refused", "severity": "error"}],
		"results": [{"check": "c", "model": "M", "case": "M/x", "status": "failed"}]}`)
	wantText(t, compared(t, report.Markdown, old),
		"| valid-refused (engine) | warn |", "| valid-refused (escape) | **FAIL** |")
}

func TestAFindingOfFormat1OnResponsesGetsItsDelivery(t *testing.T) {
	old := saved(t, "old.json", `{"format_version": 1, "command": "check", "summary": {},
		"findings": [{"check": "c", "case": "M/responses/auto/x", "cause": "content-lost", "severity": "error"}],
		"results": [{"check": "c", "model": "M", "case": "M/responses/auto/x", "status": "failed"}]}`)
	wantText(t, compared(t, report.Markdown, old), "| content-lost (responses) | **FAIL** |")
}

func TestKnownFilesOfFormat1ExcuseTheirRuns(t *testing.T) {
	replayed := result("replay", "tiny-model/none_schema", "rejected")
	replayed.Findings[0].Message = "the grammar rejects token 17"
	for path, r := range map[string]*report.Report{
		first + "known.json":  {Command: "replay", Results: []finding.Result{replayed}},
		second + "known.json": wrongGrammar(),
	} {
		known, err := report.ReadKnown(path)
		if err != nil {
			t.Fatal(err)
		}
		var renewed strings.Builder
		if err := r.WriteKnown(&renewed, known); err != nil {
			t.Fatal(err)
		}
		stored, _ := os.ReadFile(path)
		if want := strings.Count(string(stored), `"reason"`); strings.Count(renewed.String(), `"reason"`) != want {
			t.Errorf("%s has %d entries, and becomes:\n%s", path, want, &renewed)
		}
		again := *r
		r.Accept(known)
		if r.Summary() != (report.Summary{Known: len(r.Results)}) {
			t.Errorf("%s: %s", path, r.Summary())
		}
		again.Accept(readKnown(t, renewed.String()))
		if again.Summary() != r.Summary() {
			t.Errorf("%s, written again: %s", path, again.Summary())
		}
	}
}

func TestWhatAnEntryOfFormat1Excuses(t *testing.T) {
	const (
		twoCalls = `"check": "values", "cause": "call-lost-with-two-calls", "case": "M/two"`
		pattern  = `"check": "values", "cause": "call-lost-with-two-calls"`
		named    = `"check": "values", "cause": `
	)
	at := func(name string, kinds ...string) finding.Result { return result("values", "M/"+name, kinds...) }
	type run = []finding.Result
	for _, test := range []struct {
		why, entry string
		results    run
		failing    string // the cases that still fail
	}{
		{"its own finding", twoCalls, run{at("two", "call-lost two-calls")}, ""},
		{"streamed is new", twoCalls, run{at("two", "call-lost two-calls streamed")}, ""},
		{"cut-off had its own name", twoCalls, run{at("two", "call-lost two-calls", "call-lost two-calls cut-off")}, "two"},
		{"so it excuses that", named + `"cut-loses-finished-call"`, run{at("a", "call-lost cut-off"), at("b", "call-lost")}, "b"},
		{"a warning's name", named + `"keyword-not-enforced"`, run{at("a", "keyword-dropped engine"), at("b", "keyword-dropped")}, "b"},
		{"a warning's name that an error has now", named + `"untyped-values"`, run{at("a", "untyped-values format"), at("b", "untyped-values")}, "b"},
		{"a name that stood for both", named + `"escape-refused"`, run{at("a", "valid-refused escape"), at("b", "valid-refused")}, "b"},
		{"a name that never had a trigger", named + `"request-refused"`, run{at("a", "request-refused enum"), at("b", "request-refused tools")}, "b"},
		{"no trigger is not any trigger", named + `"call-lost"`, run{at("a", "call-lost"), at("b", "call-lost two-calls")}, "b"},
		{"another trigger", twoCalls, run{at("two", "call-lost two-calls"), at("b", "call-lost marker-in-value")}, "b"},
		{"another trigger, under a pattern", pattern, run{at("two"), at("b", "call-lost marker-in-value")}, "b"},
		{"another model", twoCalls, run{at("two", "call-lost two-calls"), result("values", "N/b", "call-lost two-calls")}, "b"},
		{"a trigger of the new corpus", twoCalls, run{at("two", "call-lost two-calls"), at("b", "call-lost unheard-of")}, ""},
		{"another case and check", twoCalls, run{at("two"), result("chunking", "M/b", "call-lost two-calls")}, ""},
		{"another trigger in its case", twoCalls, run{at("two", "call-lost two-tools")}, ""},
		{"another message", twoCalls + `, "message": "old words"`, run{at("two", "call-lost two-calls")}, ""},
		{"a simpler case", twoCalls, run{sharing("M/two", "call-lost two-tools"), at("b", "call-lost two-tools")}, ""},
		{"but not the plain call", twoCalls, run{sharing("M/two", "call-lost"), at("b", "call-lost")}, "b"},
		{"its case is gone", twoCalls, run{at("b", "call-lost two-calls-in-answer")}, ""},
		{"its case is gone, and another fault is there", twoCalls, run{at("b", "call-lost three-calls")}, "b"},
		{"its case is gone, with the fault", twoCalls, run{at("b")}, ""},
		{"a false alarm", named + `"whitespace-trap"`, run{at("a")}, ""},
		{"a fix is still noticed", twoCalls, run{at("two")}, "findings[0]"},
	} {
		for _, start := range []string{`{`, `{"format_version": 1, `} {
			r := &report.Report{Command: "check", Results: test.results}
			r.Accept(readKnown(t, fmt.Sprintf(`%s"findings": [{"reason": "r", %s}]}`, start, test.entry)))
			var failing []string
			for _, result := range r.Results {
				if result.Failed() {
					failing = append(failing, result.Case[strings.LastIndexAny(result.Case, "/ ")+1:])
				}
			}
			if got := strings.Join(failing, " "); got != test.failing {
				t.Errorf("%s: %q fail, want %q", test.why, got, test.failing)
			}
		}
	}
}

func TestAFindingThatAnEntryOfFormat1FollowsIsNotedAndWrittenDown(t *testing.T) {
	known := readKnown(t, `{"findings": [
		{"check": "values", "cause": "call-lost-with-two-calls", "case": "M/gone", "reason": "my reason"}]}`)
	r := &report.Report{Command: "check", Results: []finding.Result{result("values", "M/b", "call-lost two-calls")}}
	var renewed strings.Builder
	if err := r.WriteKnown(&renewed, known); err != nil || strings.Contains(renewed.String(), "M/gone") {
		t.Errorf("got %v:\n%s", err, &renewed)
	}
	wantText(t, renewed.String(), `"case": "M/b"`, `"trigger": "two-calls"`, "my reason")
	r.Accept(known)
	wantText(t, write(t, r, report.Text), "also excuse 1 finding")
}

func TestAnEntryOfFormat1StaysExactWhereTheCasesAreTheUsers(t *testing.T) {
	r := &report.Report{Command: "replay", Results: []finding.Result{result("replay", "M/b", "rejected")}}
	r.Accept(readKnown(t, `{"findings": [{"check": "replay", "cause": "rejected", "case": "M/a", "reason": "r"}]}`))
	if got := r.Summary().String(); got != "2 failed" {
		t.Errorf("got %s, want the finding and the stale entry", got)
	}
}
