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
		for _, u := range g.items {
			row.add(u.outcome)
			results, judged = append(results, u.Result), judged || u.status != skipped
		}
		row.NotChecked = strings.Join(layer.CoverageOf(results).Tried().Missing().Among(checked).Reasons(), "; ")
		if !judged && row.NotChecked == "" {
			row.NotChecked = safetext.Head(results[0].Skipped, maxValueBytes)
		}
		switch {
		case len(row.Causes) > 0:
			slices.SortStableFunc(row.Causes, worseFirst)
			row.Status = string(explain(row.Causes[0]).Impact.Severity())
		case !judged || row.NotChecked != "":
			row.Status = skipped.String()
		}
		rows = append(rows, row)
	}
	return rows
}

// add notes all that goes wrong in a case, even what a known-findings file accepts or a simpler case reports.
func (row *toolRow) add(o outcome) {
	var met []string
	for _, kind := range o.SharedCauses {
		met = append(met, kind.Cause)
	}
	for _, f := range o.Findings {
		met = append(met, f.Cause)
	}
	for _, known := range o.accepted {
		met = append(met, known.Cause)
	}
	for _, name := range met {
		if name = explain(name).Name; !slices.Contains(row.Causes, name) {
			row.Causes = append(row.Causes, name)
		}
	}
}

// Comment says in words what goes wrong with the tool. page.html calls it.
func (row toolRow) Comment() string {
	switch {
	case len(row.Causes) > 0:
		return strings.Join(row.Causes, ", ") + ": " + explain(row.Causes[0]).Summary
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
