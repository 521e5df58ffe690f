package report

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

const (
	maxSkipReasons = 12
	maxSubjectNote = 60 // a longer note would bury the rest of the first line, and goes to the end
)

// builtIn is the front_end of a check that asked no server.
const builtIn = "built-in"

// writeText writes what an operator acts on: the verdict, what was checked, and each fault once.
func (r *Report) writeText(w io.Writer) error {
	most := detailed
	if r.Verbose {
		most = verbose
	} else if r.Command == checkCommand {
		most = brief
	}
	p, outcomes, notes := newPage(w), r.outcomes(), slices.Clone(r.Notes)
	p.server = r.Server
	verdict := p.label(verdictWord(r.verdict()), 0)
	if r.Command == checkCommand {
		p.printf("%s  %s", verdict, r.subject(outcomes))
	}
	for _, line := range append(r.opening(outcomes), r.coverage().Lines()...) {
		p.printf("%s", line)
	}
	if most.details {
		p.gap()
		notes = append(p.table(outcomes, r.unit()), notes...)
		p.operators(r.Operators)
	}
	p.causes(r.Causes(), outcomes, r.unit(), most)
	p.tools(r.toolRows(outcomes))
	p.gap()
	p.known(outcomes)
	if most.details {
		p.skips(r.Results, r.unit())
	} else {
		long := slices.DeleteFunc(notesOf(outcomes, r.unit()), func(note string) bool {
			return len(note) <= maxSubjectNote || strings.HasSuffix(note, ")") // those hold for only some cases
		})
		notes = append(notes, long...)
		notes = []string{strings.Join(append(notes, "--verbose shows every finding and skip"), "; ")}
	}
	if err := r.undecided(); err != nil {
		p.printf("%s  %s", p.label("skipped", 7), err.Error())
	}
	p.gap()
	for _, note := range notes {
		p.printf("note: %s", note)
	}
	p.printf("%s  %s", verdict, r.headline())
	return p.flush(w)
}

// subject names the model, whose front end was asked, and the layers that were checked.
func (r *Report) subject(outcomes []outcome) string {
	var parts []string
	for _, g := range groupBy(outcomes, byModel) {
		notes := slices.DeleteFunc(slices.Clone(g.items[0].Notes), func(note string) bool {
			lacks := func(o outcome) bool { return !slices.Contains(o.Notes, note) }
			return len(note) > maxSubjectNote || slices.ContainsFunc(g.items, lacks)
		})
		if g.items[0].Check != knownCheck {
			parts = append(parts, strings.Join(append([]string{g.key}, notes...), ", "))
		}
	}
	checked := cmp.Or(strings.Join(r.coverage().Checked().Names(), ", "), "no tool call")
	return strings.Join(append(parts, asked(r.FrontEnd), "checked: "+checked), "; ")
}

func asked(frontEnd string) string {
	if frontEnd == "" || frontEnd == builtIn {
		return "no server was asked, only tokenzero's own front end"
	}
	return "asked " + frontEnd
}

// causes prints the faults. Without details, a limit gets only its name, unless one of the user's tools meets it.
func (p *page) causes(causes []Cause, outcomes []outcome, unit string, most limits) {
	aboutTools, shared := map[site]bool{}, map[fault]bool{}
	for _, o := range outcomes {
		aboutTools[site{o.Check, o.Case}] = len(o.Tools) > 0
		for _, kind := range o.SharedCauses {
			shared[explain(kind).fault] = shared[explain(kind).fault] || len(o.Tools) > 0
		}
	}
	var names []string
	var rare []Cause
	if !most.details {
		causes, rare = splitByReach(causes)
	}
	for _, c := range causes {
		if c[0].Severity != finding.Error {
			p.rareFaults(rare)
			rare = nil
		}
		if !most.details && explain(c[0].Kind()).Impact == cause.Limit {
			at := slices.IndexFunc(c, func(f finding.Finding) bool { return aboutTools[site{f.Check, f.Case}] })
			if at < 0 && !shared[faultOf(c[0])] {
				names = append(names, c.name())
				continue
			}
			c = slices.Concat(c[max(at, 0):], c[:max(at, 0)])
		}
		p.gap()
		p.cause(c, unit, most)
	}
	if p.rareFaults(rare); len(names) > 0 {
		p.gap()
		p.printf("%s  limits that every server shares: %s", p.label("warning", 0), strings.Join(names, ", "))
	}
}

func verdictWord(verdict string) string {
	return map[string]string{"passed": "PASS", "failed": "FAIL", "incomplete": "INCOMPLETE"}[verdict]
}

// headline is the run in one line, such as "36 cases: 34 passed, 2 failed; 1 error; XGrammar 0.2.9".
func (r *Report) headline() string {
	s := r.Summary()
	parts := []string{count(s.Passed+s.Failed+s.Known+s.Skipped+s.Equivalent, r.unit())}
	if s != (Summary{}) {
		parts[0] += ": " + s.String()
	}
	if r.Traffic != nil {
		parts[0] = r.Traffic.headline(r.Command)
	}
	for _, g := range groupBy(r.Causes(), func(c Cause) string { return string(c[0].Severity) }) {
		parts = append(parts, count(len(g.items), g.key))
	}
	if s.Failed > 0 && !r.Fails() {
		parts = append(parts, "every error is rare, and --fail-on is everyday")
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

func (p *page) skips(results []finding.Result, unit string) {
	results = slices.DeleteFunc(slices.Clone(results), func(r finding.Result) bool { return r.Skipped == "" })
	reasons := groupBy(results, func(r finding.Result) string { return r.Skipped })
	label := p.label("skipped", 7)
	for _, g := range reasons[:min(len(reasons), maxSkipReasons)] {
		checks := strings.Join(distinct(g.items, func(r finding.Result) string { return r.Check }), ", ")
		p.printf("%s  %s (%s): %s", label, checks, count(len(g.items), unit), safetext.Head(g.key, maxValueBytes))
	}
	if more := len(reasons) - maxSkipReasons; more > 0 {
		p.printf("%s  for %d more reasons, which --format json lists", label, more)
	}
}
