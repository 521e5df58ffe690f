package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// Cause is one problem: the findings that share a check, a cause and a severity.
// The one with the smallest reproduction comes first.
type Cause []finding.Finding

// Causes returns the findings by cause: the worst harm first, then the cause with more findings.
func (r *Report) Causes() []Cause { return causesOf(r.outcomes()) }

func causesOf(outcomes []outcome) []Cause {
	var all []finding.Finding
	for _, o := range outcomes {
		all = append(all, o.Findings...)
	}
	var causes []Cause
	for _, g := range groupBy(all, func(f finding.Finding) string { return f.Check + "\x00" + f.Cause + "\x00" + string(f.Severity) }) {
		slices.SortStableFunc(g.items, smaller)
		causes = append(causes, g.items)
	}
	slices.SortStableFunc(causes, func(a, b Cause) int {
		return cmp.Or(cmp.Compare(a[0].Severity, b[0].Severity), worseFirst(a[0].Cause, b[0].Cause), cmp.Compare(len(b), len(a))) // "error" < "warning"
	})
	return causes
}

// explain returns a cause's entry in the table. A cause of the caller's own has only its name.
func explain(name string) *cause.Cause { return cmp.Or(cause.Of(name), &cause.Cause{Name: name}) }

func worseFirst(a, b string) int {
	rank := func(name string) uint { return uint(slices.Index(cause.Impacts, explain(name).Impact)) } // no impact comes last
	return cmp.Compare(rank(a), rank(b))
}

// smaller orders by the length of the generation, then of the request.
func smaller(a, b finding.Finding) int {
	size := func(repro *finding.Repro) []int {
		if repro == nil {
			return []int{math.MaxInt}
		}
		return []int{len(repro.Tokens), len(repro.CaseFile), len(repro.Command)}
	}
	return slices.Compare(size(a.Repro), size(b.Repro))
}

// title is the check and the cause, such as "replay: token-rejected".
func (c Cause) title() string { return strings.TrimSuffix(c[0].Check+": "+c[0].Cause, ": ") }

// byCase returns the first finding of each case. Those of further models come
// early, because under one cause they are the likeliest to be another bug.
func (c Cause) byCase() []finding.Finding {
	var first, rest []finding.Finding
	models := map[string]bool{}
	for _, g := range groupBy(c, func(f finding.Finding) string { return f.Case }) {
		if model, _, _ := strings.Cut(g.key, "/"); models[model] {
			rest = append(rest, g.items[0])
		} else {
			models[model], first = true, append(first, g.items[0])
		}
	}
	return append(first, rest...)
}

type group[T any] struct {
	key   string
	items []T
}

// groupBy keeps the order in which keys first appear.
func groupBy[T any](items []T, key func(T) string) []group[T] {
	var groups []group[T]
	index := map[string]int{}
	for _, item := range items {
		k := key(item)
		i, seen := index[k]
		if !seen {
			i, index[k], groups = len(groups), len(groups), append(groups, group[T]{key: k})
		}
		groups[i].items = append(groups[i].items, item)
	}
	return groups
}

func byModel(o outcome) string { return o.Model }
func byCheck(o outcome) string { return o.Check }

// notesOf returns each note once. One that holds for only some of the cases says for how many.
func notesOf(outcomes []outcome, unit string) []string {
	var notes []string
	all, holders := map[string]bool{}, map[string]map[string]bool{}
	for _, o := range outcomes {
		for _, note := range o.Notes {
			if holders[note] == nil {
				holders[note], notes = map[string]bool{}, append(notes, note)
			}
			all[o.Case], holders[note][o.Case] = true, true
		}
	}
	for i, note := range notes {
		if n := len(holders[note]); n < len(all) {
			notes[i] += " (" + count(n, unit) + ")"
		}
	}
	return notes
}

// place is where a finding is, such as "Qwen3-0.6B/auto, token 11 (ID 27)".
func place(f finding.Finding) string {
	text := f.Case
	if f.TokenIndex != nil {
		text += fmt.Sprintf(", token %d", *f.TokenIndex)
	}
	if f.TokenID != nil {
		text += fmt.Sprintf(" (ID %d)", *f.TokenID)
	}
	return text
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// String returns the counts that are not zero, such as "34 passed, 2 failed".
func (s Summary) String() string {
	var parts []string
	for i, n := range []int{s.Passed, s.Failed, s.Known, s.Skipped, s.Equivalent} {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", []string{"passed", "failed", "known", "skipped", "equivalent"}[i]))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}

func errorLines(err error) []string {
	if err == nil {
		return nil
	}
	return strings.Split(err.Error(), "\n")
}
