package report

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/samber/lo"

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
	for _, ofModel := range lo.PartitionBy(outcomes, byModel) {
		notes := lo.Intersect(lo.Map(ofModel, func(o outcome, _ int) []string { return o.Notes })...)
		notes = slices.DeleteFunc(notes, func(note string) bool { return len(note) > maxSubjectNote })
		if ofModel[0].Check != knownCheck {
			parts = append(parts, strings.Join(append([]string{ofModel[0].Model}, notes...), ", "))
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
			at := slices.IndexFunc(c, func(f finding.Finding) bool { return aboutTools[siteOf(f)] })
			if at < 0 && !shared[faultOf(c[0])] {
				names = append(names, c.name())
				continue
			}
			c = slices.Concat(c[max(at, 0):], c[:max(at, 0)])
		}
		p.gap()
		p.cause(c, unit, most)
	}
	p.rareFaults(rare)
	if len(names) > 0 {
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
	parts := []string{safetext.Count(s.Passed+s.Failed+s.Known+s.Skipped+s.Equivalent, r.unit())}
	if s != (Summary{}) {
		parts[0] += ": " + s.String()
	}
	if r.Traffic != nil {
		parts[0] = r.Traffic.headline(r.Command)
	}
	for _, alike := range lo.PartitionBy(r.Causes(), func(c Cause) finding.Severity { return c[0].Severity }) {
		parts = append(parts, safetext.Count(len(alike), string(alike[0][0].Severity)))
	}
	if s.Failed > 0 && !r.Fails() {
		parts = append(parts, "every error is rare, and --fail-on is everyday")
	}
	if n := len(errorLines(r.Err)); n > 0 && r.Command == checkCommand {
		parts = append(parts, "the run ended early")
	} else if n > 0 {
		parts = append(parts, safetext.Count(n, "input")+" could not run")
	}
	parts = append(parts, "XGrammar "+cmp.Or(r.XGrammar, "version unknown"))
	if missing := r.coverage().Missing().Names(); len(missing) > 0 {
		parts = append(parts, "not checked: "+strings.Join(missing, ", "))
	}
	return strings.Join(parts, "; ")
}

// table prints a row for each model, or for each check of a lone model. It returns the notes that all rows share.
func (p *page) table(outcomes []outcome, unit string) []string {
	outcomes = lo.Reject(outcomes, func(o outcome, _ int) bool { return o.Check == knownCheck })
	rows, name := lo.PartitionBy(outcomes, byModel), byModel
	notes := lo.Map(rows, func(row []outcome, _ int) []string { return notesOf(row, unit) })
	shared := lo.Intersect(notes...)
	if checks := lo.PartitionBy(outcomes, byCheck); len(rows) == 1 && len(checks) > 1 {
		p.printf("%s", outcomes[0].Model)
		rows, name, notes = checks, byCheck, make([][]string, len(checks))
	}
	counts := func(row []outcome) string { return summarize(row).String() }
	nameWidth, countWidth := widest(outcomes, name), widest(rows, counts)
	for i, row := range rows {
		p.printf("%s  %-*s  %-*s  %s", p.label(rowWord(row), 5), nameWidth, name(row[0]), countWidth, counts(row),
			strings.Join(lo.Without(notes[i], shared...), "; "))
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
	width := max(len("operator"), widest(operators, func(o Operator) string { return o.Name }))
	p.gap()
	p.printf("%-*s  killed  survived  equivalent", width, "operator")
	for _, o := range operators {
		p.printf("%-*s  %6d  %8d  %10d", width, o.Name, o.Killed, o.Survived, o.Equivalent)
	}
}

func (p *page) known(outcomes []outcome) {
	for _, alike := range lo.PartitionBy(acceptedOf(outcomes), func(a acceptedFinding) string { return a.Reason }) {
		p.printf("%s  %s: %s", p.label("known", 7), safetext.Count(len(alike), "finding"), alike[0].Reason)
	}
}

func (p *page) skips(results []finding.Result, unit string) {
	results = slices.DeleteFunc(slices.Clone(results), func(r finding.Result) bool { return r.Skipped == "" })
	reasons := lo.PartitionBy(results, func(r finding.Result) string { return r.Skipped })
	label := p.label("skipped", 7)
	for _, alike := range reasons[:min(len(reasons), maxSkipReasons)] {
		checks := strings.Join(distinct(alike, func(r finding.Result) string { return r.Check }), ", ")
		p.printf("%s  %s (%s): %s", label, checks, safetext.Count(len(alike), unit),
			safetext.Head(alike[0].Skipped, maxValueBytes))
	}
	if more := len(reasons) - maxSkipReasons; more > 0 {
		p.printf("%s  for %d more reasons, which --format json lists", label, more)
	}
}
