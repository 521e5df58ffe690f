package check

import (
	"fmt"
	"slices"

	"github.com/tokenzero/tokenzero/finding"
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
func (t *trial) checkMasks(g *generation) error {
	compiled, _, err := t.compileEagerly(g)
	if err != nil {
		return err
	}
	defer compiled.Close()
	start, opened := compiled.Start(g.ids)
	if !opened {
		return skipf("the grammar never applies")
	}
	m := compiled.NewMatcher()
	defer m.Close()
	return blameGrammar(g, t.compareMasks(g, start, m))
}

// maskedMatcher is the part of a [replay.Matcher] that must agree with itself.
type maskedMatcher interface {
	Mask() (replay.Mask, error)
	Try(candidates []int) ([]bool, error)
	Accept(id int) (bool, error)
}

func (t *trial) compareMasks(g *generation, start int, m maskedMatcher) error {
	random, added := t.random(), t.vocab.Added()
	always := slices.Concat(g.rendered.StopIDs, t.paddingIDs())
	for _, token := range added {
		if len(added) <= maxAddedTried || slices.Contains(g.ids, token.ID) || slices.Contains(g.promptIDs, token.ID) {
			always = append(always, token.ID)
		}
	}
	tried := 0
	for at := start; at < len(g.ids); at++ {
		mask, err := m.Mask()
		if err != nil {
			return err
		}
		candidates, allowed := append(slices.Clone(always), g.ids[at]), mask.Count()
		for range maskSamples * t.effort {
			if candidates = append(candidates, random.IntN(t.vocab.Size())); allowed > 0 {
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
				t.report(g.with(slices.Concat(g.ids[:at], []int{id})), t.maskDisagrees(g.ids[:at], id, taken[i]))
				return nil
			}
		}
		if ok, err := m.Accept(g.ids[at]); err != nil {
			return err
		} else if !ok {
			break // the template check reports it
		}
	}
	t.detailf("%d tokens compared", tried)
	return nil
}

func (s *session) maskDisagrees(before []int, id int, taken bool) finding.Finding {
	token := fmt.Sprintf("%q (ID %d) %s", s.vocab.Text(id), id, s.afterTokens(before))
	if taken {
		return errorf(string(replay.AcceptOnly), "the mask forbids %s, but the matcher accepts it", token).At(len(before), id)
	}
	return errorf(string(replay.MaskOnly), "the mask allows %s, but the matcher refuses it, which fails the request", token).At(len(before), id)
}
