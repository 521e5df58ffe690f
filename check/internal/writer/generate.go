package writer

import (
	"errors"
	"slices"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/target"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/vocab"
)

// Begin returns the empty generation that follows a request's prompt. Give it tokens with [generation.Generation.With].
func (w *Writer) Begin(request chat.Request) (*generation.Generation, error) {
	rendered, err := w.Target.Render(request)
	if err != nil && (!outcome.IsSkip(err) || errors.Is(err, target.ErrUnknownFormat)) {
		return nil, err
	}
	if len(rendered.StopIDs) == 0 {
		rendered.StopIDs = w.Model.StopIDs()
	}
	g := &generation.Generation{
		Vocab: w.Model.Vocab(), Request: request, Rendered: rendered, NotRendered: err,
		PromptIDs: rendered.PromptIDs, Finish: "length",
	}
	if len(g.PromptIDs) == 0 {
		prompt, err := w.Model.Prompt(request)
		if err != nil {
			return nil, BlameTemplate(err)
		}
		g.PromptIDs = prompt.IDs
	}
	return g, nil
}

// EndAlike reports whether two prompts leave the model in one state, going by their last tokens.
func EndAlike(a, b []int) bool {
	n := min(3, len(a), len(b))
	return slices.Equal(a[len(a)-n:], b[len(b)-n:])
}

// Respell returns g, with the same bytes and meaning, after spell has replaced each token but the stop token.
func (w *Writer) Respell(
	g *generation.Generation, spell func(vocab.Token) ([]int, error),
) (*generation.Generation, error) {
	var ids []int
	last := len(g.IDs) - 1
	for _, id := range g.IDs[:last] {
		token, _ := w.Model.Vocab().Token(id)
		more, err := spell(token)
		if err != nil {
			return nil, outcome.Skipf("%v", err)
		}
		ids = append(ids, more...)
	}
	return g.Respelled(append(ids, g.IDs[last])), nil
}

// WriteAdmitted returns an example's generation as the grammar lets it out, or a skip if a parser will never be given
// it.
func (w *Writer) WriteAdmitted(e *corpus.Example) (*generation.Generation, error) {
	g, err := w.Write(e)
	if err != nil {
		return nil, err
	}
	g, err = w.Admissible(g)
	if e.Edited() && errors.Is(err, ErrForbidden) { // a grammar is free to forbid these
		err = outcome.Skipf("%v", err)
	}
	return g, err
}
