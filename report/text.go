package report

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/verdict/layer"
)

// These keep one cause within a screen. The JSON and HTML reports have the rest.
const (
	maxOtherCases   = 3
	maxValueBytes   = 300
	maxMessageBytes = 1500
	maxCommandBytes = 1500
	maxSkipReasons  = 12
)

func (r *Report) writeText(w io.Writer) error {
	p := newPage(w)
	outcomes := r.outcomes()
	causes := causesOf(outcomes)
	notes := p.table(outcomes, r.unit())
	p.operators(r.Operators)
	p.gap()
	p.coverage(r.coverage())
	for _, c := range causes {
		p.gap()
		p.cause(c, r.unit())
	}
	p.tools(r.toolRows(outcomes))
	p.gap()
	p.known(outcomes)
	p.skips(outcomes, r.unit())
	p.gap()
	for _, note := range append(notes, r.Notes...) {
		p.printf("note: %s", note)
	}
	p.printf("%s  %s", p.label(verdictWord(r.verdict()), 0), r.headline(causes))
	_, err := io.WriteString(w, p.String())
	return err
}

func verdictWord(verdict string) string {
	return map[string]string{"passed": "PASS", "failed": "FAIL", "incomplete": "INCOMPLETE"}[verdict]
}

// headline is the run in one line, such as "36 cases: 34 passed, 2 failed; 1 error; XGrammar 0.2.9".
func (r *Report) headline(causes []Cause) string {
	s := r.Summary()
	parts := []string{count(s.Passed+s.Failed+s.Known+s.Skipped+s.Equivalent, r.unit())}
	if s != (Summary{}) {
		parts[0] += ": " + s.String()
	}
	for _, g := range groupBy(causes, func(c Cause) string { return string(c[0].Severity) }) {
		parts = append(parts, count(len(g.items), g.key))
	}
	if n := len(errorLines(r.Err)); n > 0 && r.Command == checkCommand {
		parts = append(parts, "the run ended early")
	} else if n > 0 {
		parts = append(parts, count(n, "input")+" could not run")
	}
	parts = append(parts, "XGrammar "+cmp.Or(r.XGrammar, "version unknown"))
	if missing := r.coverage().Missing().Names(); len(missing) > 0 {
		parts = append(parts, "not checked: "+strings.Join(missing, ", "))
	}
	return strings.Join(parts, "; ")
}

func (p *page) coverage(c layer.Coverage) {
	for _, line := range c.Lines() {
		p.printf("%s", line)
	}
}

// table prints a row for each model, or for each check of a lone model. It returns the notes that all rows share.
func (p *page) table(outcomes []outcome, unit string) (shared []string) {
	outcomes = slices.DeleteFunc(slices.Clone(outcomes), func(o outcome) bool { return o.Check == knownCheck })
	rows := groupBy(outcomes, byModel)
	notes := make([][]string, len(rows))
	for i, row := range rows {
		notes[i] = notesOf(row.items, unit)
	}
	if len(rows) > 0 {
		shared = slices.DeleteFunc(slices.Clone(notes[0]), func(note string) bool {
			return slices.ContainsFunc(notes, func(own []string) bool { return !slices.Contains(own, note) })
		})
	}
	if checks := groupBy(outcomes, byCheck); len(rows) == 1 && len(checks) > 1 {
		p.printf("%s", rows[0].key)
		rows, notes = checks, make([][]string, len(checks))
	}
	nameWidth, countWidth := 0, 0
	for _, row := range rows {
		nameWidth = max(nameWidth, utf8.RuneCountInString(row.key))
		countWidth = max(countWidth, len(summarize(row.items).String()))
	}
	for i, row := range rows {
		own := slices.DeleteFunc(notes[i], func(note string) bool { return slices.Contains(shared, note) })
		p.printf("%s  %-*s  %-*s  %s", p.label(rowWord(row.items), 5), nameWidth, row.key,
			countWidth, summarize(row.items).String(), strings.Join(own, "; "))
	}
	return shared
}

func rowWord(outcomes []outcome) string {
	switch s := summarize(outcomes); {
	case s.Failed > 0:
		return "FAIL"
	case s.Known > 0:
		return "known"
	case slices.ContainsFunc(outcomes, func(o outcome) bool { return len(o.Findings) > 0 }):
		return "warn"
	case s.Passed == 0:
		return "skip"
	}
	return "ok"
}

func (p *page) operators(operators []Operator) {
	if len(operators) == 0 {
		return
	}
	width := len("operator")
	for _, o := range operators {
		width = max(width, len(o.Name))
	}
	p.gap()
	p.printf("%-*s  killed  survived  equivalent", width, "operator")
	for _, o := range operators {
		p.printf("%-*s  %6d  %8d  %10d", width, o.Name, o.Killed, o.Survived, o.Equivalent)
	}
}

func (p *page) known(outcomes []outcome) {
	for _, g := range groupBy(acceptedOf(outcomes), func(a acceptedFinding) string { return a.Reason }) {
		p.printf("%s  %s: %s", p.label("known", 7), count(len(g.items), "finding"), g.key)
	}
}

func (p *page) skips(outcomes []outcome, unit string) {
	outcomes = slices.DeleteFunc(slices.Clone(outcomes), func(o outcome) bool { return o.Skipped == "" })
	reasons := groupBy(outcomes, func(o outcome) string { return o.Skipped })
	for i, g := range reasons {
		if i == maxSkipReasons {
			p.printf("%s  for %d more reasons, which --format json lists", p.label("skipped", 7), len(reasons)-i)
			break
		}
		var checks []string
		for _, check := range groupBy(g.items, byCheck) {
			checks = append(checks, check.key)
		}
		p.printf("%s  %s (%s): %s", p.label("skipped", 7), strings.Join(checks, ", "), count(len(g.items), unit), safetext.Head(g.key, maxValueBytes))
	}
}
