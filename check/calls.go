package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/safetext"
)

const (
	defaultTimeout = 2 * time.Minute
	// maxHangs calls in a row that hang end the run, which would otherwise wait out thousands.
	maxHangs = 8
)

var errBlind = skipf("the model's family is unknown, so the built-in front end reads no calls or reasoning: name a family, or check a server")

// render asks the front end once for each request. Without a stop set of its own, it gets the model's.
func (s *session) render(request chat.Request) (frontend.Rendered, error) {
	renderer, ok := s.frontEnd.(frontend.Renderer)
	if !ok {
		return frontend.Rendered{}, skipf("the front end does not render")
	}
	if s.blind && len(request.Tools) > 0 {
		return frontend.Rendered{}, errBlind
	}
	return s.renders.get(request.Value().String(), func() (frontend.Rendered, error) {
		rendered, err := call(s, func(ctx context.Context) (frontend.Rendered, error) { return renderer.Render(ctx, request) })
		if len(rendered.StopIDs) == 0 {
			rendered.StopIDs = s.stopIDs
		}
		return rendered, s.blame("render", &generation{request: request}, err)
	})
}

// derender has the front end parse a generation whole.
func (s *session) derender(g *generation) (frontend.Reply, error) {
	return s.derenderOutput(g, g.output())
}

// parse returns g's message from a whole parse, or from a stream where the front end has no other way.
// It also returns g, marked with the way that was taken.
func (s *session) parse(g *generation) (frontend.Reply, *generation, error) {
	reply, err := s.derender(g)
	if _, streams := s.frontEnd.(frontend.Streamer); !isSkip(err) || !streams {
		return reply, g.parsed(), err
	}
	stream, streamErr := s.stream(g, perToken(g))
	if isSkip(streamErr) {
		return reply, g, err
	}
	return stream.Reply(), g.streamed(perToken(g)), streamErr
}

// derenderOutput is derender for an output that differs from g's own, as in the prompt that it shows.
func (s *session) derenderOutput(g *generation, output frontend.Output) (frontend.Reply, error) {
	derenderer, ok := s.frontEnd.(frontend.Derenderer)
	if !ok {
		return frontend.Reply{}, skipf("the front end does not derender")
	}
	reply, err := call(s, func(ctx context.Context) (frontend.Reply, error) { return derenderer.Derender(ctx, output) })
	return reply, s.blame("derender", g.parsed(), err)
}

// stream has the front end parse a generation in chunks of the given lengths.
func (s *session) stream(g *generation, chunkLengths []int) (frontend.Stream, error) {
	return s.streamOutput(g, g.output(), chunkLengths)
}

// streamOutput is to stream what derenderOutput is to derender.
func (s *session) streamOutput(g *generation, output frontend.Output, chunkLengths []int) (frontend.Stream, error) {
	streamer, ok := s.frontEnd.(frontend.Streamer)
	if !ok {
		return frontend.Stream{}, skipf("the front end does not stream")
	}
	stream, err := call(s, func(ctx context.Context) (frontend.Stream, error) {
		return streamer.DerenderStream(ctx, output, chunkLengths)
	})
	return stream, s.blame("stream", g.streamed(chunkLengths), err)
}

// perToken returns the chunk lengths that deliver g one token at a time.
func perToken(g *generation) []int { return slices.Repeat([]int{1}, len(g.ids)) }

// call runs someone else's code, and turns its panic or hang into an error.
func call[T any](s *session, f func(context.Context) (T, error)) (T, error) {
	type answer struct {
		value T
		err   error
	}
	timeout := cmp.Or(s.options.Timeout, defaultTimeout)
	ctx, cancel := context.WithTimeout(s.ctx, timeout)
	defer cancel()
	answered := make(chan answer, 1)
	go func() {
		a := answer{err: errors.New("it ended its goroutine")}
		defer func() {
			if p := recover(); p != nil {
				a.err = fmt.Errorf("panic: %v", p)
			}
			answered <- a
		}()
		a.value, a.err = f(ctx)
	}()
	var a answer
	select {
	case a = <-answered:
	case <-ctx.Done():
		a.err = ctx.Err()
	}
	if a.err != nil && ctx.Err() != nil {
		a.err = fmt.Errorf("no answer within %v: %w", timeout, ctx.Err())
	}
	return a.value, a.err
}

// blame says what an error of the front end means for a case.
func (s *session) blame(step string, g *generation, err error) error {
	hung := errors.Is(err, context.DeadlineExceeded)
	if !hung {
		s.hangs.Store(0)
	} else if s.hangs.Add(1) >= maxHangs {
		return fmt.Errorf("%w: %d calls in a row hung, the last with: %w", frontend.ErrUnavailable, maxHangs, err)
	}
	if err == nil || errors.Is(err, frontend.ErrUnavailable) {
		return err
	}
	text := safetext.Head(strings.TrimPrefix(err.Error(), frontend.ErrRefused.Error()+": "), 400)
	var f finding.Finding
	switch {
	case errors.Is(err, errors.ErrUnsupported):
		return skipf("the front end does not %s: %s", step, text)
	case hung:
		f = errorf(step+"-hangs", "%s hangs on valid input: %s", step, text)
	case errors.Is(err, frontend.ErrRefused) && step == "render" && s.refusesTools && len(g.request.Tools) > 0:
		f = errorf("tools-refused", "the front end turns down even the simplest request with a tool: %s", text)
	case errors.Is(err, frontend.ErrRefused) && step == "render":
		// The client is told, and nothing is lost silently.
		f = warningf("request-refused", "the front end turns down a valid request: %s", text)
	default:
		f = errorf(step+"-fails", "%s fails on valid input: %s", step, text)
	}
	return &fault{f, g, err}
}
