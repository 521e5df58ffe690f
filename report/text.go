package report

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/safetext"
)

// These keep one cause within a screen. The JSON and HTML reports have the rest.
const (
	maxOtherCases   = 3
	maxValueBytes   = 300
	maxMessageBytes = 1500
	maxCommandBytes = 1500
	maxSkipReasons  = 12
)

// page collects text. Every string argument of printf is escaped, so model text cannot steer a terminal.
type page struct {
	strings.Builder
	colour bool
}

// painted is our own text with its terminal colour, which printf does not escape.
type painted string

func newPage(w io.Writer) *page {
	file, ok := w.(*os.File)
	return &page{colour: ok && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

func (p *page) printf(format string, args ...any) {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = safetext.Line(text)
		}
	}
	p.WriteString(strings.TrimRight(fmt.Sprintf(format, args...), " ") + "\n")
}

// gap starts a paragraph.
func (p *page) gap() {
	if p.Len() > 0 && !strings.HasSuffix(p.String(), "\n\n") {
		p.WriteByte('\n')
	}
}

// label pads a status word and gives it its colour.
func (p *page) label(word string, width int) painted {
	padded := fmt.Sprintf("%-*s", width, safetext.Line(word))
	if !p.colour {
		return painted(padded)
	}
	code := "33"
	switch word {
	case "ok", "PASS", "fixed":
		code = "32"
	case "FAIL", "error", "INCOMPLETE", "new":
		code = "1;31"
	}
	return painted("\x1b[" + code + "m" + padded + "\x1b[0m")
}

func (r *Report) writeText(w io.Writer) error {
	p := newPage(w)
	outcomes := r.outcomes()
	causes := causesOf(outcomes)
	notes := p.table(outcomes, r.unit())
	p.operators(r.Operators)
	for _, cause := range causes {
		p.gap()
		p.cause(cause, r.unit())
	}
	p.gap()
	p.known(outcomes)
	p.skips(outcomes, r.unit())
	p.gap()
	for _, note := range append(notes, r.Notes...) {
		p.printf("note: %s", note)
	}
	word := map[string]string{"passed": "PASS", "failed": "FAIL", "incomplete": "INCOMPLETE"}[r.verdict()]
	p.printf("%s  %s", p.label(word, 0), r.headline(causes))
	_, err := io.WriteString(w, p.String())
	return err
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
	if n := len(errorLines(r.Err)); n > 0 {
		parts = append(parts, count(n, "input")+" could not run")
	}
	return strings.Join(append(parts, "XGrammar "+cmp.Or(r.XGrammar, "version unknown")), "; ")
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

// String returns the cause as the text report prints it.
func (c Cause) String() string {
	if len(c) == 0 {
		return ""
	}
	var p page
	p.cause(c, "case")
	return p.String()
}

func (p *page) cause(c Cause, unit string) {
	cases := c.byCase()
	p.printf("%s  %s (%s)", p.label(string(c[0].Severity), 0), c.title(), count(len(cases), unit))
	p.finding(c[0])
	for i, other := range cases[1:] {
		if i == maxOtherCases {
			p.printf("  and %d more", len(cases)-1-i)
			break
		}
		p.printf("  also %s", place(other))
	}
}

func (p *page) finding(f finding.Finding) {
	p.printf("  %s", place(f))
	for line := range strings.SplitSeq(safetext.Head(f.Message, maxMessageBytes), "\n") {
		p.printf("    %s", line)
	}
	expected, actual := aroundDifference(f.Expected, f.Actual)
	if expected != "" {
		p.printf("    expected:  %s", expected)
	}
	if actual != "" {
		p.printf("    actual:    %s", actual)
	}
	if f.Repro == nil {
		return
	}
	if f.Repro.Seed != nil {
		p.printf("    seed:      %d", *f.Repro.Seed)
	}
	// A command that was cut or escaped would run as something else.
	if command := f.Repro.Command; len(command) > maxCommandBytes || safetext.Line(command) != command {
		p.printf("    reproduce: the command is too long to show; --repro DIR saves it")
	} else if command != "" {
		p.printf("    reproduce: %s", command)
	}
}

// aroundDifference shortens two long texts to the part where they begin to differ.
func aroundDifference(a, b string) (string, string) {
	if same := commonPrefix(a, b); same > maxValueBytes/2 && max(len(a), len(b)) > maxValueBytes {
		lead := safetext.Tail(a[:same], maxValueBytes/4)
		a, b = lead+a[same:], lead+b[same:]
	}
	return safetext.Head(a, maxValueBytes), safetext.Head(b, maxValueBytes)
}

// commonPrefix returns the length of the whole characters that both texts begin with.
func commonPrefix(a, b string) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	for n > 0 && n < len(a) && !utf8.RuneStart(a[n]) {
		n--
	}
	return n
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
