package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/check/internal/grammarwalk"
	"github.com/tokenzero/tokenzero/replay"
)

// checkControlTokens lists the special tokens that may stand inside a string argument, as if they were its text.
func (t *trial) checkControlTokens(plain *generation) error {
	g, err := t.generateFrom(plain.request, calling(tideCall(sampleValue+" or Brest")))
	if err != nil {
		return err
	}
	return t.withCursor(g, func(c *grammarwalk.Cursor) error {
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
