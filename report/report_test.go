package report_test

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hexops/autogold/v2"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/report"
)

// result is a result with a finding of each kind: a cause, and any of a trigger, a delivery and a blame.
func result(check, name string, kinds ...string) finding.Result {
	model, _, _ := strings.Cut(name, "/")
	r := finding.Result{Check: check, Model: model, Case: name}
	for _, kind := range kinds {
		words := strings.Fields(kind)
		f := finding.Finding{Check: check, Case: name, Cause: words[0], Message: "it is " + kind}
		f.Severity, f.Blame = finding.Error, finding.Server
		for _, word := range words[1:] {
			switch word {
			case "streamed", "cut-off":
				f.Delivery = finding.Delivery(word)
			case "engine", "format":
				f.Severity, f.Blame = finding.Warning, finding.Blame(word)
			default:
				f.Trigger = word
			}
		}
		r.Findings = append(r.Findings, f)
	}
	return r
}

// sharing is a result of the values check whose fault a simpler case reports.
func sharing(name, kind string) finding.Result {
	r := skipped("values", name)
	r.SkipKind, r.SharedCauses = finding.Covered, []finding.Kind{result("", "", kind).Findings[0].Kind()}
	return r
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("want %q in:\n%s", part, got)
		}
	}
}

func skipped(check, name string) finding.Result {
	r := result(check, name)
	r.Skipped = "no parser"
	return r
}

func undecided(check, name string) finding.Result {
	r := skipped(check, name)
	r.SkipKind = finding.Undecided
	return r
}

func warned(r finding.Result) finding.Result {
	r.Findings[0].Severity = finding.Warning
	return r
}

// rejected is a result that fails at the last of its tokens.
func rejected(name string, tokens ...string) finding.Result {
	r := result("replay", name, "token-rejected")
	f := r.Findings[0].At(len(tokens)-1, 100+len(tokens)-1)
	f.Expected, f.Actual = `"<tool_call>"`, `"`+tokens[len(tokens)-1]+`"`
	f.Repro = &finding.Repro{
		Request: chat.MustParse(`{"messages": []}`), Outline: "sequence\n  any_text", Seed: new(uint64(7)),
		Command: "curl -sS 'http://127.0.0.1:8000'", CaseFile: []byte(`{"cases": {}}`),
	}
	for i, text := range tokens {
		f.Repro.Tokens = append(f.Repro.Tokens, finding.Token{ID: 100 + i, Text: text})
	}
	r.Findings[0] = f
	return r
}

func sample() *report.Report {
	return &report.Report{Command: "check", Verbose: true, XGrammar: "0.2.9", Notes: []string{"seed 7"}, Results: []finding.Result{
		warned(result("parse", "A/auto", "number-respelled")),
		result("parse", "A/named", "call-lost"),
		result("replay", "A/auto"),
		rejected("A/required", "<think>", "</think>", "\n\n", "Hi"),
		rejected("B/required", "</think>", "Hi"),
		skipped("parse", "B/auto"),
	}}
}

func write(t *testing.T, r *report.Report, format report.Format) string {
	t.Helper()
	var out strings.Builder
	if err := r.Write(&out, format); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func saved(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFormats(t *testing.T) {
	for _, format := range []report.Format{report.Text, report.JSON, report.JUnit} {
		t.Run(string(format), func(t *testing.T) { autogold.ExpectFile(t, autogold.Raw(write(t, sample(), format))) })
	}
	if err := sample().Write(os.Stdout, "pdf"); err == nil {
		t.Error("an unknown format was written")
	}
}

func TestCausesComeWorstFirstWithTheSmallestReproduction(t *testing.T) {
	var got []string
	for _, c := range sample().Causes() {
		got = append(got, c[0].Cause+" in "+c[0].Case)
	}
	if want := "call-lost in A/named, token-rejected in B/required, number-respelled in A/auto"; strings.Join(got, ", ") != want {
		t.Errorf("got %q", got)
	}
}

func TestSummaryCountsCases(t *testing.T) {
	for want, results := range map[string][]finding.Result{
		"1 passed":           {result("a", "M/x"), skipped("b", "M/x"), warned(result("c", "M/x", "w"))},
		"1 failed":           {result("a", "M/x"), result("b", "M/x", "e", "f")},
		"1 skipped":          {skipped("a", "M/x"), skipped("b", "M/x")},
		"1 passed, 1 failed": {result("a", "M/x"), result("a", "M/x", "e")}, // the same name in two files
	} {
		if got := (&report.Report{Results: results}).Summary().String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestARunThatCheckedNothingIsNoPass(t *testing.T) {
	for name, r := range map[string]*report.Report{
		"empty":     {},
		"skipped":   {Results: []finding.Result{skipped("a", "M/x")}},
		"undecided": {Results: []finding.Result{result("a", "M/x"), undecided("a", "M/y")}},
		"broken":    {Results: []finding.Result{result("a", "M/x")}, Err: errors.New("bad file")},
	} {
		for format, want := range map[report.Format]string{
			report.Text: "INCOMPLETE", report.JSON: `"verdict": "incomplete"`, report.JUnit: `errors="1"`, report.HTML: "badge incomplete",
		} {
			if got := write(t, r, format); r.Incomplete() == nil || !strings.Contains(got, want) {
				t.Errorf("%s, as %s, lacks %s:\n%s", name, format, want, got)
			}
		}
	}
}

const markup = `</pre></span>"'><img src=x onerror=alert(1)><script>alert(1)</script>]]>&amp;` + "\x1b[2J\x00\r\u009b\u202e\xff"

// everywhere returns a report with text in every place that a model, a server or a file can fill.
func everywhere(text string) *report.Report {
	r := rejected(text+"/"+text, text)
	f := &r.Findings[0]
	r.Notes, f.Cause, f.Message, f.Expected, f.Actual = []string{text}, text, text, text+"a", text+"b"
	f.Trigger, f.Delivery, f.Blame, f.Witness = text, finding.Delivery(text), finding.Blame(text), text
	f.Repro.Outline, f.Repro.Command, f.Repro.Request = text, text, chat.String(text)
	s := skipped(text, "M/x")
	s.SkipKind = finding.Undecided
	s.Skipped, s.Layers, s.Tools = text, []string{"parser"}, []string{text}
	return &report.Report{FrontEnd: text, Results: []finding.Result{r, s}, Notes: []string{text}, Err: errors.New(text), Operators: []report.Operator{{Name: text}}}
}

func TestModelTextCannotSteerATerminal(t *testing.T) {
	for _, format := range []report.Format{report.Text, report.JSON, report.JUnit, report.HTML} {
		if got := write(t, everywhere(markup), format); strings.ContainsAny(got, "\x1b\x00\r\u009b\u202e") || strings.Contains(got, "\xff") {
			t.Errorf("%s holds a control character: %q", format, got)
		}
	}
	for _, command := range []string{"replay", "check"} {
		r := everywhere("a\nPASS\x1b")
		r.Command = command
		if got := write(t, r, report.Text); strings.Contains(got, "\nPASS") || strings.Contains(got, "\x1b") {
			t.Errorf("model text forged a line:\n%s", got)
		}
	}
}

func TestModelTextStaysTextInXMLAndJSON(t *testing.T) {
	var suites struct {
		Failures []string `xml:"testsuite>testcase>failure"`
	}
	if err := xml.Unmarshal([]byte(write(t, everywhere(markup), report.JUnit)), &suites); err != nil ||
		len(suites.Failures) != 1 || !strings.Contains(suites.Failures[0], `<script>alert(1)</script>]]>&amp;\x1b[2J`) {
		t.Errorf("got %q, %v", suites.Failures, err)
	}
	var doc struct{ Findings []finding.Finding }
	if err := json.Unmarshal([]byte(write(t, everywhere(markup), report.JSON)), &doc); err != nil ||
		doc.Findings[0].Message != strings.ToValidUTF8(markup, "\ufffd") {
		t.Errorf("got %+v, %v", doc, err)
	}
}

func TestLongValuesShowWhereTheyDiffer(t *testing.T) {
	r := result("parse", "M/x", "value-changed")
	same := strings.Repeat("é", 100_000)
	r.Findings[0].Expected, r.Findings[0].Actual = same+"left"+same, same+"right"+same
	got := write(t, &report.Report{Results: []finding.Result{r}}, report.Text)
	if len(got) > 2000 || !strings.Contains(got, "éleft") || !strings.Contains(got, "éright") {
		t.Errorf("got %d bytes:\n%.2000s", len(got), got)
	}
}
