// Package snapshot stores what a front end does with each fixture as a case file, and shows how a
// later run differs. [Take] does so for a user's front end, and [Shipped] for our own grammars.
package snapshot

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/bridge/rendering"
	"github.com/tokenzero/tokenzero/internal/fixture"
	"github.com/tokenzero/tokenzero/internal/format/probe"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/model"
)

// Check is the name under which a snapshot's results are reported.
const Check = "snapshot"

// marker is the member that tells a snapshot from any other case file. Only a snapshot is ever replaced or removed.
const marker = "snapshot"

// Snapshot is what a front end does today.
type Snapshot struct {
	file    *cases.File
	results []finding.Result // one for each fixture
}

// Take puts every fixture to a front end, which may have either half of the interface.
// The cases name the level that it runs at, so that negative controls ask no more of their grammars.
func Take(ctx context.Context, m *model.Model, frontEnd any, level family.StrictLevel) (*Snapshot, error) {
	var fixtures []fixture.Fixture
	callIDs := probe.Template(m.Render).CallIDs()
	for _, x := range slices.Concat(fixture.WithGrammar(m.Family()), fixture.WithoutGrammar(m.Family())) {
		if !x.FinalOutputOnly && x.StrictLevel == "" { // no request can ask for these
			fixtures = append(fixtures, x.WithCallIDs(callIDs))
		}
	}
	write := func(x fixture.Fixture) (model.Completion, error) { return m.Completion(x.Request, x.Message) }
	return take(ctx, m, frontEnd, level, fixtures, write)
}

func take(ctx context.Context, m *model.Model, frontEnd any, level family.StrictLevel,
	fixtures []fixture.Fixture, write func(fixture.Fixture) (model.Completion, error),
) (*Snapshot, error) {
	s := &Snapshot{file: NewFile(m)}
	s.file.Extra = chat.Object().With(marker, chat.Bool(true))
	answered := false
	for _, x := range fixtures {
		if level != family.StrictParameter {
			x.StrictLevel = level
		}
		t := &taker{ctx: ctx, frontEnd: frontEnd, result: s.result(x.Variant), write: write}
		err := t.take(m, x)
		switch {
		case errors.Is(err, model.ErrRefused), errors.Is(err, model.ErrNoSplit):
			t.result.Skipped = err.Error()
		case err != nil:
			return nil, fmt.Errorf("%s: %w", t.result.Case, err)
		default:
			s.file.Cases = append(s.file.Cases, t.made)
		}
		s.results, answered = append(s.results, t.result), answered || t.answered
	}
	if !answered {
		return nil, fmt.Errorf("nothing to lock: %s", s.whyEmpty())
	}
	s.file.Embed(m.Vocab())
	return s, nil
}

func (s *Snapshot) whyEmpty() string {
	switch first := s.results[0]; {
	case len(s.file.Cases) == 0:
		return first.Skipped
	case len(first.Findings) > 0:
		return "no call to the front end succeeds; " + first.Findings[0].Actual
	}
	return "the front end neither renders nor derenders"
}

func (s *Snapshot) result(variant string) finding.Result {
	name := s.file.Name(cases.Case{Variant: variant})
	return finding.Result{Check: Check, Model: s.file.Model(), Case: name, Notes: []string{"full vocabulary (" + s.file.Fidelity + ")"}}
}

// taker makes one case.
type taker struct {
	ctx      context.Context
	frontEnd any
	made     cases.Case
	result   finding.Result
	answered bool
	write    func(fixture.Fixture) (model.Completion, error)
}

func (t *taker) take(m *model.Model, x fixture.Fixture) error {
	completion, err := t.write(x)
	if err != nil {
		return fmt.Errorf("%s: %w", x.Variant, err)
	}
	t.made = caseOf(x, completion)
	output := frontend.Output{Request: x.Request, PromptIDs: completion.PromptIDs, IDs: completion.IDs, FinishReason: "stop"}
	if renderer, ok := t.frontEnd.(frontend.Renderer); ok {
		rendered, err := renderer.Render(t.ctx, x.Request)
		if err := t.keep("rendered", describeRendered(m, rendered), err); err != nil {
			return err
		}
		if t.made.Grammar = rendered.Grammar; len(rendered.PromptIDs) > 0 {
			output.PromptIDs = rendered.PromptIDs
		}
	}
	if derenderer, ok := t.frontEnd.(frontend.Derenderer); ok {
		reply, err := derenderer.Derender(t.ctx, output)
		if err := t.keep("derendered", describeReply(reply), err); err != nil {
			return err
		}
	}
	if streamer, ok := t.frontEnd.(frontend.Streamer); ok {
		stream, err := streamer.DerenderStream(t.ctx, output, slices.Repeat([]int{1}, len(output.IDs)))
		return t.keep("streamed", describeReply(stream.Reply()), err)
	}
	return nil
}

// keep stores an answer, or else that the call fails. It leaves out an error's words, which may differ from run to run.
func (t *taker) keep(field string, answer chat.Value, err error) error {
	switch {
	case err == nil:
		t.answered = true
	case errors.Is(err, errors.ErrUnsupported):
		return nil
	case errors.Is(err, frontend.ErrUnavailable), errors.Is(err, context.DeadlineExceeded), t.ctx.Err() != nil:
		return err
	default:
		if answer = chat.String("failed"); errors.Is(err, frontend.ErrRefused) {
			answer = chat.String("refused")
		}
		f := cause.FailureLocked.Newf("the snapshot holds %s as %s", field, answer)
		f.Check, f.Case, f.Actual = Check, t.result.Case, safetext.Head(err.Error(), 400)
		cause.Fired(f)
		t.result.Findings = append(t.result.Findings, f)
	}
	t.made.Extra = t.made.Extra.With(field, answer)
	return nil
}

// describeRendered keeps only the end of the prompt, because some templates print today's date.
func describeRendered(m *model.Model, r frontend.Rendered) chat.Value {
	v := chat.Object()
	if n := len(r.PromptIDs); n > 0 {
		v = v.With("prompt_end", chat.String(m.Vocab().Decode(r.PromptIDs[max(0, n-tailTokens):])))
	}
	if r.ReasoningEnded != nil {
		v = v.With("reasoning_ended", chat.Bool(*r.ReasoningEnded))
	}
	if len(r.StopIDs) > 0 && !slices.Equal(r.StopIDs, m.StopIDs()) && !slices.Equal(r.StopIDs, rendering.VLLMStopIDs(m)) {
		v = v.With("stop_token_ids", chat.ArrayOf(slices.Sorted(slices.Values(r.StopIDs)), chat.Int))
	}
	if r.SkipSpecialTokens {
		v = v.With("skip_special_tokens", chat.Bool(true))
	}
	return v
}

// describeReply leaves out the calls' IDs, which are random.
func describeReply(r frontend.Reply) chat.Value {
	r.Message.ToolCalls = slices.Clone(r.Message.ToolCalls)
	for i := range r.Message.ToolCalls {
		r.Message.ToolCalls[i].ID = ""
	}
	return r.Message.Value().Without("role").With("finish_reason", chat.String(r.FinishReason))
}
