package frontend

import (
	"context"
	"errors"
	"fmt"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/internal/bridge/reply"
	"github.com/tokenzero/tokenzero/internal/format/requests"
	"github.com/tokenzero/tokenzero/model"
)

// Builtin is our own front end: a model's template, and its family's builder and parser.
// A model of no known family gets no tool grammar, and all of its output is content.
type Builtin struct {
	Model       *model.Model
	StrictLevel family.StrictLevel
}

// Render implements [Renderer].
func (b Builtin) Render(_ context.Context, request chat.Request) (Rendered, error) {
	if err := request.Validate(); err != nil {
		return Rendered{}, refused(err)
	}
	prompt, err := b.Model.Prompt(request)
	if errors.Is(err, model.ErrRefused) {
		return Rendered{}, refused(err)
	} else if err != nil {
		return Rendered{}, err
	}
	return b.RenderWithPrompt(request, prompt.IDs)
}

// RenderWithPrompt is Render for a caller that has made the prompt itself, as a transcript does.
func (b Builtin) RenderWithPrompt(request chat.Request, promptIDs []int) (Rendered, error) {
	p, err := b.start(request, promptIDs)
	if err != nil {
		return Rendered{}, err
	}
	rendered := Rendered{PromptIDs: promptIDs, StopIDs: b.Model.StopIDs(), ReasoningEnded: p.ReasoningEnded()}
	if g, err := p.Grammar(); err == nil {
		rendered.Grammar = &g
	} else if !errors.Is(err, family.ErrNoGrammar) {
		return Rendered{}, refused(err)
	}
	if rendered.ReasoningEnded != nil && (rendered.Grammar != nil || requests.HidesReasoning(request)) {
		rendered.ReasoningEnded = new(true)
	}
	return rendered, nil
}

func (b Builtin) start(request chat.Request, promptIDs []int) (*family.Processor, error) {
	p, err := b.Model.Start(family.Setup{Request: request, PromptIDs: promptIDs, StrictLevel: b.StrictLevel})
	return p, refused(err)
}

func (b Builtin) reader(output Output, promptIDs []int) (*reply.Reader, error) {
	for _, id := range output.IDs {
		if size := b.Model.Vocab().Size(); id < 0 || id >= size {
			return nil, fmt.Errorf("%w: token ID %d is outside the vocabulary of %d", ErrRefused, id, size)
		}
	}
	p, err := b.start(output.Request, promptIDs)
	if err != nil {
		return nil, err
	}
	return reply.NewReader(p.NewParser(), output.Request), nil
}

// Derender implements [Derenderer].
func (b Builtin) Derender(_ context.Context, output Output) (Reply, error) {
	r, err := b.reader(output, output.prompt())
	if err != nil {
		return Reply{}, err
	}
	r.Feed(output.IDs...)
	r.Finish(output.FinishReason)
	return Reply{r.Message(), r.FinishReason(output.FinishReason)}, nil
}

// DerenderStream implements [Streamer].
func (b Builtin) DerenderStream(_ context.Context, output Output, chunkLengths []int) (Stream, error) {
	r, err := b.reader(output, output.PromptIDs)
	if err != nil {
		return Stream{}, err
	}
	chunks, err := output.chunks(chunkLengths)
	if err != nil {
		return Stream{}, err
	}
	var stream Stream
	for i, ids := range chunks {
		events := r.Feed(ids...)
		if i == len(chunks)-1 {
			events = append(events, r.Finish(output.FinishReason)...)
		}
		if delta, send := r.Delta(events); send {
			stream.Deltas = append(stream.Deltas, delta)
		}
	}
	stream.FinishReason = r.FinishReason(output.FinishReason)
	return stream, nil
}
