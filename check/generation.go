package check

import (
	"errors"
	"slices"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
)

// generation is an output of the model, with the request that it answers. It is never changed: copy it.
type generation struct {
	request   chat.Request
	rendered  frontend.Rendered // without a grammar if the front end does not render
	promptIDs []int             // the front end's, or else the template's
	ids       []int             // with the stop token, if it ended on one
	finish    string            // the engine's reason: "stop" or "length"

	message     *chat.Message // what ids mean, if that is known
	reasons     bool          // ids begin with reasoning
	templateIDs bool          // ids are as the template and the tokenizer wrote them

	// Which call to the front end a reproduction repeats.
	step         step
	chunkLengths []int
}

type step int

const (
	renderStep step = iota
	derenderStep
	streamStep
)

// with returns g with other tokens, whose meaning is not known. Without a final stop token they count as cut off.
func (g *generation) with(ids []int) *generation {
	other := *g
	other.ids, other.message, other.templateIDs, other.finish = ids, nil, false, "length"
	if len(ids) > 0 && slices.Contains(g.rendered.StopIDs, ids[len(ids)-1]) {
		other.finish = "stop"
	}
	return &other
}

// parsed returns g for a finding about its whole parse.
func (g *generation) parsed() *generation {
	other := *g
	other.step = derenderStep
	return &other
}

// streamed returns g for a finding about its stream.
func (g *generation) streamed(chunkLengths []int) *generation {
	other := *g
	other.step, other.chunkLengths = streamStep, chunkLengths
	return &other
}

func (g *generation) output() frontend.Output {
	return frontend.Output{Request: g.request, PromptIDs: g.promptIDs, IDs: g.ids, FinishReason: g.finish}
}

// text returns the bytes of g without its stop token.
func (s *session) text(g *generation) string {
	if g.finish == "stop" && len(g.ids) > 0 {
		return s.vocab.Decode(g.ids[:len(g.ids)-1])
	}
	return s.vocab.Decode(g.ids)
}

// begin returns the empty generation that follows a request's prompt. Give it tokens with [generation.with].
func (s *session) begin(request chat.Request) (*generation, error) {
	rendered, err := s.render(request)
	if err != nil && (!isSkip(err) || errors.Is(err, errBlind)) {
		return nil, err
	}
	if len(rendered.StopIDs) == 0 {
		rendered.StopIDs = s.stopIDs
	}
	g := &generation{request: request, rendered: rendered, promptIDs: rendered.PromptIDs, finish: "length"}
	if len(g.promptIDs) == 0 {
		prompt, err := s.model.Prompt(request)
		if err != nil {
			return nil, blameTemplate(err)
		}
		g.promptIDs = prompt.IDs
	}
	return g, nil
}

// expected returns the message that the client of g should get.
func (g *generation) expected() chat.Message {
	m := *g.message
	if include := g.request.IncludeReasoning; include != nil && !*include {
		m.Reasoning = nil
	}
	return m
}
