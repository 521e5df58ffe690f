package pass

import (
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/target"
	"github.com/tokenzero/tokenzero/internal/corpus"
)

// Budget is how much a run may try. The runner sets it, and a check learns of it only how many tries it has.
type Budget struct {
	Tier   corpus.Tier
	Effort int // at least 1
}

// Select returns the jobs that the budget affords, where one output has a cost. Below the full tier, costly
// outputs go to the core jobs and to the first job of each further kind. thinned says that this left some out.
func (b Budget) Select(jobs []Job, cost int) (selected []Job, thinned bool) {
	seen := map[string]bool{}
	for _, j := range jobs {
		seen[j.Kind] = seen[j.Kind] || j.Tier == corpus.Core
	}
	for _, j := range jobs {
		switch {
		case j.Tier > b.Tier:
		case j.Tier == corpus.Core, j.Kind == "", !seen[j.Kind], cost == 1, b.Tier == corpus.Full:
			selected = append(selected, j)
			seen[j.Kind] = true
		default:
			thinned = true
		}
	}
	return selected, thinned
}

// Tries returns how many further outputs a case may try by an ability, if it usually tries so many. It may be none.
func (p *Pass) Tries(by target.Ability, usual int) int {
	return usual * p.budget.Effort / p.Target.Cost(by)
}

// Afford returns those of the candidates, the most telling first, that a case may try by an ability.
// The full tier tries them all.
func Afford[T any](p *Pass, by target.Ability, candidates []T, usual int) []T {
	if p.budget.Tier == corpus.Full {
		return candidates
	}
	return candidates[:min(len(candidates), p.Tries(by, usual))]
}

// GrammarOf returns the ability by which other outputs for g's request are tried. A server that shows
// its grammars may not show this one.
func GrammarOf(g *generation.Generation) target.Ability {
	if g.Rendered.Grammar == nil {
		return target.TriesGrammar
	}
	return target.AnyGrammar
}
