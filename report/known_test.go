package report_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/report"
)

func readKnown(t *testing.T, text string) *report.Known {
	t.Helper()
	known, err := report.ReadKnown(saved(t, "known.json", text))
	if err != nil {
		t.Fatal(err)
	}
	return known
}

func entries(t *testing.T, fields string) *report.Known {
	t.Helper()
	return readKnown(t, `{"format_version": 2, "findings": [{"reason": "reported upstream", `+fields+`}]}`)
}

func accept(t *testing.T, r *report.Report, fields string) *report.Report {
	t.Helper()
	r.Accept(entries(t, fields))
	return r
}

func TestKnownFindings(t *testing.T) {
	const (
		accepted = "1 passed, 1 known, 1 skipped"
		stale    = "1 passed, 2 failed, 1 skipped" // the entry fails too
		unjudged = "1 passed, 1 failed, 1 skipped"
	)
	for _, test := range []struct {
		fields, want string
		partial      bool
		err          error
	}{
		{fields: `"check": "parse"`, want: accepted},
		{fields: `"check": "parse", "cause": "call-lost", "case": "M/auto*", "message": "is call"`, want: accepted},
		{fields: `"check": "parse", "cause": "call-added"`, want: stale},
		{fields: `"cause": "call-lost", "trigger": "two-calls", "delivery": "streamed", "blame": "server"`, want: accepted},
		{fields: `"cause": "call-lost", "trigger": "enum"`, want: stale},
		{fields: `"cause": "call-lost", "delivery": "cut-off"`, want: stale},
		{fields: `"cause": "call-lost", "blame": "engine"`, want: stale},
		{fields: `"check": "parse", "message": "other words"`, want: stale},
		{fields: `"check": "parse", "case": "M/named"`, want: stale},
		{fields: `"check": "parse", "case": "M/gone"`, want: stale},
		{fields: `"check": "parse", "case": "M/auto.two"`, want: stale},
		{fields: `"check": "parse", "case": "M/none"`, want: unjudged},
		{fields: `"check": "parse", "case": "Other/*"`, want: unjudged},
		{fields: `"check": "replay"`, want: unjudged},
		{fields: `"check": "parse", "timing": true`, want: unjudged},
		{fields: `"check": "parse", "cause": "call-added"`, partial: true, want: unjudged},
		{fields: `"check": "parse", "case": "M/named"`, partial: true, want: stale},
		{fields: `"check": "parse", "cause": "call-added"`, err: errors.New("bad file"), want: unjudged},
	} {
		r := accept(t, &report.Report{Partial: test.partial, Err: test.err, Results: []finding.Result{
			result("parse", "M/auto/two", "call-lost two-calls streamed"), result("parse", "M/named"), skipped("parse", "M/none"),
		}}, test.fields)
		if got := r.Summary().String(); got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestAKnownFindingIsShownAndExcusesNothingElse(t *testing.T) {
	const entry = `"check": "parse", "cause": "call-lost"`
	r := accept(t, &report.Report{Results: []finding.Result{result("parse", "M/x", "call-lost")}}, entry)
	for _, format := range []report.Format{report.Text, report.JSON, report.JUnit, report.HTML} {
		if got := write(t, r, format); !strings.Contains(got, "reported upstream") {
			t.Errorf("%s lacks the reason:\n%s", format, got)
		}
	}
	if r := accept(t, &report.Report{Results: []finding.Result{result("parse", "M/x", "call-lost", "name-changed")}}, entry); r.Summary().Failed != 1 {
		t.Errorf("another finding of the case was excused: %s", r.Summary())
	}
	if r := accept(t, &report.Report{Results: []finding.Result{result("parse", "M/x", "call-lost")}, Err: errors.New("bad file")}, entry); r.Incomplete() == nil {
		t.Error("a setup failure was excused")
	}
}

func TestNoEntryIsStaleInAnIncompleteRun(t *testing.T) {
	r := accept(t, of(result("parse", "M/x"), undecided("parse", "M/y")), `"check": "parse", "cause": "call-lost"`)
	if got := r.Summary().String(); got != "1 passed, 1 skipped" {
		t.Errorf("got %s", got)
	}
}

func TestBadKnownFindingsFiles(t *testing.T) {
	for text, want := range map[string]string{
		`{`:                                     "line 1, column 2",
		`[]`:                                    `want {"findings"`,
		`{"format_version": 3, "findings": []}`: "unknown version 3",
		`{"findings": [{"reason": "r"}]}`:       "findings[0]: check and cause are both missing",
		`{"findings": [], "results": []}`:       "is no known-findings file",
		`{"findings": [{"cause": "c", "reason": "r", "blame": "me"}]}`:      "blame: want one of",
		`{"findings": [{"cause": "c", "reason": "r", "delivery": "post"}]}`: "delivery: want one of",
		`{"findings": [{"check": "c", "reason": " "}]}`:                     "reason: is missing",
		`{"findings": [{"check": "c", "reason": "r", "cuase": "x"}]}`:       `unknown key "cuase"`,
		`{"findings": [{"check": "c", "reason": "r", "case": 1}]}`:          "case: want string",
		`{"findings": [{"check": "c", "reason": "r", "timing": 1}]}`:        "timing: want boolean",
	} {
		if _, err := report.ReadKnown(saved(t, "known.json", text)); err == nil || !strings.Contains(err.Error(), "known.json: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestWrittenKnownFindingsAcceptTheRunAndNothingElse(t *testing.T) {
	run := func(more ...finding.Result) *report.Report {
		return &report.Report{Results: append(more,
			result("parse", "M/x", "call-lost", "call-lost"), result("parse", "M/y", "name-changed"), warned(result("parse", "M/z", "framing-kept")))}
	}
	// Of the earlier entries one matches, one is about a check that did not run, and one is stale.
	earlier := entries(t, `"check": "parse", "case": "M/y"}, {"reason": "elsewhere", "check": "replay"}, {"reason": "fixed", "check": "parse", "cause": "call-added"`)
	var file strings.Builder
	if err := run().WriteKnown(&file, earlier, nil, earlier); err != nil {
		t.Fatal(err)
	}
	if got := file.String(); strings.Count(got, `"reason"`) != 3 || !strings.Contains(got, "reported upstream") || !strings.Contains(got, "elsewhere") {
		t.Errorf("got %s", got)
	}
	known, err := report.ReadKnown(saved(t, "known.json", file.String()))
	if err != nil {
		t.Fatal(err)
	}
	for want, r := range map[string]*report.Report{"1 passed, 2 known": run(), "1 passed, 1 failed, 2 known": run(result("parse", "M/new", "call-lost"))} {
		r.Accept(known)
		if r.Summary().String() != want {
			t.Errorf("got %s, want %s", r.Summary(), want)
		}
	}
}
