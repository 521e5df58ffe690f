package report

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tokenzero/tokenzero/finding"
)

// trafficBoard sets the rates of runs on a log side by side.
func trafficBoard(columns []column, stored glossary) board {
	b := board{Model: columns[0].model}
	row := func(name string, word func(*document) string) boardRow {
		return newRow(name, columns, func(c column) boardCell { return boardCell{Word: word(c.doc)} })
	}
	rate := func(name string, count func(*Traffic) int) boardRow {
		return row(name, func(doc *document) string {
			n := count(doc.Traffic)
			return fmt.Sprintf("%s (%s)", thousands(n), share(n, doc.Traffic.Judged))
		})
	}
	b.Head = []boardRow{
		verdictRow(columns),
		row("answers judged", func(doc *document) string { return thousands(doc.Traffic.Judged) }),
		rate("whole", func(t *Traffic) int { return t.Whole }),
	}
	var faults []fault
	sampled := false
	for _, column := range columns {
		notes := slices.Concat(column.doc.Notes, column.doc.Errors)
		if column.doc.FrontEnd != "" {
			notes = append([]string{column.model, asked(column.doc.FrontEnd)}, notes...)
		}
		for _, layer := range slices.Sorted(maps.Keys(column.doc.NotChecked)) {
			notes = append(notes, "not checked: "+layer)
		}
		b.Columns = append(b.Columns, boardColumn{column.title(columns), notes})
		sampled = sampled || column.doc.Traffic.Sample != nil
		for _, cause := range column.doc.Traffic.Causes {
			if cause != nil && !slices.Contains(faults, cause.fault) {
				faults = append(faults, cause.fault)
			}
		}
	}
	if sampled {
		b.Head = append(b.Head, row("whole, of all (95% interval)", func(doc *document) string {
			if s := doc.Traffic.Sample; s != nil {
				return fmt.Sprintf("%.1f to %.1f%%", 100*s.Low, 100*s.High)
			}
			return share(doc.Traffic.Whole, doc.Traffic.Judged)
		}))
	}
	slices.SortStableFunc(faults, func(a, b fault) int {
		return slices.Index(blameOrder, a.Blame) - slices.Index(blameOrder, b.Blame)
	})
	for _, f := range faults {
		r := rate(finding.Kind{Cause: f.Cause, Blame: f.Blame}.String(), func(t *Traffic) int {
			at := slices.IndexFunc(t.Causes, func(c *TrafficCause) bool { return c != nil && c.fault == f })
			if at >= 0 {
				return t.Causes[at].Count
			}
			return 0
		})
		r.About = stored[f]
		b.Faults = append(b.Faults, r)
	}
	return b
}
