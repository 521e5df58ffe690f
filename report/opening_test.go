package report_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/report"
)

// weighed returns a run in which the cases named in faults have those errors, and a few others pass.
func weighed(server *report.Server, faults map[string]finding.Finding) *report.Report {
	r := &report.Report{Command: "check", FrontEnd: "a server", Server: server}
	for _, name := range []string{
		"values auto/one-call", "values auto/two-calls", "values required/one-call", "values named/one-call",
		"engaged named/one-call", "values auto/quoted", "values auto/indented", "values auto/tool-write_file",
	} {
		check, variant, _ := strings.Cut(name, " ")
		result := finding.Result{Check: check, Model: "M", Case: "M/" + variant, Layers: []string{"parser"}}
		if f, ok := faults[name]; ok {
			f.Check, f.Case = check, result.Case
			result.Findings = []finding.Finding{f}
		}
		if variant == "auto/tool-write_file" {
			result.Tools = []string{"write_file"}
			if f, ok := faults["values auto/indented"]; ok {
				result.SharedCauses, result.Skipped = []finding.Kind{f.Kind()}, "a simpler case fails"
			}
		}
		r.Results = append(r.Results, result)
	}
	return r
}

func reaching(f finding.Finding, reach finding.Reach, text string) finding.Finding {
	f.Reach, f.Text = reach, text
	return f
}

var (
	noCall   = reaching(cause.NoCall.With("named-choice").Newf("an answer gets through"), finding.Everyday, "")
	stripped = reaching(cause.ValueChanged.With("outer-whitespace").Newf("port loses leading whitespace"), finding.Everyday, " a")
	quoted   = reaching(cause.CallLost.With("marker-in-value").Newf("a call is lost"), finding.Rare, "see </call>")
)

func wantInOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	var found bool
	for _, part := range parts {
		_, rest, found = strings.Cut(rest, part)
		if !found {
			t.Fatalf("%q is missing or too early in:\n%s", part, text)
		}
	}
}

func textOf(t *testing.T, r *report.Report, format report.Format) string {
	var out strings.Builder
	if err := r.Write(&out, format); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func saveAs(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTheReportOpensWithWhatWorksAndWeighsItsFaults(t *testing.T) {
	server := &report.Server{Name: "s", Cures: []report.Cure{{Causes: []string{"no-call"}, Advice: "Start it with --force."}}}
	r := weighed(server, map[string]finding.Finding{
		"engaged named/one-call": noCall, "values auto/indented": stripped, "values auto/quoted": quoted,
	})
	wantInOrder(t, textOf(t, r, report.Text),
		"\nworks: one call, parallel calls\n", "does not work: a named tool. ",
		"\nnot seen in this run: streaming, reasoning, required, strict\n", // required was parsed, but its grammar was not tried
		"your tools: write_file: as in auto/indented, port loses leading whitespace\n", "2 everyday faults, then 1 rare one",
		"error  value-changed", "error  no-call", "What to do: Start it with --force.",
		"\n  call-lost (marker-in-value): with the text \"see </call>\", a call is lost\n",
		"write_file  error    value-changed (outer-whitespace): ")
}

func TestFailOnEverydayPassesOnlyRareErrors(t *testing.T) {
	unknown := reaching(quoted, "", "")
	for f, want := range map[*finding.Finding]string{&quoted: "PASS", &stripped: "FAIL", &unknown: "FAIL"} {
		r := weighed(nil, map[string]finding.Finding{"values auto/quoted": *f})
		if !r.Fails() {
			t.Errorf("by default, %s passes", f.Kind())
		}
		r.FailOn = finding.Everyday
		if text := textOf(t, r, report.Text); !strings.HasPrefix(text, want) || r.Fails() != (want == "FAIL") {
			t.Errorf("want %s:\n%s", want, text)
		}
	}
}

func TestARedRunSaysWhatChangedSinceItsKnownFindings(t *testing.T) {
	var file strings.Builder
	if err := weighed(&report.Server{Name: "s", Version: "1", Flags: []string{"--a 1", "--b"}}, nil).WriteKnown(&file); err != nil {
		t.Fatal(err)
	}
	known, err := report.ReadKnown(saveAs(t, "known.json", file.String()))
	if err != nil {
		t.Fatal(err)
	}
	now := &report.Server{Name: "s", Version: "2", Flags: []string{"--a 2", "--b"}}
	r := weighed(now, map[string]finding.Finding{"values auto/quoted": quoted})
	r.Accept(known)
	wantInOrder(t, textOf(t, r, report.Text), "the version of s was 1, and is 2; flags added: --a 2; flags removed: --a 1\n")
}

func TestCompareSaysWhatAMoveGainsAndLoses(t *testing.T) {
	from := weighed(nil, map[string]finding.Finding{"values auto/indented": stripped})
	to := weighed(nil, map[string]finding.Finding{"values auto/quoted": quoted, "engaged named/one-call": noCall})
	a, b := saveAs(t, "a.json", textOf(t, from, report.JSON)), saveAs(t, "b.json", textOf(t, to, report.JSON))
	for _, format := range []report.Format{report.Text, report.Markdown, report.HTML} {
		var out strings.Builder
		if err := report.Compare(&out, format, a, b); err != nil {
			t.Fatal(err)
		}
		wantInOrder(t, out.String(), "from a to b, you gain", "no more everyday error value-changed",
			"you lose", "a named tool stops working", "new everyday error no-call", "new rare error call-lost",
			"file: error before, fine after; no more: as in auto/indented, port loses leading whitespace")
	}
}

func TestARareFaultOnAPlainCaseBreaksNoFeature(t *testing.T) {
	r := weighed(nil, nil)
	r.Results = append(r.Results, finding.Result{
		Check: "sample", Model: r.Results[0].Model, Case: r.Results[0].Model + "/auto/one-call", Findings: []finding.Finding{quoted},
	})
	wantInOrder(t, textOf(t, r, report.Text), "FAIL", "\nworks: one call")
}
