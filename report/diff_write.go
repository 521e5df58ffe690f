package report

import (
	"fmt"
	"io"

	"github.com/tokenzero/tokenzero/finding"
)

// Write writes the differences. JUnit and HTML show the new report's cases with only the findings that are new.
func (d *Diff) Write(w io.Writer, format Format) error {
	switch format {
	case Text:
		return d.writeText(w)
	case JSON:
		return d.writeJSON(w)
	}
	return d.report().Write(w, format)
}

func (d *Diff) report() *Report {
	r := &Report{Command: "diff", XGrammar: d.now.XGrammar, Notes: []string{d.headline()}, Err: d.Incomplete()}
	added := map[[2]string][]finding.Finding{}
	for _, f := range d.added {
		added[[2]string{f.Check, f.Case}] = append(added[[2]string{f.Check, f.Case}], f)
	}
	for _, entry := range d.now.Results {
		at := [2]string{entry.Check, entry.Case}
		entry.Findings, added[at] = added[at], nil
		r.Results = append(r.Results, entry.Result)
	}
	return r
}

func (d *Diff) headline() string {
	engine := d.now.XGrammar
	if d.old.XGrammar != engine {
		engine = d.old.XGrammar + " to " + engine
	}
	text := fmt.Sprintf("findings: %d new, %d fixed, %d changed, %d the same", len(d.added), len(d.fixed), len(d.changed), d.same)
	if len(d.unchecked) > 0 {
		text += "; " + count(len(d.unchecked), "result") + " no longer checked"
	}
	return text + "; XGrammar " + engine
}

func byCause(findings []finding.Finding) []Cause {
	return causesOf([]outcome{{Result: finding.Result{Findings: findings}}})
}

func (d *Diff) writeText(w io.Writer) error {
	p := newPage(w)
	for _, c := range byCause(d.added) {
		p.gap()
		p.WriteString(string(p.label("new", 4)))
		p.cause(c, "case")
	}
	for _, g := range groupBy(d.changed, func(c change) string { return Cause{c.New}.title() }) {
		p.gap()
		p.printf("%s  %s (%s)", p.label("changed", 0), g.key, count(len(g.items), "finding"))
		first := g.items[0]
		was, is := aroundDifference(first.Old.Message, first.New.Message)
		p.printf("  was %s: %s", place(first.Old), was)
		p.printf("  is  %s: %s", place(first.New), is)
	}
	p.gap()
	for _, c := range byCause(d.fixed) {
		p.printf("%s  %s  %s (%s), such as %s", p.label("fixed", 0), string(c[0].Severity), c.title(), count(len(c.byCase()), "case"), c[0].Case)
	}
	var unchecked []outcome
	for _, result := range d.unchecked {
		unchecked = append(unchecked, outcome{Result: result})
	}
	p.skips(unchecked, "case")
	p.gap()
	p.printf("%s  %s", p.label(verdictWord(d.report().verdict()), 0), d.headline())
	_, err := io.WriteString(w, p.String())
	return err
}

// writeJSON writes a report of the new findings, with the other changes beside them.
func (d *Diff) writeJSON(w io.Writer) error {
	return writeIndented(w, struct {
		document
		OldXGrammar string            `json:"old_xgrammar_version"`
		Fixed       []finding.Finding `json:"fixed"`
		Changed     []change          `json:"changed"`
		Unchecked   []finding.Result  `json:"unchecked"`
	}{d.report().document(), d.old.XGrammar, listed(d.fixed), listed(d.changed), listed(d.unchecked)})
}

// listed makes an empty list [] in JSON, not null.
func listed[T any](items []T) []T { return append([]T{}, items...) }
