package vllmengine

import (
	"cmp"
	"context"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/base/worded"
	"github.com/tokenzero/tokenzero/internal/server/engine"
	"github.com/tokenzero/tokenzero/internal/target/script"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

// Before implements [script.Host].
func (f *FrontEnd) Before(model engine.Engine) script.Poster {
	return script.PostFunc(func(ctx context.Context, route string, body chat.Value) ([]chat.Value, error) {
		ctx, fail := context.WithCancelCause(ctx)
		defer fail(nil)
		events, err := f.post(ctx, route, body, nil, func(ctx context.Context, r request, send sender) {
			chunks, err := f.generate(ctx, model, route, body, r)
			if err != nil {
				fail(err) // the request ends, and the front end aborts the generation
				return
			}
			(&playback{chunks: chunks, inStep: f.merges && body.Get("stream").True()}).generate(ctx, r, send)
		})
		return events, cmp.Or(context.Cause(ctx), err)
	})
}

// generate returns the chunks that a model writes for a request.
func (f *FrontEnd) generate(
	ctx context.Context, model engine.Engine, route string, body chat.Value, r request,
) ([][]int, error) {
	// Python fails on an output without them, through no fault of its own.
	if r.rendered.Get("sampling_params").Get("logprobs").Given() {
		return nil, worded.Unsupported("as the engine, tokenzero has no log probabilities to give")
	}
	rendered, err := f.rendered(r)
	if err != nil {
		return nil, err
	}
	asked, err := conversation(route, body, f.model.Vocab().Decode(rendered.PromptIDs))
	if err != nil {
		return nil, err
	}
	var chunks [][]int
	for chunk, err := range model.Generate(ctx, engine.Request{Rendered: rendered, Chat: asked}) {
		if err != nil {
			return nil, err
		}
		chunks = append(chunks, chunk.IDs)
	}
	return chunks, nil
}

// conversation returns the chat request that a body means. Of a batch, it is the one whose first message is in the
// prompt.
func conversation(route string, body chat.Value, prompt string) (chat.Request, error) {
	switch route {
	case openai.ResponsesRoute:
		request, _, err := openai.ChatRequestOf(body, nil)
		return request, err
	case openai.BatchRoute:
		for _, messages := range body.Get("messages").Items() {
			if request, err := chat.DecodeRequest(body.With("messages", messages)); err != nil ||
				strings.Contains(prompt, request.Messages[0].ContentText()) {
				return request, err
			}
		}
	}
	return chat.DecodeRequest(body)
}
