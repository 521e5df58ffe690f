package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/verdict/layer"
)

// toolRow is the verdict on one of the user's tools.
type toolRow struct {
	Name   string   `json:"name"`
	Status string   `json:"status"` // "fine", "error", "warning" or "skipped"
	Causes []string `json:"causes,omitempty"`
	// Faults are all that its values can meet, the worst first.
	Faults []toolFault `json:"faults,omitempty"`
	// NotChecked says what this tool missed, beyond the layers that the whole run did not see.
	NotChecked string `json:"not_checked,omitempty"`
}

type toolFault struct {
	finding.Kind
	Severity finding.Severity `json:"severity"`
	Message  string           `json:"message"`
}

func (r *Report) toolRows(outcomes []outcome) (rows []toolRow) {
	var names []string
	uses := map[string][]outcome{}
	for _, o := range outcomes {
		for _, tool := range o.Tools {
			names = append(names, tool)
			uses[tool] = append(uses[tool], o)
		}
	}
	examples := map[finding.Kind]string{} // for a fault that a simpler case reports
	for _, o := range slices.Backward(outcomes) {
		for _, f := range o.faults() {
			if f.Message != "" {
				examples[f.Kind()] = "as in " + variantOf(f) + ", " + f.Message
			}
		}
	}
	checked := r.coverage().Checked().Names()
	for _, name := range lo.Uniq(names) {
		row, judged := toolRow{Name: name, Status: "fine"}, false
		var results []finding.Result
		var met []finding.Finding
		for _, u := range uses[name] {
			met = append(met, u.faults()...)
			results = append(results, u.Result)
			judged = judged || u.status != skipped
		}
		row.NotChecked = strings.Join(layer.CoverageOf(results).Tried().Missing().Among(checked).Reasons(), "; ")
		if !judged && row.NotChecked == "" {
			row.NotChecked = safetext.Head(results[0].Skipped, maxValueBytes)
		}
		switch {
		case len(met) > 0:
			row.Faults = toolFaults(met, examples)
			row.Causes = distinct(row.Faults, func(f toolFault) string { return f.Cause })
			row.Status = string(row.Faults[0].Severity)
		case !judged || row.NotChecked != "":
			row.Status = skipped.String()
		}
		rows = append(rows, row)
	}
	return rows
}

// toolFaults returns each kind once, in the words of the tool's own finding, or else in those of the example.
func toolFaults(met []finding.Finding, examples map[finding.Kind]string) (faults []toolFault) {
	slices.SortStableFunc(met, func(a, b finding.Finding) int {
		return worseFirst(glossary{}.explain(a), glossary{}.explain(b))
	})
	for _, way := range Cause(met).Ways() {
		kind := way[0].Kind()
		own := distinct(way, func(f finding.Finding) string { return f.Message })
		words := cmp.Or(lo.FirstOrEmpty(own), examples[kind], explain(kind).Summary)
		faults = append(faults, toolFault{kind, way[0].Severity, shortened(words, brief.messageBytes)})
	}
	return faults
}

// faults returns all that goes wrong in a case, even what a known-findings file accepts.
// One that a simpler case reports has only its kind and severity.
func (o outcome) faults() []finding.Finding {
	met := slices.Clone(o.Findings)
	for _, known := range o.accepted {
		met = append(met, known.Finding)
	}
	for _, k := range o.SharedCauses {
		met = append(met, finding.Finding{
			Cause: k.Cause, Trigger: k.Trigger, Delivery: k.Delivery, Blame: k.Blame, Severity: explain(k).Severity,
		})
	}
	return met
}

// Comments say in words what goes wrong with the tool, a line for each fault. page.html calls it.
func (row toolRow) Comments() (lines []string) {
	for _, f := range row.Faults {
		lines = append(lines, f.String()+": "+f.Message)
	}
	if row.NotChecked != "" {
		lines = append(lines, "not checked: "+row.NotChecked)
	}
	return lines
}

func (p *page) tools(rows []toolRow) {
	if len(rows) == 0 {
		return
	}
	width := widest(rows, func(row toolRow) string { return row.Name })
	p.gap()
	p.printf("your tools")
	for _, row := range rows {
		name, comments := row.Name, row.Comments()
		for i := range max(len(comments), 1) {
			status := row.Status
			if i < len(row.Faults) {
				status = string(row.Faults[i].Severity)
			} else if i > 0 {
				status = ""
			}
			p.printf("  %-*s  %s  %s", width, name, p.label(status, 7), append(comments, "")[i])
			name = ""
		}
	}
}
