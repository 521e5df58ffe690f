package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// Cause is one fault: the findings that share a cause and a blame, whichever checks saw them. Those of a plain call
// come first, and then those with the smallest reproduction.
type Cause []finding.Finding

// Causes returns the run's faults: errors first, and of those the everyday ones, the worst harm, and the most findings.
func (r *Report) Causes() []Cause { return r.stored.causes(findingsOf(r.outcomes())) }

// Ways splits a fault by trigger and delivery. Each way may need a fix of its own.
func (c Cause) Ways() []Cause { return lo.PartitionBy(c, finding.Finding.Kind) }

// fault is what the findings of one [Cause] share. The severity tells apart only findings that a caller made itself.
type fault struct {
	Cause    string           `json:"cause"`
	Blame    finding.Blame    `json:"blame"`
	Severity finding.Severity `json:"severity"`
}

func faultOf(f finding.Finding) fault { return fault{f.Cause, f.Blame, f.Severity} }

// explanation says what a fault means.
type explanation struct {
	fault
	Impact  cause.Impact `json:"impact,omitempty"`
	Summary string       `json:"summary,omitempty"`
	Remedy  string       `json:"remedy,omitempty"`
}

// explain looks a kind up in the table. A cause that this program does not declare has only its name.
func explain(kind finding.Kind) explanation {
	about := explanation{fault: fault{kind.Cause, kind.Blame, finding.Error}}
	if cause.IsLimit(kind.Blame) {
		about.Severity = finding.Warning
	}
	if c := cause.Of(kind.Cause); c != nil {
		c = c.Blaming(kind.Blame)
		about.Severity, about.Impact, about.Summary, about.Remedy = c.Harm().Severity(), c.Harm(), c.Summary, c.Advice()
	}
	return about
}

// glossary holds the explanations that stored reports carry. It may be nil.
type glossary map[fault]explanation

func (g glossary) explain(f finding.Finding) explanation {
	about := g[faultOf(f)]
	if about.Summary == "" {
		about = explain(f.Kind())
	}
	about.fault = faultOf(f)
	return about
}

func worseFirst(a, b explanation) int {
	rank := func(e explanation) uint { return uint(slices.Index(cause.Impacts, e.Impact)) } // no impact comes last
	return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(rank(a), rank(b)))       // "error" < "warning"
}

func (g glossary) causes(findings []finding.Finding) []Cause {
	causes := lo.PartitionBy(Cause(findings), faultOf)
	for _, c := range causes {
		slices.SortStableFunc(c, simpler)
	}
	slices.SortStableFunc(causes, func(a, b Cause) int {
		return cmp.Or(g.weightierFirst(a, b), cmp.Compare(len(b), len(a)))
	})
	return causes
}

func (g glossary) weightierFirst(a, b Cause) int {
	rarity := map[bool]int{true: 1}
	return cmp.Or(cmp.Compare(a[0].Severity, b[0].Severity), cmp.Compare(rarity[a.rare()], rarity[b.rare()]),
		worseFirst(g.explain(a[0]), g.explain(b[0])))
}

func findingsOf(outcomes []outcome) (all []finding.Finding) {
	for _, o := range outcomes {
		all = append(all, o.Findings...)
	}
	return all
}

// simpler puts a plain call first, and then orders by the length of the generation and of the request.
func simpler(a, b finding.Finding) int {
	size := func(f finding.Finding) []int {
		circumstances := min(len(f.Trigger), 1) + min(len(f.Delivery), 1)
		if f.Repro == nil {
			return []int{f.Rank, circumstances, math.MaxInt}
		}
		return []int{f.Rank, circumstances, len(f.Repro.Tokens), len(f.Repro.CaseFile), len(f.Repro.Command)}
	}
	return slices.Compare(size(a), size(b))
}

// name is the cause with its blame, unless that is the server: "keyword-dropped (engine)".
func (c Cause) name() string { return finding.Kind{Cause: c[0].Cause, Blame: c[0].Blame}.String() }

// circumstances are a finding's trigger and delivery, such as "two-calls, streamed".
func circumstances(f finding.Finding) string {
	return strings.Trim(f.Trigger+", "+string(f.Delivery), ", ")
}

func (c Cause) checks() []string {
	return distinct(c, func(f finding.Finding) string { return f.Check })
}

// byCase returns the first finding of each case. Those of further models come
// early, because under one cause they are the likeliest to be another bug.
func (c Cause) byCase() Cause {
	return lo.UniqBy(append(lo.UniqBy(c, modelOf), c...), func(f finding.Finding) string { return f.Case })
}

func modelOf(f finding.Finding) string {
	model, _, _ := strings.Cut(f.Case, "/")
	return model
}

// variantOf returns the finding's case without its model, such as "auto/two-calls".
func variantOf(f finding.Finding) string { return strings.TrimPrefix(f.Case, modelOf(f)+"/") }

// distinct returns each key once, in order, but for the empty one.
func distinct[K ~string, T any](items []T, key func(T) K) []K {
	return lo.Compact(lo.Uniq(lo.Map(items, func(item T, _ int) K { return key(item) })))
}

// widest returns the width of a column that holds each item's text.
func widest[T any](items []T, text func(T) string) (width int) {
	for _, item := range items {
		width = max(width, utf8.RuneCountInString(safetext.Line(text(item))))
	}
	return width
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
				holders[note] = map[string]bool{}
				notes = append(notes, note)
			}
			all[o.Case], holders[note][o.Case] = true, true
		}
	}
	for i, note := range notes {
		if n := len(holders[note]); n < len(all) {
			notes[i] += " (" + safetext.Count(n, unit) + ")"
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

// some joins the first names, and counts the rest.
func some(names []string, most int) string {
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

func errorLines(err error) []string {
	if err == nil {
		return nil
	}
	return strings.Split(err.Error(), "\n")
}
