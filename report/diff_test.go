package report_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/hexops/autogold/v2"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/report"
)

func diff(t *testing.T, old, now *report.Report, format report.Format) (string, error) {
	t.Helper()
	var out strings.Builder
	oldPath, newPath := saved(t, "old.json", write(t, old, report.JSON)), saved(t, "new.json", write(t, now, report.JSON))
	err := diffFiles(&out, format, oldPath, newPath)
	return out.String(), err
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
			got, _ := diff(t, sample(), now, format)
			autogold.ExpectFile(t, autogold.Raw(got))
		})
	}
}

func TestDiffVerdicts(t *testing.T) {
	pass, lost := result("parse", "M/x"), result("parse", "M/x", "call-lost")
	two := func(name string) finding.Result { return result("parse", name, "call-lost two-calls") }
	broken := of(pass)
	broken.Err = errors.New("bad file")
	for name, test := range map[string]struct {
		old, now *report.Report
		want     string
	}{
		"the same error":            {of(lost), of(lost), "PASS  findings: 0 new, 0 fixed, 0 changed, 1 the same"},
		"fixed":                     {of(lost), of(pass), "PASS  findings: 0 new, 1 fixed"},
		"a new error":               {of(pass), of(lost), "FAIL  findings: 1 new"},
		"a new warning":             {of(pass), of(warned(result("parse", "M/x", "w"))), "PASS  findings: 1 new"},
		"a warning grew":            {of(warned(result("parse", "M/x", "call-lost"))), of(lost), "FAIL  findings: 1 new, 1 fixed"},
		"known is not fixed":        {of(lost), accept(t, of(lost), `"check": "parse"`), "PASS  findings: 0 new, 0 fixed, 0 changed, 1 the same"},
		"skipped is not fixed":      {of(lost, result("a", "M/y")), of(skipped("parse", "M/x"), result("a", "M/y")), "0 fixed, 0 changed, 0 the same; 1 result no longer checked"},
		"one fault, two checks":     {of(pass), of(lost, result("a", "M/y", "call-lost two-calls")), "FAIL  findings: 1 new, 0 fixed"},
		"a fault in a further case": {of(lost), of(lost, result("parse", "M/y", "call-lost")), "FAIL  findings: 1 new, 0 fixed, 0 changed, 0 the same"},
		"a further trigger":         {of(two("M/x")), of(two("M/x"), result("parse", "M/y", "call-lost enum")), "FAIL  findings: 1 new"},
		"a trigger in another case": {of(two("M/x")), of(pass, two("M/y")), "PASS  findings: 0 new, 0 fixed, 1 changed"},
		"fixed in part":             {of(lost, two("M/y")), of(pass, two("M/y")), "PASS  findings: 0 new, 0 fixed, 1 changed"},
		"nothing in common":         {of(pass), of(result("parse", "N/x")), "INCOMPLETE"},
		"a broken run":              {of(pass), broken, "INCOMPLETE"},
	} {
		got, err := diff(t, test.old, test.now, report.Text)
		worse, incomplete := errors.Is(err, report.ErrWorse), test.want == "INCOMPLETE"
		if !strings.Contains(got, test.want) || worse != strings.HasPrefix(test.want, "FAIL") || (err != nil && !worse) != incomplete {
			t.Errorf("%s: %v:\n%s", name, err, got)
		}
	}
}

func TestDiffRefusesWhatIsNoReport(t *testing.T) {
	good := write(t, sample(), report.JSON)
	for text, want := range map[string]string{
		"PASS":          "line 1, column 1",
		`{"cases": {}}`: "is not a report",
		strings.Replace(good, `"format_version": 2`, `"format_version": 3`, 1): "unknown version 3",
		strings.Replace(good, `"token_index": 1`, `"token_index": "1"`, 1):     "findings.token_index",
		strings.Replace(good, `"command": "check"`, `"command": "mutate"`, 1):  `of "mutate"`,
	} {
		if err := diffFiles(new(strings.Builder), report.Text, saved(t, "old.json", good), saved(t, "new.json", text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func diffFiles(w io.Writer, format report.Format, oldPath, newPath string) error {
	files, err := report.ReadFiles(oldPath, newPath)
	if err != nil {
		return err
	}
	return report.Diff(w, format, files[0], files[1])
}
