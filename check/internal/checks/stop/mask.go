package stop

import (
	"fmt"
	"slices"

	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/judge"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/check/internal/target"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/replay"
)

const (
	// maskSamples is how many tokens are drawn at each step, from the mask and from the whole vocabulary.
	maskSamples = 24
	// maxAddedTried bounds the added tokens that are tried at each step. Some models reserve thousands.
	maxAddedTried = 64
)

// checkMasks compares mask and matcher at every step, on tokens that the generation does not take.
// It compiles as a server does, since the eager path has masks of its own.
func checkMasks(t *pass.Trial, g *generation.Generation) error {
	compiled, _, err := t.Masks.CompileEagerly(g)
	if err != nil {
		return err
	}
	defer compiled.Close()
	start, opened := compiled.Start(g.IDs)
	if !opened {
		return outcome.Skipf("the grammar never applies")
	}
	m := compiled.NewMatcher()
	defer m.Close()
	return judge.Blame(g, CompareMasks(t, g, start, m))
}

// maskedMatcher is the part of a [replay.Matcher] that must agree with itself.
type maskedMatcher interface {
	Mask() (replay.Mask, error)
	Try(candidates []int) ([]bool, error)
	Accept(id int) (bool, error)
}

// CompareMasks reports a token, at a step of g from start on, about which the mask and the matcher disagree.
func CompareMasks(t *pass.Trial, g *generation.Generation, start int, m maskedMatcher) error {
	random, added := t.Random(), t.Vocab.Added()
	always := slices.Concat(g.Rendered.StopIDs, PaddingIDs(t.Pass))
	for _, token := range added {
		if len(added) <= maxAddedTried || slices.Contains(g.IDs, token.ID) || slices.Contains(g.PromptIDs, token.ID) {
			always = append(always, token.ID)
		}
	}
	tried := 0
	for at := start; at < len(g.IDs); at++ {
		mask, err := m.Mask()
		if err != nil {
			return err
		}
		candidates, allowed := append(slices.Clone(always), g.IDs[at]), mask.Count()
		for range t.Tries(target.RunsXGrammar, maskSamples) {
			candidates = append(candidates, random.IntN(t.Vocab.Size()))
			if allowed > 0 {
				candidates = append(candidates, mask.Nth(random.IntN(allowed)))
			}
		}
		taken, err := m.Try(candidates)
		if err != nil {
			return err
		}
		tried += len(candidates)
		for i, id := range candidates {
			if taken[i] != mask.Has(id) {
				t.Report(g.With(slices.Concat(g.IDs[:at], []int{id})), maskDisagrees(g, at, id, taken[i]))
				return nil
			}
		}
		if ok, err := m.Accept(g.IDs[at]); err != nil {
			return err
		} else if !ok {
			break // the template check reports it
		}
	}
	t.Detailf("%d tokens compared", tried)
	return nil
}

func maskDisagrees(g *generation.Generation, at, id int, taken bool) finding.Finding {
	token := fmt.Sprintf("%q (ID %d) %s", g.Vocab.Text(id), id, g.After(at))
	if taken {
		return cause.AcceptOnly.Newf("the mask forbids %s, but the matcher accepts it", token).At(at, id)
	}
	return cause.MaskOnly.Newf("the mask allows %s, but the matcher refuses it, which fails the request", token).
		At(at, id)
}
