package stop

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/check/internal/writer"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/bridge/grammarwalk"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/replay"
)

// checkControlTokens lists the special tokens that may stand inside a string argument, as if they were its text.
func checkControlTokens(t *pass.Trial, plain *generation.Generation) error {
	g, err := t.Writer.WriteMessage(plain.Request, corpus.Calling(corpus.TideCall(corpus.Value+" or Brest")))
	if err != nil {
		return err
	}
	return t.Masks.WithCursor(g, func(c *grammarwalk.Cursor) error {
		at := g.Spelled().Through(corpus.Value)
		if ok, err := c.Admits(g.IDs); err != nil {
			return err
		} else if !ok || at < 0 {
			return writer.ErrForbidden
		}
		if _, err := c.Seek(g.IDs[:at]); err != nil {
			return err
		}
		mask, err := c.Mask()
		if err != nil {
			return err
		}
		var detours [][]int
		for _, token := range t.Vocab.Added() {
			if token.Special && mask.Has(token.ID) && !slices.Contains(g.Rendered.StopIDs, token.ID) {
				detours = append(detours, slices.Concat([]int{token.ID}, g.IDs[at:]))
			}
		}
		verdicts, err := c.TryAll(detours)
		var admitted []int
		for i, verdict := range verdicts {
			if verdict.Outcome == replay.Accepted {
				admitted = append(admitted, detours[i][0])
			}
		}
		admitted = lo.Union(lo.Intersect(admitted, g.PromptIDs), admitted) // those that frame messages matter most
		if len(admitted) > 0 {
			f := cause.MarkupInText.With("special-token").
				Newf("a string argument may hold %s, which XGrammar takes for text: %s",
					safetext.Count(len(admitted), "special token"), listTokens(t.Pass, admitted))
			t.Report(g.With(slices.Concat(g.IDs[:at], admitted[:1], g.IDs[at:])), f.At(at, admitted[0]))
		}
		return err
	})
}

func listTokens(p *pass.Pass, ids []int) string {
	const shown = 4
	var names []string
	for _, id := range ids[:min(len(ids), shown)] {
		names = append(names, fmt.Sprintf("%q (ID %d)", p.Vocab.Text(id), id))
	}
	if len(ids) > shown {
		names = append(names, "…")
	}
	return strings.Join(names, ", ")
}

// checkStripping compares the front end's decode settings with the special tokens among g's markers.
func checkStripping(t *pass.Trial, g *generation.Generation) error {
	if g.NotRendered != nil {
		return g.NotRendered
	}
	var stripped []int
	for _, id := range g.IDs[:len(g.IDs)-1] {
		if token, _ := t.Vocab.Token(id); token.Special && !slices.Contains(stripped, id) {
			stripped = append(stripped, id)
		}
	}
	if g.Rendered.SkipSpecialTokens && len(stripped) > 0 {
		f := cause.MarkerStripped.Newf("the front end decodes with skip_special_tokens, "+
			"which drops %s before the parser sees the output", listTokens(t.Pass, stripped))
		t.Report(g, f.At(slices.Index(g.IDs, stripped[0]), stripped[0]))
	}
	return nil
}
