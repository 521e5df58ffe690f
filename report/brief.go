package report

import (
	"io"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

const (
	screenLines      = 50 // for the causes; with more, each shows fewer examples
	maxExamples      = 3
	maxExampleBytes  = 300
	maxOtherTriggers = 6
)

// problem is an entry of the table of causes, with every way in which the run met it:
// "call-lost" stands for call-lost-with-two-calls in values and call-lost in sample.
type problem struct {
	*cause.Cause
	ways []Cause
}

// writeBrief writes what an operator acts on: the verdict, what was checked, and each cause once.
func (r *Report) writeBrief(w io.Writer) error {
	p := newPage(w)
	outcomes := r.outcomes()
	causes := causesOf(outcomes)
	verdict := p.label(verdictWord(r.verdict()), 0)
	p.printf("%s  %s", verdict, r.subject(outcomes))
	p.coverage(r.coverage())

	problems, limits := problemsOf(causes, outcomes)
	examples := maxExamples
	for examples > 1 && linesOf(problems, examples) > screenLines {
		examples--
	}
	for _, problem := range problems {
		if problem.ways[0][0].Severity == finding.Error || problem.Cause == firstWarning(problems) {
			p.gap()
		}
		p.problem(problem, examples)
	}
	if len(limits) > 0 {
		p.gap()
		p.printf("%s  limits that every server shares: %s", p.label(string(finding.Warning), 0), strings.Join(limits, ", "))
	}
	p.tools(r.toolRows(outcomes))
	p.gap()
	p.known(outcomes)
	p.printf("note: %s", strings.Join(append(slices.Clone(r.Notes), "--verbose shows every finding and skip"), "; "))
	p.printf("%s  %s", verdict, r.headline(oncePerEntry(causes)))
	_, err := io.WriteString(w, p.String())
	return err
}

// subject names the model, with the notes that say what its results are worth.
func (r *Report) subject(outcomes []outcome) string {
	var models []string
	for _, g := range groupBy(outcomes, byModel) {
		if g.items[0].Check == knownCheck {
			continue
		}
		notes := slices.DeleteFunc(slices.Clone(g.items[0].Notes), func(note string) bool {
			return slices.ContainsFunc(g.items, func(o outcome) bool { return !slices.Contains(o.Notes, note) })
		})
		models = append(models, strings.Join(append([]string{g.key}, notes...), ", "))
	}
	return strings.Join(models, "; ")
}

func byEntry(c Cause) string { return explain(c[0].Cause).Name + " " + string(c[0].Severity) }

func oncePerEntry(causes []Cause) (first []Cause) {
	for _, g := range groupBy(causes, byEntry) {
		first = append(first, g.items[0])
	}
	return first
}

// problemsOf sets apart the names of the limits that none of the user's tools meets.
func problemsOf(causes []Cause, outcomes []outcome) (problems []problem, limits []string) {
	aboutTools, metByTools := map[[2]string]bool{}, toolRow{}
	for _, o := range outcomes {
		if len(o.Tools) > 0 {
			aboutTools[[2]string{o.Check, o.Case}] = true
			metByTools.add(o)
		}
	}
	for _, g := range groupBy(causes, byEntry) {
		about := explain(g.items[0][0].Cause)
		if about.Impact == cause.Limit && !slices.Contains(metByTools.Causes, about.Name) {
			limits = append(limits, about.Name)
			continue
		}
		for i, way := range g.items { // a limit is shown on the user's own tool
			at := slices.IndexFunc(way, func(f finding.Finding) bool { return aboutTools[[2]string{f.Check, f.Case}] })
			if about.Impact == cause.Limit && at >= 0 {
				g.items[i] = g.items[0]
				g.items[0] = slices.Concat(way[at:], way[:at])
				break
			}
		}
		problems = append(problems, problem{about, g.items})
	}
	return problems, limits
}

func firstWarning(problems []problem) *cause.Cause {
	if i := slices.IndexFunc(problems, func(p problem) bool { return p.ways[0][0].Severity == finding.Warning }); i >= 0 {
		return problems[i].Cause
	}
	return nil
}

func linesOf(problems []problem, examples int) int {
	var p page
	for _, problem := range problems {
		p.gap()
		p.problem(problem, examples)
	}
	return strings.Count(p.String(), "\n")
}

func (p *page) problem(problem problem, examples int) {
	severity := problem.ways[0][0].Severity
	if severity == finding.Warning {
		examples = 1
	}
	p.printf("%s  %s (%s): %s", p.label(string(severity), 0), problem.Name, count(len(slices.Concat(problem.ways...).byCase()), "case"), problem.Summary)
	shown := problem.ways[:min(examples, len(problem.ways))]
	for _, way := range shown {
		f := way[0]
		p.printf("  %s, %s: %s", f.Check, variant(f), shortMessage(f))
	}
	// Each further way may be another bug, so it is at least named.
	if rest := problem.ways[len(shown):]; len(rest) > 0 && severity == finding.Error {
		var others []string
		for _, way := range rest[:min(len(rest), maxOtherTriggers)] {
			others = append(others, way[0].Check+", "+variant(way[0]))
		}
		if more := len(rest) - len(others); more > 0 {
			others = append(others, count(more, "more way"))
		}
		p.printf("  also %s", strings.Join(others, "; "))
	}
	p.remedy(problem.Cause)
}

// shortMessage keeps the end of a long message too, which often says the most: what the grammar allows instead, or the last line of a traceback.
func shortMessage(f finding.Finding) string {
	if len(f.Message) <= maxExampleBytes {
		return f.Message
	}
	return strings.TrimSuffix(safetext.Head(f.Message, maxExampleBytes/2), "…") + safetext.Tail(f.Message, maxExampleBytes/2)
}

// variant is a finding's case without the model, which the first line names.
func variant(f finding.Finding) string {
	if _, name, ok := strings.Cut(f.Case, "/"); ok && f.Check != knownCheck {
		return name
	}
	return f.Case
}
