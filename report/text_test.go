package report_test

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/hexops/autogold/v2"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/report"
)

func on(layer string, r finding.Result, tools ...string) finding.Result {
	r.Layers, r.Tools = []string{layer}, tools
	return r
}

func withTools() *report.Report {
	return &report.Report{Command: "check", XGrammar: "0.2.9", Notes: []string{"seed 7"}, Results: []finding.Result{
		on("grammar", warned(result("schema", "M/multipleOf", "keyword-dropped engine"))),
		on("grammar", warned(result("schema", "M/tool-b", "keyword-dropped engine")), "b"),
		warned(result("schema", "M/order", "key-order-fixed engine")),
		warned(result("stop", "M/special", "markup-in-text special-token format")),
		on("parser", warned(result("values", "M/auto/float", "number-respelled"))),
		on("parser", result("values", "M/auto/const", "type-changed const")),
		on("parser", result("values", "M/auto/two-calls", "call-lost two-calls")),
		result("sample", "M/auto", "call-lost"),
		on("parser", result("values", "M/auto/tool-a"), "a", "twin_of_a"),
		on("parser", sharing("M/auto/tool-c", "type-changed const"), "c"),
		on("grammar", result("template", "M/auto/tool-d"), "d"),
		on("parser", skipped("values", "M/auto/tool-d"), "d"),
		on("stream", skipped("chunking", "M/auto/tool-a"), "a"),
	}}
}

func TestTheBriefReportShowsEachCauseOnceAndEachTool(t *testing.T) {
	autogold.ExpectFile(t, autogold.Raw(write(t, withTools(), report.Text)))
}

func TestAFaultCountsOnceAndEachTriggerKeepsItsLine(t *testing.T) {
	r := &report.Report{Command: "check", FrontEnd: "your adapter", Results: []finding.Result{
		result("values", "M/two", "call-lost two-calls"), result("sample", "M/walk", "call-lost two-calls"),
		result("chunking", "M/two", "call-lost two-calls cut-off"),
	}}
	for i := range 20 {
		r.Results = append(r.Results, result("values", fmt.Sprint("M/", i), fmt.Sprint("call-lost t", i)))
	}
	got := write(t, r, report.Text)
	wantText(t, got, "FAIL  M; asked your adapter; checked: no tool call\n", "call-lost (22 cases)", "; 1 error;",
		"\n  [two-calls] values, two: ", "\n  [two-calls, cut-off] chunking, two: ", "\n  [t19] values, 19: ")
	if strings.Count(got, "What to do") != 1 || strings.Count(got, "\n  [") != 22 {
		t.Errorf("want one remedy, and a line for each of 22 ways:\n%s", got)
	}
	r.Results = append(r.Results, result("responses-stream", "M/x", "event-order", "event-order"))
	if got := write(t, r, report.Text); strings.Count(got, "responses-stream, x: ") != 2 {
		t.Errorf("want a line for each finding that has no trigger:\n%s", got)
	}
	r.Verbose = true
	wantText(t, write(t, r, report.Text), "[two-calls] sample, M/walk: ", "; 2 errors;")
}

func TestAnUndecidedCaseIsNamed(t *testing.T) {
	r := &report.Report{Command: "check", Results: []finding.Result{result("a", "M/x"), undecided("b", "M/y")}}
	wantText(t, write(t, r, report.Text), "INCOMPLETE  M;", "1 case could not be decided: b M/y")
	wantText(t, write(t, r, report.JSON), `"skip_kind": "undecided"`, "could not be decided: b M/y")
	r.Results[1].SkipKind = finding.Unsupported
	wantText(t, write(t, r, report.Text), "PASS  M; no server was asked")
}

func TestJSONExplainsCausesCoverageAndTools(t *testing.T) {
	var doc struct {
		Coverage map[string]int
		Causes   []struct{ Cause, Impact, Summary, Remedy string }
		Tools    []struct{ Name, Status string }
	}
	if err := json.Unmarshal([]byte(write(t, withTools(), report.JSON)), &doc); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(map[string]int{"prompt": 0, "grammar": 3, "parser": 4, "stream": 0}, doc.Coverage); diff != "" {
		t.Error(diff)
	}
	if c := doc.Causes[0]; c.Cause != "call-lost" || c.Impact != "lost" || c.Summary == "" || c.Remedy == "" {
		t.Errorf("the worst cause is %+v", c)
	}
	if got, want := fmt.Sprint(doc.Tools), "[{b warning} {a fine} {twin_of_a fine} {c error} {d skipped}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestARunThatJudgedNoCallOrLacksARequiredLayerIsIncomplete(t *testing.T) {
	answer, call, lostCall := result("values", "M/answer"), on("grammar", result("template", "M/call")), on("parser", skipped("values", "M/call"))
	for _, test := range []struct {
		results []finding.Result
		require []string
		want    string
	}{
		{[]finding.Result{answer, lostCall}, nil, "no tool call was checked (parser: no parser). To check one"},
		{[]finding.Result{answer, lostCall, call}, nil, "<nil>"},
		{[]finding.Result{answer, lostCall, call}, []string{"grammar"}, "<nil>"},
		{[]finding.Result{answer, lostCall, call}, []string{"grammar", "parser"}, "a required layer was not checked on a tool call (parser: no parser)"},
		{[]finding.Result{call}, []string{"parsers"}, `"parsers" is required, and is no layer`},
		{[]finding.Result{answer}, nil, "<nil>"}, // the user selected no call
		{[]finding.Result{answer}, []string{"stream"}, "(stream: this run includes no case for it"},
	} {
		r := &report.Report{Command: "check", Results: test.results, Require: test.require}
		if got := fmt.Sprint(r.Incomplete()); !strings.Contains(got, test.want) {
			t.Errorf("got %s, want %s", got, test.want)
		}
		if said := strings.Contains(write(t, r, report.JSON), `"verdict": "incomplete"`); said != (test.want != "<nil>") {
			t.Errorf("%s: the verdict is incomplete: %v", test.want, said)
		}
	}
}

func TestJUnitHasTimesAndDistinctNames(t *testing.T) {
	r := &report.Report{Results: []finding.Result{result("a", "M/x"), result("a", "M/x")}, Times: []time.Duration{time.Second, time.Second / 4}}
	var suites struct {
		Time  float64 `xml:"time,attr"`
		Cases []struct {
			Name string  `xml:"name,attr"`
			Time float64 `xml:"time,attr"`
		} `xml:"testsuite>testcase"`
	}
	err := xml.Unmarshal([]byte(write(t, r, report.JUnit)), &suites)
	if got := fmt.Sprint(suites); err != nil || got != "{1.25 [{M/x 1} {M/x #2 0.25}]}" {
		t.Errorf("got %s, %v", got, err)
	}
}
