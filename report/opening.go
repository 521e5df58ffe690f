package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
)

const maxToolNames = 20

// opening returns the lines with which the report of a check begins: what works, what does not, and what follows.
func (r *Report) opening(outcomes []outcome) (lines []string) {
	if r.Command != checkCommand || len(outcomes) == 0 {
		return nil
	}
	named := map[string][]string{}
	var failures []string
	for _, row := range r.featureRows(outcomes) {
		named[row.Status] = append(named[row.Status], row.Name)
		if row.Status == fails {
			failures = append(failures, fmt.Sprintf("does not work: %s. %s", row.Name, row.Why))
		}
	}
	if len(named[works]) > 0 {
		lines = append(lines, "works: "+strings.Join(named[works], ", "))
	}
	lines = append(lines, failures...)
	if len(named[notSeen]) > 0 {
		lines = append(lines, "not seen in this run: "+strings.Join(named[notSeen], ", "))
	}
	lines = append(lines, toolErrors(r.toolRows(outcomes))...)
	everyday, rare := splitByReach(r.Causes())
	everyday = slices.DeleteFunc(everyday, func(c Cause) bool { return c[0].Severity != finding.Error })
	switch first, then := safetext.Count(len(everyday), "everyday fault"), safetext.Count(len(rare), "rare one"); {
	case len(rare) > 0:
		lines = append(lines, "below: "+first+", then "+then)
	case len(everyday) > 0:
		lines = append(lines, "below: "+first)
	}
	if changed := r.whatChanged(); changed != "" {
		lines = append(lines, changed)
	}
	return lines
}

// toolErrors returns a line for each error that the user's tools meet, with the tools that do.
func toolErrors(rows []toolRow) (lines []string) {
	type meeting struct {
		tool string
		toolFault
	}
	var all []meeting
	for _, row := range rows {
		for _, fault := range row.Faults {
			if fault.Severity == finding.Error {
				all = append(all, meeting{row.Name, fault})
			}
		}
	}
	for _, alike := range lo.PartitionBy(all, func(m meeting) finding.Kind { return m.Kind }) {
		tools := distinct(alike, func(m meeting) string { return m.tool })
		lines = append(lines, fmt.Sprintf("your tools: %s: %s", some(tools, maxToolNames), alike[0].Message))
	}
	return lines
}

// splitByReach takes out of the faults each way in which an error shows only rarely.
func splitByReach(causes []Cause) (rest, rare []Cause) {
	for _, c := range causes {
		var common Cause
		for _, way := range c.Ways() {
			if way[0].Severity == finding.Error && way.rare() {
				rare = append(rare, way)
			} else {
				common = append(common, way...)
			}
		}
		if len(common) > 0 {
			rest = append(rest, common)
		}
	}
	return rest, rare
}

// rare reports whether every finding is known to be rare.
func (c Cause) rare() bool {
	return !slices.ContainsFunc(c, func(f finding.Finding) bool { return f.Reach != finding.Rare })
}

// rareFaults prints one line for each way.
func (p *page) rareFaults(ways []Cause) {
	if len(ways) == 0 {
		return
	}
	p.gap()
	p.printf("rare errors, which take an unusual request or output:")
	var advice []string
	for _, way := range ways {
		p.printf("  %s: %s", way[0].Kind().String(), setOffBy(way[0]))
		about := explain(way[0].Kind())
		if remedy := p.server.remedy(about); remedy != about.Remedy {
			advice = append(advice, about.Cause+": "+remedy)
		}
	}
	for _, line := range slices.Compact(advice) {
		p.printf("  What to do about %s", line)
	}
}

// setOffBy is a finding's message, after the text that it takes unless the message shows that.
func setOffBy(f finding.Finding) string {
	message := shortened(f.Message, brief.messageBytes)
	switch text := safetext.Quoted(f.Text); {
	case f.Text == "":
		return fmt.Sprintf("in %s, %s", variantOf(f), message)
	case !strings.Contains(message, text):
		return fmt.Sprintf("with the text %s, %s", text, message)
	}
	return message
}
