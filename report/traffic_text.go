package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
)

// maxRateRows is how many tools, models or servers the text report lists.
const maxRateRows = 10

func thousands(n int) string { return message.NewPrinter(language.English).Sprint(n) }

// share returns a percentage that is 100 only for all, and 0 only for none.
func share(part, all int) string {
	percent := 100 * float64(part) / float64(max(all, 1))
	if 0 < part && part < all {
		percent = min(max(percent, 0.1), 99.9)
	}
	return fmt.Sprintf("%.1f%%", percent)
}

func (t *Traffic) headline(command string) string {
	verb, answers := "came", "answers"
	if command == checkCommand {
		verb = "come"
	}
	if t.Sample != nil {
		answers = "sampled answers"
	}
	if t.Judged == 0 {
		return "no answer was judged"
	}
	return fmt.Sprintf("%s of %s %s %s through whole (%s)",
		thousands(t.Whole), thousands(t.Judged), answers, verb, share(t.Whole, t.Judged))
}

// overview says who is to blame, and what the counts leave out.
func (t *Traffic) overview() (lines []string) {
	if s := t.Sample; s != nil {
		lines = append(lines, fmt.Sprintf(
			"of all %s, between %.1f%% and %.1f%% do (95%% interval); the sample has %s of %s tools",
			thousands(s.Of), 100*s.Low, 100*s.High, thousands(s.ToolsPlayed), thousands(s.Tools)))
	}
	var parts []string
	for _, blame := range blameOrder {
		if n, listed := t.ByBlame[blame]; listed {
			parts = append(parts, fmt.Sprint(blame, " ", thousands(n)))
		}
	}
	if t.Whole < t.Judged {
		lines = append(lines, "to blame for the rest: "+strings.Join(parts, ", "))
	}
	for _, p := range t.NotJudged {
		lines = append(lines, "not judged: "+p.String())
	}
	for _, p := range t.UnreadableLines {
		lines = append(lines, "unreadable: "+p.String())
	}
	return lines
}

func (p *Passed) String() string {
	places := strings.Join(p.first, "; ")
	if p.Count > len(p.first) {
		places += "; …"
	}
	return fmt.Sprintf("%s, as %s (%s)", thousands(p.Count), safetext.Head(p.Reason, maxValueBytes), places)
}

func (c *TrafficCause) size(judged int) string {
	return fmt.Sprintf("%s of the answers, %s, blame: %s", thousands(c.Count), share(c.Count, judged), c.Blame)
}

// rateTable is one way to divide the answers.
type rateTable struct {
	title string
	rates Rates
}

func (t *Traffic) tables() []rateTable {
	return []rateTable{{"tool", t.ByTool}, {"model", t.ByModel}, {"server", t.ByServer}, {"delivery", t.ByDelivery}}
}

// lines lists the rates, those with the most losses first.
func (table rateTable) lines() (lines []string) {
	lost := func(name string) int { return table.rates[name].Judged - table.rates[name].Whole }
	names := slices.SortedFunc(maps.Keys(table.rates), func(a, b string) int {
		return cmp.Or(cmp.Compare(lost(b), lost(a)), cmp.Compare(a, b))
	})
	shown := names[:min(len(names), maxRateRows)]
	width := widest(shown, func(name string) string { return name })
	for _, name := range shown {
		rate := table.rates[name]
		lines = append(lines, fmt.Sprintf("%-*s  %6s whole  (%s of %s)",
			width, name, share(rate.Whole, rate.Judged), thousands(rate.Whole), thousands(rate.Judged)))
	}
	if more := len(names) - len(shown); more > 0 {
		lines = append(lines, fmt.Sprintf("and %s more, which --format json lists", thousands(more)))
	}
	return lines
}

// lines returns all the counts, for the formats that have no place of their own for them. t may be nil.
func (t *Traffic) lines(command string) []string {
	if t == nil {
		return nil
	}
	lines := append([]string{t.headline(command)}, t.overview()...)
	for _, c := range t.Causes {
		lines = append(lines, c.Cause+": "+c.size(t.Judged))
	}
	for _, table := range t.tables() {
		for _, line := range table.lines() {
			lines = append(lines, "by "+table.title+": "+line)
		}
	}
	return lines
}

// writeTraffic writes the text report on a log: the rate first, and then each cause with its count.
func (r *Report) writeTraffic(w io.Writer) error {
	p, t, outcomes := newPage(w), r.Traffic, r.outcomes()
	verdict := p.label(verdictWord(r.verdict()), 0)
	p.printf("%s  %s", verdict, t.headline(r.Command))
	if r.Command == checkCommand {
		p.printf("%s", r.subject(outcomes))
		for _, reason := range r.coverage().Tried().Missing().Reasons() {
			p.printf("not checked: %s", reason)
		}
	}
	for _, line := range t.overview() {
		p.printf("%s", line)
	}
	open := r.Causes() // but for the known ones
	for _, c := range t.Causes {
		p.gap()
		if at := slices.IndexFunc(open, func(o Cause) bool { return faultOf(o[0]) == c.fault }); at >= 0 {
			p.trafficCause(c, open[at], t.Judged)
		} else {
			p.printf("%s  %s (%s)", p.label("known", 0), c.Cause, c.size(t.Judged))
		}
	}
	for _, c := range open {
		if c[0].Check == knownCheck {
			p.gap()
			p.cause(c, "case", detailed)
		}
	}
	for _, table := range t.tables() {
		if len(table.rates) > 0 && t.Whole < t.Judged {
			p.gap()
			p.printf("by %s", table.title)
			for _, line := range table.lines() {
				p.printf("  %s", line)
			}
		}
	}
	p.gap()
	p.known(outcomes)
	for _, note := range lo.Compact(r.Notes) {
		p.printf("note: %s", note)
	}
	p.printf("%s  %s", verdict, r.headline())
	return p.flush(w)
}

func (p *page) trafficCause(c *TrafficCause, examples Cause, judged int) {
	about := explain(examples[0].Kind())
	p.printf("%s  %s (%s): %s", p.label(string(c.Severity), 0), c.Cause, c.size(judged), about.Summary)
	for _, f := range examples {
		p.printf("  %s%s", lead(f), safetext.Head(f.Message, 2*maxValueBytes))
	}
	if c.Blame == finding.Model {
		p.printf("  A grammar would have prevented %s of %s.", thousands(c.Preventable), thousands(c.Count))
	}
	if c.Preventable > 0 {
		about.Remedy = `Have the server use a grammar: set "strict": true on the tools, or force the call with ` +
			`tool_choice.`
	}
	p.printf("  What to do: %s", about.Remedy)
}
