package serve

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/server/engine"
	"github.com/tokenzero/tokenzero/transcript"
)

// The pipeline has three steps. Every route that has a prompt calls prepare,
// every route that has output reads it with a decoder, and generate joins the two.

// job is an adjusted request, with its prompt.
type job struct {
	params
	engine.Request
	turn *transcript.Turn
	// cutIsReasoning is set by Responses, which must not publish unfinished reasoning as the answer.
	cutIsReasoning bool
}

// prepare validates and adjusts a request, and renders it.
func (s *Server) prepare(request chat.Request, session string) (*job, error) {
	if err := request.Validate(); err != nil {
		return nil, invalid("%v", err)
	}
	p, err := readParams(request.Extra)
	if err != nil {
		return nil, err
	}
	if p.choices > 1 && session != "" {
		return nil, invalid("n: must be 1 in a session")
	}
	if err := s.checkIDs(p.stopIDs); err != nil {
		return nil, invalid("stop_token_ids: %v", err)
	}
	request = withRefusalsAsContent(request)
	if err := s.refuseOverlong(request); err != nil {
		return nil, err
	}
	turn, err := s.sessions.Begin(session, request)
	if err != nil {
		return nil, err
	}
	room := s.options.MaxModelLen - len(turn.PromptIDs)
	if room <= 0 {
		return nil, s.tooLong(fmt.Sprint(len(turn.PromptIDs)))
	}
	if limit, _ := p.sampling.Get("max_tokens").Int(); limit > room {
		p.sampling = p.sampling.With("max_tokens", chat.Int(room))
	}
	rendered, err := frontend.Builtin{
		Model: s.options.Model, StrictLevel: s.options.StrictLevel,
	}.RenderWithPrompt(turn.Request, turn.PromptIDs)
	rendered.StopIDs = lo.Union(rendered.StopIDs, p.stopIDs)
	return &job{
		params: p, turn: turn,
		Request: engine.Request{Rendered: rendered, Sampling: p.sampling, Chat: turn.Request},
	}, err
}

// withRefusalsAsContent puts what an assistant said in "refusal", which no template reads, where templates do.
func withRefusalsAsContent(request chat.Request) chat.Request {
	request.Messages = slices.Clone(request.Messages)
	for i, m := range request.Messages {
		if refusal := m.Extra.Get("refusal").Text(); refusal != "" {
			if m.ContentText() != "" {
				refusal = m.ContentText() + "\n" + refusal
			}
			request.Messages[i].Content = &refusal
		}
	}
	return request
}

// generate runs a job on the engine, passes on each step, and records the finished turn.
// The session is up to date before the last step goes out, as the client may go on at once.
func (s *Server) generate(ctx context.Context, j *job, each func(step)) (*decoder, error) {
	d, err := s.newDecoder(j.Chat, j.turn.ReturnReasoning, j.PromptIDs, j.params, j.cutIsReasoning)
	if err != nil {
		return nil, err
	}
	d.cached = j.turn.Reusable
	room := s.options.MaxModelLen - len(j.PromptIDs)
	for chunk, err := range s.options.Engine.Generate(ctx, j.Request) {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err == nil {
			err = s.checkChunk(chunk)
		}
		if err != nil {
			return nil, engineError(err)
		}
		if left := room - len(d.ids); len(chunk.IDs) > left || len(chunk.IDs) == left && chunk.FinishReason == "" {
			chunk.IDs, chunk.Logprobs = chunk.IDs[:left], chunk.Logprobs[:min(left, len(chunk.Logprobs))]
			chunk.FinishReason = "length"
		}
		step := d.read(chunk)
		if d.finish != "" {
			j.turn.Record(d.message(), d.replayableIDs())
		}
		each(step)
		if d.finish != "" {
			return d, nil
		}
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return nil, engineError(errors.New("it ended without a finish reason"))
}

func (s *Server) checkChunk(chunk engine.Chunk) error {
	if reason := chunk.FinishReason; reason != "" && reason != "stop" && reason != "length" {
		return fmt.Errorf("it gave up with the finish reason %q", reason)
	}
	return s.checkIDs(chunk.IDs)
}

func (s *Server) checkIDs(ids []int) error {
	size := s.options.Model.Vocab().Size()
	if i := slices.IndexFunc(ids, func(id int) bool { return id < 0 || id >= size }); i >= 0 {
		return fmt.Errorf("the token ID %d is outside the vocabulary of %d", ids[i], size)
	}
	if len(ids) > s.options.MaxModelLen {
		return fmt.Errorf("%d tokens are more than the limit of %d", len(ids), s.options.MaxModelLen)
	}
	return nil
}

func engineError(err error) error {
	if errors.Is(err, frontend.ErrRefused) {
		return err
	}
	return &apiError{http.StatusBadGateway, "engine_error", "the engine failed: " + err.Error()}
}
