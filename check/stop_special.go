package check

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/sample"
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
	t.notef("%d tokens compared", tried)
	return nil
}

func (s *session) maskDisagrees(before []int, id int, taken bool) finding.Finding {
	token := fmt.Sprintf("%q (ID %d) %s", s.vocab.Text(id), id, s.afterTokens(before))
	if taken {
		return errorf(string(replay.AcceptOnly), "the mask forbids %s, but the matcher accepts it", token).At(len(before), id)
	}
	return errorf(string(replay.MaskOnly), "the mask allows %s, but the matcher refuses it, which fails the request", token).At(len(before), id)
}

// checkControlTokens lists the special tokens that may stand inside a string argument, as if they were its text.
func (t *trial) checkControlTokens(plain *generation) error {
	g, err := t.generateFrom(plain.request, calling(tideCall(sampleValue+" or Brest")))
	if err != nil {
		return err
	}
	return t.withCursor(g, func(c *sample.Cursor) error {
		at := t.tokensThrough(g.ids, sampleValue)
		if ok, err := c.Admits(g.ids); err != nil {
			return err
		} else if !ok || at < 0 {
			return skipf("the front end's own grammar forbids this output")
		}
		if _, err := c.Seek(g.ids[:at]); err != nil {
			return err
		}
		mask, err := c.Mask()
		if err != nil {
			return err
		}
		var detours [][]int
		for _, token := range t.vocab.Added() {
			if token.Special && mask.Has(token.ID) && !slices.Contains(g.rendered.StopIDs, token.ID) {
				detours = append(detours, slices.Concat([]int{token.ID}, g.ids[at:]))
			}
		}
		verdicts, err := c.TryAll(detours)
		var inPrompt, others []int // those that frame messages matter most
		for i, verdict := range verdicts {
			if id := detours[i][0]; verdict.Outcome == replay.Accepted && slices.Contains(g.promptIDs, id) {
				inPrompt = append(inPrompt, id)
			} else if verdict.Outcome == replay.Accepted {
				others = append(others, id)
			}
		}
		if admitted := append(inPrompt, others...); len(admitted) > 0 {
			f := warningf("control-token-in-arguments", "a string argument may hold %s, which XGrammar takes for text: %s",
				count(len(admitted), "special token"), t.listTokens(admitted))
			t.report(g.with(slices.Concat(g.ids[:at], admitted[:1], g.ids[at:])), f.At(at, admitted[0]))
		}
		return err
	})
}

func (s *session) listTokens(ids []int) string {
	const shown = 4
	var names []string
	for _, id := range ids[:min(len(ids), shown)] {
		names = append(names, fmt.Sprintf("%q (ID %d)", s.vocab.Text(id), id))
	}
	if len(ids) > shown {
		names = append(names, "…")
	}
	return strings.Join(names, ", ")
}

// checkStripping compares the front end's decode settings with the special tokens among g's markers.
func (t *trial) checkStripping(g *generation) error {
	if _, err := t.render(g.request); err != nil {
		return err
	}
	var stripped []int
	for _, id := range g.ids[:len(g.ids)-1] {
		if token, _ := t.vocab.Token(id); token.Special && !slices.Contains(stripped, id) {
			stripped = append(stripped, id)
		}
	}
	if g.rendered.SkipSpecialTokens && len(stripped) > 0 {
		f := errorf("marker-stripped", "the front end decodes with skip_special_tokens, which drops %s before the parser sees the output", t.listTokens(stripped))
		t.report(g, f.At(slices.Index(g.ids, stripped[0]), stripped[0]))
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
		t.notef("every ID has a token")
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
	return t.withCursor(g, func(c *sample.Cursor) error {
		start, _ := c.Start(g.ids)
		passed, err := c.Seek(g.ids)
		for at := start; at <= min(passed, len(g.ids)-1) && err == nil; at++ {
			var mask replay.Mask
			if _, err = c.Seek(g.ids[:at]); err == nil {
				mask, err = c.Mask()
			}
			if i := slices.IndexFunc(padding, mask.Has); i >= 0 {
				f := errorf("padding-unmasked", "the mask allows ID %d %s, which has no token: the tokenizer has %d, and the model %d",
					padding[i], t.afterTokens(g.ids[:at]), t.vocab.Len(), t.vocab.Size())
				t.report(g.with(slices.Concat(g.ids[:at], padding[i:i+1])), f.At(at, padding[i]))
				break
			}
		}
		return err
	})
}
