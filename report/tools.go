package report

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/verdict/layer"
)

// toolRow is the verdict on one of the user's tools.
type toolRow struct {
	Name   string   `json:"name"`
	Status string   `json:"status"` // "fine", "error", "warning" or "skipped"
	Causes []string `json:"causes,omitempty"`
	// NotChecked says what this tool missed, beyond the layers that the whole run did not see.
	NotChecked string `json:"not_checked,omitempty"`

	worst explanation
}

func (r *Report) toolRows(outcomes []outcome) (rows []toolRow) {
	type use struct {
		tool string
		outcome
	}
	var uses []use
	for _, o := range outcomes {
		for _, tool := range o.Tools {
			uses = append(uses, use{tool, o})
		}
	}
	checked := r.coverage().Checked().Names()
	for _, g := range groupBy(uses, func(u use) string { return u.tool }) {
		row, judged := toolRow{Name: g.key, Status: "fine"}, false
		var results []finding.Result
		var met []explanation
		for _, u := range g.items {
			met = append(met, u.faults()...)
			results, judged = append(results, u.Result), judged || u.status != skipped
		}
		row.NotChecked = strings.Join(layer.CoverageOf(results).Tried().Missing().Among(checked).Reasons(), "; ")
		if !judged && row.NotChecked == "" {
			row.NotChecked = safetext.Head(results[0].Skipped, maxValueBytes)
		}
		switch {
		case len(met) > 0:
			slices.SortStableFunc(met, worseFirst)
			row.Causes = distinct(met, func(e explanation) string { return e.Cause })
			row.worst, row.Status = met[0], string(met[0].Severity)
		case !judged || row.NotChecked != "":
			row.Status = skipped.String()
		}
		rows = append(rows, row)
	}
	return rows
}

// faults returns all that goes wrong in a case, even what a known-findings file accepts or a simpler case reports.
func (o outcome) faults() (met []explanation) {
	for _, kind := range o.SharedCauses {
		met = append(met, explain(kind))
	}
	for _, f := range o.Findings {
		met = append(met, glossary{}.explain(f))
	}
	for _, known := range o.accepted {
		met = append(met, glossary{}.explain(known.Finding))
	}
	return met
}

// Comment says in words what goes wrong with the tool. page.html calls it.
func (row toolRow) Comment() string {
	switch {
	case len(row.Causes) > 0:
		return strings.Join(row.Causes, ", ") + ": " + row.worst.Summary
	case row.NotChecked != "":
		return "not checked: " + row.NotChecked
	}
	return ""
}

func (p *page) tools(rows []toolRow) {
	if len(rows) == 0 {
		return
	}
	width := 0
	for _, row := range rows {
		width = max(width, utf8.RuneCountInString(row.Name))
	}
	p.gap()
	p.printf("your tools")
	for _, row := range rows {
		p.printf("  %-*s  %s  %s", width, row.Name, p.label(row.Status, 7), row.Comment())
	}
}
