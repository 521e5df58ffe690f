package check

import (
	"errors"
	"slices"

	"github.com/tokenzero/tokenzero/frontend"
)

// checkSizes looks for tokens that the turn needs and the model cannot write, where the tokenizer is the larger of the two.
func (t *trial) checkSizes(g *generation) error {
	logits := t.model.Logits()
	t.detailf("%d tokens and %d logits", t.vocab.Len(), logits)
	if at := slices.IndexFunc(g.ids, func(id int) bool { return id >= logits }); at >= 0 {
		t.report(g, errorf("token-without-logit", "the template writes %s, but the model's vocab_size is %d, so it can never write that token",
			t.listTokens(g.ids[at:at+1]), logits).At(at, g.ids[at]))
	}
	return nil
}

// paddingIDs returns the first and the last ID of each run of IDs that have a logit and no token.
func (s *session) paddingIDs() []int {
	const enough = 8
	var ids []int
	padding := func(id int) bool { return id >= 0 && id < s.vocab.Size() && s.vocab.Text(id) == "" }
	for id := s.vocab.Size() - 1; id >= 0 && len(ids) < enough; id-- {
		if padding(id) && (!padding(id-1) || !padding(id+1)) && !slices.Contains(s.stopIDs, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// checkPadding offers IDs that have no token. A grammar must mask them, and where none applies, the parser must bear them.
func (t *trial) checkPadding(g *generation) error {
	padding := t.paddingIDs()
	if len(padding) == 0 {
		t.detailf("every ID has a token")
		return nil
	}
	if g.rendered.Grammar == nil {
		last := len(g.ids) - 1
		_, err := t.derender(g.with(slices.Concat(g.ids[:last], padding[:1], g.ids[last:])))
		if errors.Is(err, frontend.ErrRefused) { // a clean rejection
			return nil
		}
		return err
	}
	compiled, err := t.grammar(g)
	if err != nil {
		return err
	}
	start, _ := compiled.Start(g.ids)
	m := compiled.NewMatcher()
	defer m.Close()
	return blameGrammar(g, t.findUnmasked(g, start, m, padding))
}

func (t *trial) findUnmasked(g *generation, start int, m maskedMatcher, padding []int) error {
	for at := start; at < len(g.ids); at++ {
		mask, err := m.Mask()
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(padding, mask.Has); i >= 0 {
			f := errorf("padding-unmasked", "the mask allows ID %d %s, which has no token: there are %d tokens and %d logits",
				padding[i], t.afterTokens(g.ids[:at]), t.vocab.Len(), t.vocab.Size())
			t.report(g.with(slices.Concat(g.ids[:at], padding[i:i+1])), f.At(at, padding[i]))
			return nil
		}
		if ok, err := m.Accept(g.ids[at]); !ok {
			return err
		}
	}
	return nil
}
