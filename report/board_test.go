package report_test

import (
	"strings"
	"testing"

	"github.com/hexops/autogold/v2"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/verdict/layer"
	"github.com/tokenzero/tokenzero/report"
)

func checkReport(t *testing.T, name string, results ...finding.Result) string {
	t.Helper()
	return saved(t, name+".json", write(t, &report.Report{Command: "check", XGrammar: "0.2.9", Results: results}, report.JSON))
}

// servers has a report for each thing that a cell can say about a lost second call.
func servers(t *testing.T) []string {
	t.Helper()
	values := func(name string, causes ...string) finding.Result {
		return on("parser", result("values", name, causes...))
	}
	return []string{
		checkReport(t, "loses-second", values("M/one"), values("M/two", "call-lost two-calls"), rejected("M/x", "a", "b")),
		checkReport(t, "sound", warned(values("M/one", "framing-kept")), values("M/two")),
		checkReport(t, "loses-all", values("M/one", "call-lost"), sharing("M/two", "call-lost")),
		checkReport(t, "renames", values("M/one"), values("M/two", "name-changed")),
		checkReport(t, "no-parser", on("parser", skipped("values", "M/one")), on("grammar", result("replay", "M/x"))),
		checkReport(t, "other-model", values("N/two")),
	}
}

func compared(t *testing.T, format report.Format, paths ...string) string {
	t.Helper()
	var out strings.Builder
	if err := report.Compare(&out, format, paths...); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestCompareSaysFineOnlyOfWhatPassed(t *testing.T) {
	for _, format := range []report.Format{report.Text, report.Markdown} {
		t.Run(string(format), func(t *testing.T) { autogold.ExpectFile(t, autogold.Raw(compared(t, format, servers(t)...))) })
	}
}

func TestAParsersFaultIsNotFineOnAServerWithoutAParser(t *testing.T) {
	lost := result("sample", "M/auto", "call-lost")
	lost.Findings[0].Layer = "parser"
	got := compared(t, report.Markdown, checkReport(t, "a", lost), checkReport(t, "b", result("sample", "M/auto")),
		checkReport(t, "c", result("sample", "M/auto"), on("parser", result("values", "M/auto"))))
	if !strings.Contains(got, "| call-lost | **FAIL** | not checked | fine |") {
		t.Error(got)
	}
}

func TestModelTextStaysTextInAComparison(t *testing.T) {
	path := saved(t, "x.json", write(t, everywhere(markup+"|\n"), report.JSON))
	for _, format := range []report.Format{report.Text, report.Markdown, report.HTML} {
		got := compared(t, format, path)
		if strings.ContainsAny(got, "\x1b\x00\r\u009b\u202e") || format != report.Text && strings.Contains(got, "<script>") {
			t.Errorf("%s holds live text: %q", format, got)
		}
	}
}

func TestAStoredReportExplainsItsOwnCauses(t *testing.T) {
	text := write(t, accept(t, of(result("values", "M/x", "call-lost")), `"cause": "call-lost"`), report.JSON)
	path := saved(t, "x.json", strings.ReplaceAll(text, "call-lost", "not-linked"))
	wantText(t, compared(t, report.Markdown, path), "| not-linked | **FAIL** | The model writes a tool call")
}

func TestCompareRefusesWhatIsNoReportOfTheSameCommand(t *testing.T) {
	good := checkReport(t, "good", result("values", "M/x"))
	for want, path := range map[string]string{
		"is not a report": saved(t, "x.json", "{}"),
		"has no result":   checkReport(t, "empty"),
		`of "replay"`:     saved(t, "x.json", write(t, &report.Report{Command: "replay", Results: []finding.Result{result("replay", "M/x")}}, report.JSON)),
	} {
		if err := report.Compare(new(strings.Builder), report.Text, good, path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestComparisonInABrowser(t *testing.T) {
	b := tab{t, startBrowser(t)}
	b.openPage(compared(t, report.HTML, servers(t)[:5]...))
	b.wantShown(".board tr:nth-child(9) :is(th, td)", "· two-calls",
		"FAIL", "fine", "FAIL", "other fault", "not checked")
	b.wantTrue(`['color', 'backgroundImage'].every(p => getComputedStyle(document.querySelector('td.fine'))[p] != getComputedStyle(document.querySelector('td.unchecked'))[p])`)
	b.wantShown(".cell")
	b.click(".board tr:nth-last-child(2) a")
	b.wantShown(".failing", "b")
	b.wantShown(".cell summary", "Grammar outline", "Request", "Command")
	b.click(".cell:target h2 a")
	b.wantShown(".cell")
	b.wantTrue(`document.querySelectorAll('script, link, [src]').length == 0 && performance.getEntriesByType('resource').length == 0`)
}

func TestCompareSaysWhereTheGrammarLeftNothingToJudge(t *testing.T) {
	failing := checkReport(t, "failing", result("values", "M/one", "call-lost"))
	for word, reason := range map[string]string{"no grammar": layer.NoGrammar, "forbidden": layer.Forbidden, "not checked": "no route"} {
		moot := skipped("values", "M/one")
		moot.Skipped = reason
		table := compared(t, report.Markdown, failing, checkReport(t, "moot", moot))
		if !strings.Contains(table, "| call-lost | **FAIL** | "+word+" |") {
			t.Errorf("no cell says %q:\n%s", word, table)
		}
	}
}

// The check chat-template passes on the template alone where a server hides its prompt.
func TestCompareDoesNotCallAHiddenPromptFine(t *testing.T) {
	const name = "M/conversation/thinking-off"
	ignoring := result("chat-template", name, "setting-ignored")
	ignoring.Findings[0].Blame = finding.Server
	showing := result("chat-template", name)
	showing.Details = []string{layer.ServersPrompt}
	table := compared(t, report.Markdown, checkReport(t, "ignores", ignoring), checkReport(t, "shows", showing),
		checkReport(t, "hides", result("chat-template", name)))
	if !strings.Contains(table, "| setting-ignored | **FAIL** | fine | not checked |") {
		t.Error(table)
	}
}

func TestAReportListsTheChecksOfAFaultInTheirOrder(t *testing.T) {
	checks := strings.Fields("a b c d e f g h i j k l")
	var results []finding.Result
	for _, check := range checks {
		results = append(results, result(check, "M/x", "call-lost"))
	}
	wantText(t, write(t, of(results...), report.JSON), `"checks": ["`+strings.Join(checks, `", "`)+`"]`)
}
