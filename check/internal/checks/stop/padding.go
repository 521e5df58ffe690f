package stop

import (
	"errors"
	"slices"

	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/judge"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// checkSizes looks for tokens that the turn needs and the model cannot write, where the tokenizer is the larger of the
// two.
func checkSizes(t *pass.Trial, g *generation.Generation) error {
	logits := t.Model.Logits()
	t.Detailf("%d tokens and %d logits", t.Vocab.Len(), logits)
	if at := slices.IndexFunc(g.IDs, func(id int) bool { return id >= logits }); at >= 0 {
		f := cause.VocabularyMismatch.Newf(
			"the template writes %s, but the model's vocab_size is %d, so it can never write that token",
			listTokens(t.Pass, g.IDs[at:at+1]), logits)
		t.Report(g, f.At(at, g.IDs[at]))
	}
	return nil
}

// PaddingIDs returns the first and the last ID of each run of IDs that have a logit and no token.
func PaddingIDs(p *pass.Pass) []int {
	const enough = 8
	var ids []int
	padding := func(id int) bool { return id >= 0 && id < p.Vocab.Size() && p.Vocab.Text(id) == "" }
	for id := p.Vocab.Size() - 1; id >= 0 && len(ids) < enough; id-- {
		if padding(id) && (!padding(id-1) || !padding(id+1)) && !slices.Contains(p.StopIDs, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// checkPadding offers IDs that have no token. A grammar must mask them, and where none applies, the parser must bear
// them.
func checkPadding(t *pass.Trial, g *generation.Generation) error {
	padding := PaddingIDs(t.Pass)
	if len(padding) == 0 {
		t.Detailf("every ID has a token")
		return nil
	}
	if g.Rendered.Grammar == nil {
		last := len(g.IDs) - 1
		_, err := t.Target.Derender(g.With(slices.Concat(g.IDs[:last], padding[:1], g.IDs[last:])))
		if errors.Is(err, frontend.ErrRefused) { // a clean rejection
			return nil
		}
		return err
	}
	compiled, err := t.Masks.Of(g)
	if err != nil {
		return err
	}
	start, _ := compiled.Start(g.IDs)
	m := compiled.NewMatcher()
	defer m.Close()
	return judge.Blame(g, FindUnmasked(t, g, start, m, padding))
}

// FindUnmasked reports a padding ID that the mask allows at a step of g from start on.
func FindUnmasked(t *pass.Trial, g *generation.Generation, start int, m maskedMatcher, padding []int) error {
	for at := start; at < len(g.IDs); at++ {
		mask, err := m.Mask()
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(padding, mask.Has); i >= 0 {
			f := cause.MaskOnly.With("padding").
				Newf("the mask allows ID %d %s, which has no token: there are %d tokens and %d logits",
					padding[i], g.After(at), t.Vocab.Len(), t.Vocab.Size())
			t.Report(g.With(slices.Concat(g.IDs[:at], padding[i:i+1])), f.At(at, padding[i]))
			return nil
		}
		if ok, err := m.Accept(g.IDs[at]); !ok {
			return err
		}
	}
	return nil
}
