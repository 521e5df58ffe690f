package target

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/bridge/rendering"
	"github.com/tokenzero/tokenzero/internal/snapshot"
	"github.com/tokenzero/tokenzero/internal/target/script"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/model"
)

const (
	defaultTimeout = 2 * time.Minute
	// maxHangs calls in a row that hang end the run, which would otherwise wait out thousands.
	maxHangs = 8
)

// ErrUnknownFormat skips a case that our own front end cannot read; see KnowsNoFormat.
var ErrUnknownFormat = outcome.Skipf("the model's family is unknown, " +
	"so the built-in front end reads no calls or reasoning: name a family, or check a server")

// Render asks the front end once for each request. Without a stop set of its own, it gets the model's.
func (t *Target) Render(request chat.Request) (frontend.Rendered, error) {
	if err := t.Need(SeesPrompt | SeesGrammar); err != nil {
		return frontend.Rendered{}, err
	}
	if t.KnowsNoFormat && len(request.Tools) > 0 {
		return frontend.Rendered{}, ErrUnknownFormat
	}
	return t.renders.Get(request.Value().String(), func() (frontend.Rendered, error) {
		rendered, err := t.renderAnew(request)
		if len(rendered.StopIDs) == 0 {
			rendered.StopIDs = t.model.StopIDs()
		}
		if rendered.Grammar != nil && t.can&RunsXGrammar == 0 {
			// That XGrammar cannot read it is no fault of another engine's grammar.
			if _, unread := t.XGrammar.Compile(rendered); unread != nil {
				rendered.Grammar = nil
			}
		}
		if errors.Is(err, frontend.ErrRefused) {
			if _, own := t.model.Render(request); errors.Is(own, model.ErrRefused) { // no fault of the front end's
				return rendered, outcome.Skipf("%v", own)
			}
		}
		err = t.blame("render", &generation.Generation{Request: request}, err)
		t.recordRendered(request, rendered, err)
		return rendered, err
	})
}

// renderAnew is unlike Render in that it keeps no answer, and blames nobody.
func (t *Target) renderAnew(request chat.Request) (frontend.Rendered, error) {
	return call(t, func(ctx context.Context) (frontend.Rendered, error) { return t.renderer.Render(ctx, request) })
}

// Derender has the front end parse a generation whole.
func (t *Target) Derender(g *generation.Generation) (frontend.Reply, error) {
	if err := t.Need(Parses); err != nil {
		return frontend.Reply{}, err
	}
	reply, err := call(t, func(ctx context.Context) (frontend.Reply, error) {
		return t.derenderer.Derender(ctx, g.Output())
	})
	err = t.blame("derender", g.Parsed(), err)
	t.recordAnswer(g, nil, snapshot.Answer{Reply: reply}, err)
	return reply, err
}

// Stream has the front end parse a generation in chunks of the given lengths.
func (t *Target) Stream(g *generation.Generation, chunkLengths []int) (frontend.Stream, error) {
	err := t.Need(Streams)
	if err == nil && len(chunkLengths) != len(g.IDs) { // every server can send a token at a time
		err = t.Need(SetsChunks)
	}
	if err != nil {
		return frontend.Stream{}, err
	}
	stream, err := call(t, func(ctx context.Context) (frontend.Stream, error) {
		return t.streamer.DerenderStream(ctx, g.Output(), chunkLengths)
	})
	err = t.blame("stream", g.Streamed(chunkLengths), err)
	if t.recorder != nil { // joining the deltas takes time
		answer := snapshot.Answer{Reply: stream.Reply(), Malformed: len(stream.Problems) > 0}
		t.recordAnswer(g, chunkLengths, answer, err)
	}
	return stream, err
}

// Parse returns g's message from a whole parse, or from a stream where the front end has no other way.
// It also returns g, marked with the way that was taken.
func (t *Target) Parse(g *generation.Generation) (frontend.Reply, *generation.Generation, error) {
	reply, err := t.Derender(g)
	if !outcome.IsSkip(err) {
		return reply, g.Parsed(), err
	}
	stream, streamErr := t.Stream(g, g.PerToken())
	if outcome.IsSkip(streamErr) {
		return reply, g, err
	}
	return stream.Reply(), g.Streamed(g.PerToken()), streamErr
}

// call runs someone else's code, and turns its panic or hang into an error.
// A slow answer may only have queued behind others, so it is asked for again, alone, before it counts as a hang.
func call[T any](t *Target, f func(context.Context) (T, error)) (T, error) {
	t.alone.RLock()
	value, err := attempt(t, f)
	t.alone.RUnlock()
	if !errors.Is(err, context.DeadlineExceeded) || t.hangs.Load() >= maxHangs/2 {
		return value, err
	}
	t.alone.Lock()
	defer t.alone.Unlock()
	return attempt(t, f)
}

func attempt[T any](t *Target, f func(context.Context) (T, error)) (T, error) {
	type answer struct {
		value T
		err   error
	}
	ctx, cancel := context.WithTimeout(t.ctx, t.timeout)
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
		a.err = fmt.Errorf("no answer within %v: %w", t.timeout, ctx.Err())
	}
	return a.value, a.err
}

// fails has the cause of a call that fails or hangs, by its step.
var fails = map[string]*cause.Cause{
	"render": cause.RenderFails, "derender": cause.DerenderFails, "stream": cause.DerenderFails.When(finding.Streamed),
}

// blame says what an error of the front end means for a case.
func (t *Target) blame(step string, g *generation.Generation, err error) error {
	hung := errors.Is(err, context.DeadlineExceeded)
	if !hung {
		t.hangs.Store(0)
	} else if t.hangs.Add(1) >= maxHangs {
		return fmt.Errorf("%w: %d calls in a row hung, the last with: %w", frontend.ErrUnavailable, maxHangs, err)
	}
	if err == nil || errors.Is(err, frontend.ErrUnavailable) {
		return err
	}
	text := safetext.Head(strings.TrimPrefix(err.Error(), frontend.ErrRefused.Error()+": "), 400)
	var f finding.Finding
	what := step
	if t.player != nil { // it is asked through neither a render nor a derender route
		what = "the chat route"
	}
	switch {
	case errors.Is(err, script.ErrUndecided):
		return outcome.Undecidedf("%s", text)
	case errors.Is(err, errors.ErrUnsupported) && t.player != nil:
		return outcome.Skipf("%s", text)
	case errors.Is(err, errors.ErrUnsupported):
		return outcome.Skipf("%s", unsupportedStep(step, text))
	case errors.Is(err, script.ErrNotFollowed):
		return fmt.Errorf("%w: %w", outcome.Coveredf("%v", script.ErrNotFollowed), err)
	case hung:
		f = fails[step].Newf("%s hangs on valid input: %s", what, text)
	case errors.Is(err, frontend.ErrRefused) && step == "render" && t.refusesTools && len(g.Request.Tools) > 0:
		f = cause.RequestRefused.With("tools").
			Newf("the front end turns down even the simplest request with a tool: %s", text)
	case errors.Is(err, frontend.ErrRefused) && step == "render":
		// The client is told, and nothing is lost silently.
		f = cause.RequestRefused.Newf("the front end turns down a valid request: %s", text)
	default:
		f = fails[step].Newf("%s fails on valid input: %s", what, text)
	}
	return &outcome.Fault{Finding: f, Generation: g, Err: err}
}

// unsupportedStep says that a step is not offered. A grammar that we cannot read is our limit, and not the front end's.
func unsupportedStep(step, why string) string {
	if strings.HasPrefix(why, rendering.Unreadable) {
		return why
	}
	return fmt.Sprintf("the front end does not %s: %s", step, why)
}
