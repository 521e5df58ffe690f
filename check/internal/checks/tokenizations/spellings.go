package tokenizations

import (
	"math/rand/v2"
	"slices"

	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/check/internal/target"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/vocab"
)

// spellings returns g with its text split in other places, and with each of its markers spelled out.
func spellings(p *pass.Pass, g *generation.Generation, random *rand.Rand) ([]spelling, error) {
	var all []spelling
	add := func(what string, marker *vocab.Token, longest func(string) int) error {
		other, err := p.Writer.Respell(g, func(t vocab.Token) ([]int, error) {
			if marker == nil && t.Added || marker != nil && t.ID != marker.ID {
				return []int{t.ID}, nil
			}
			return p.Writer.SpellOrdinary(t.Text, longest)
		})
		all = append(all, spelling{other, what, marker})
		return err
	}
	if err := add("the text split into bytes", nil, func(string) int { return 1 }); err != nil {
		return nil, err
	}
	for range max(1, p.Tries(target.AnyParser, 1)) {
		atRandom := func(rest string) int { return 1 + random.IntN(len(rest)) }
		if err := add("the text split at random", nil, atRandom); err != nil {
			return nil, err
		}
	}
	for i, id := range g.IDs[:len(g.IDs)-1] {
		if marker, _ := p.Vocab.Token(id); marker.Added && slices.Index(g.IDs, id) == i {
			what := safetext.Quoted(marker.Text) + " spelled from ordinary tokens"
			if err := add(what, &marker, func(rest string) int { return len(rest) }); err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}
