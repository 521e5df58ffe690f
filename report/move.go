package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/finding"
)

// A section is a heading and its lines, in the account of a move from one server to another.
type section struct {
	Title string
	Lines []string
}

// move says what the user gains and loses by going from one report's front end to the other's.
// An error that the other report did not check is neither.
func move(from, to column, fromName, toName string, stored glossary) []section {
	gains, unsureGains := from.errorsNotIn(to, stored)
	losses, unsureLosses := to.errorsNotIn(from, stored)
	title := fmt.Sprintf("moving from %s to %s, you ", fromName, toName)
	gained := append(from.featuresBetterIn(to, " starts to work"), prefixed("no more ", gains)...)
	lost := append(to.featuresBetterIn(from, " stops working"), prefixed("new ", losses)...)
	sections := []section{
		{"what differs", []string{changes(from.doc.Server, to.doc.Server)}},
		{title + "gain", orNothing(gained)},
		{title + "lose", orNothing(lost)},
		{"cannot be compared", slices.Concat(
			prefixed("only "+fromName+" was checked for its ", unsureGains),
			prefixed("only "+toName+" was checked for its ", unsureLosses))},
		{"your tools", toolMoves(from.doc.Tools, to.doc.Tools)},
	}
	return slices.DeleteFunc(sections, func(s section) bool { return strings.Join(s.Lines, "") == "" })
}

func orNothing(lines []string) []string {
	if len(lines) == 0 {
		return []string{"nothing that both reports checked"}
	}
	return lines
}

func prefixed(prefix string, lines []string) (all []string) {
	for _, line := range lines {
		all = append(all, prefix+line)
	}
	return all
}

// featuresBetterIn names the features that fail in c and work in the other.
func (c column) featuresBetterIn(other column, verb string) (lines []string) {
	for _, f := range c.doc.Features {
		if f.Status == fails && slices.Contains(other.doc.Features, featureRow{Name: f.Name, Status: works}) {
			lines = append(lines, f.Name+verb)
		}
	}
	return lines
}

// errorsNotIn returns c's errors that the other report is free of, and those that it did not check. Rare ones are last.
func (c column) errorsNotIn(other column, stored glossary) (absent, unchecked []string) {
	everyday, rare := splitByReach(stored.causes(c.findings))
	for _, way := range append(slices.Concat(everyday...).Ways(), rare...) {
		f := way[0]
		if f.Severity != finding.Error {
			continue
		}
		name := strings.TrimSpace(string(f.Reach) + " error " + f.Kind().String())
		switch other.faultCell(way).Word {
		case cellFine:
			absent = append(absent, name+": "+setOffBy(f))
		case cellNotChecked, cellOtherFault:
			unchecked = append(unchecked, name)
		}
	}
	return absent, unchecked
}

// toolMoves returns a line for each set of tools that fare alike.
func toolMoves(from, to []toolRow) (lines []string) {
	type fate struct{ tool, text string }
	var fates []fate
	for _, old := range from {
		if i := slices.IndexFunc(to, func(row toolRow) bool { return row.Name == old.Name }); i >= 0 {
			fates = append(fates, fate{old.Name, toolMove(old, to[i])})
		}
	}
	for _, alike := range lo.PartitionBy(fates, func(f fate) string { return f.text }) {
		tools := distinct(alike, func(f fate) string { return f.tool })
		lines = append(lines, strings.Join(tools, ", ")+": "+alike[0].text)
	}
	return lines
}

func toolMove(old, now toolRow) string {
	parts := []string{old.Status + " before, " + now.Status + " after"}
	onlyIn := func(a, b toolRow, what string) {
		for _, fault := range a.Faults {
			inBoth := slices.ContainsFunc(b.Faults, func(other toolFault) bool { return other.Kind == fault.Kind })
			if fault.Severity == finding.Error && !inBoth && b.Status != skipped.String() && b.NotChecked == "" {
				parts = append(parts, what+fault.Message)
			}
		}
	}
	onlyIn(old, now, "no more: ")
	onlyIn(now, old, "new: ")
	if why := cmp.Or(now.NotChecked, old.NotChecked); why != "" {
		parts = append(parts, "not checked on both: "+why)
	}
	return strings.Join(parts, "; ")
}
