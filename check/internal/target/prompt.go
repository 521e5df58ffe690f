package target

import (
	"context"
	"errors"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/target/promptview"
)

// findViewer looks for a route on which a server shows its prompt as text.
func (t *Target) findViewer(server *frontend.HTTP, c *corpus.Corpus) {
	t.viewer, _ = call(t, func(ctx context.Context) (*promptview.Viewer, error) {
		return promptview.Find(ctx, server, c.Simplest()), nil
	})
	if t.viewer != nil {
		t.can |= SeesPromptText
	}
}

// Prompt returns the front end's prompt, and the shell line that shows it. A prompt that comes as text is encoded
// with the model's tokenizer, and may lack the BOS. It is a skip if the front end shows none.
func (t *Target) Prompt(request chat.Request) (ids []int, command string, err error) {
	g := &generation.Generation{Request: request}
	if !t.Can(SeesPromptText) {
		rendered, err := t.Render(request)
		if err == nil && len(rendered.PromptIDs) == 0 {
			err = outcome.Skipf("the front end gives no prompt IDs")
		}
		return rendered.PromptIDs, t.Command(g), err
	}
	text, err := call(t, func(ctx context.Context) (string, error) { return t.viewer.Text(ctx, request) })
	if errors.Is(err, promptview.ErrNotShown) {
		return nil, "", outcome.Skipf("the server does not show this prompt")
	} else if err = t.blame("render", g, err); err != nil {
		return nil, "", err
	}
	ids, err = t.model.Encode(text)
	return ids, t.viewer.Command(request), err
}
