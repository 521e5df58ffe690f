package report_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/hexops/autogold/v2"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/report"
)

func diff(t *testing.T, old, now *report.Report, format report.Format) (*report.Diff, string) {
	t.Helper()
	d, err := report.ReadDiff(saved(t, "old.json", write(t, old, report.JSON)), saved(t, "new.json", write(t, now, report.JSON)))
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := d.Write(&out, format); err != nil {
		t.Fatal(err)
	}
	return d, out.String()
}

func of(results ...finding.Result) *report.Report { return &report.Report{Results: results} }

func TestDiffFormats(t *testing.T) {
	now := &report.Report{Command: "check", XGrammar: "0.3.0", Results: []finding.Result{
		result("parse", "A/auto"),
		skipped("parse", "A/named"),
		rejected("A/auto", "Hi"),
		rejected("A/required", "<think>", "Hi"),
		rejected("B/required", "</think>", "Hi"),
	}}
	for _, format := range []report.Format{report.Text, report.JSON, report.JUnit} {
		t.Run(string(format), func(t *testing.T) {
			_, got := diff(t, sample(), now, format)
			autogold.ExpectFile(t, autogold.Raw(got))
		})
	}
}

func TestDiffVerdicts(t *testing.T) {
	pass, lost := result("parse", "M/x"), result("parse", "M/x", "call-lost")
	broken := of(pass)
	broken.Err = errors.New("bad file")
	for name, test := range map[string]struct {
		old, now *report.Report
		want     string
	}{
		"the same error":       {of(lost), of(lost), "PASS  findings: 0 new, 0 fixed, 0 changed, 1 the same"},
		"fixed":                {of(lost), of(pass), "PASS  findings: 0 new, 1 fixed"},
		"a new error":          {of(pass), of(lost), "FAIL  findings: 1 new"},
		"a new warning":        {of(pass), of(warned(result("parse", "M/x", "w"))), "PASS  findings: 1 new"},
		"a warning grew":       {of(warned(result("parse", "M/x", "call-lost"))), of(lost), "FAIL  findings: 1 new, 1 fixed"},
		"known is not fixed":   {of(lost), accept(t, of(lost), `"check": "parse"`), "PASS  findings: 0 new, 0 fixed, 0 changed, 1 the same"},
		"skipped is not fixed": {of(lost, result("a", "M/y")), of(skipped("parse", "M/x"), result("a", "M/y")), "0 fixed, 0 changed, 0 the same; 1 result no longer checked"},
		"nothing in common":    {of(pass), of(result("parse", "N/x")), "INCOMPLETE"},
		"a broken run":         {of(pass), broken, "INCOMPLETE"},
	} {
		d, got := diff(t, test.old, test.now, report.Text)
		if !strings.Contains(got, test.want) || d.Worse() != strings.Contains(got, "FAIL") || (d.Incomplete() != nil) != (test.want == "INCOMPLETE") {
			t.Errorf("%s: worse %v, incomplete %v:\n%s", name, d.Worse(), d.Incomplete(), got)
		}
	}
}

func TestDiffRefusesWhatIsNoReport(t *testing.T) {
	good := write(t, sample(), report.JSON)
	for text, want := range map[string]string{
		"PASS":          "line 1, column 1",
		`{"cases": {}}`: "is not a report",
		strings.Replace(good, `"format_version": 1`, `"format_version": 2`, 1): "unknown version 2",
		strings.Replace(good, `"token_index": 1`, `"token_index": "1"`, 1):     "findings.token_index",
		strings.Replace(good, `"command": "check"`, `"command": "mutate"`, 1):  `of "mutate"`,
	} {
		if _, err := report.ReadDiff(saved(t, "old.json", good), saved(t, "new.json", text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
