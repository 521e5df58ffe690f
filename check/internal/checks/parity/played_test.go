package parity_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check"
	"github.com/tokenzero/tokenzero/check/internal/rig"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/server/engine"
	"github.com/tokenzero/tokenzero/internal/server/serve"
	"github.com/tokenzero/tokenzero/internal/target/script"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

// scriptedRoutes is our own chat and Responses routes as a [script.Player], with a defect.
type scriptedRoutes struct {
	frontend.Builtin
	server *serve.Server
	defect func(script.Script, *script.Played) error
}

// performance carries a script to the engine, and the engine's request back.
type performance struct {
	script   script.Script
	rendered frontend.Rendered
}

type performanceKey struct{}

func playOnRoutes(t *testing.T, only, cases string, defect func(script.Script, *script.Played) error) []finding.Result {
	t.Helper()
	builtin := frontend.Builtin{Model: rig.Tiny(t)}
	server, err := serve.New(serve.Options{Model: builtin.Model, Engine: engine.Func(perform)})
	if err != nil {
		t.Fatal(err)
	}
	return rig.Run(t, check.Options{Model: builtin.Model, FrontEnd: scriptedRoutes{builtin, server, defect}, Only: []string{only}, Keep: rig.Matching(cases)})
}

func perform(ctx context.Context, request engine.Request) iter.Seq2[engine.Chunk, error] {
	p := ctx.Value(performanceKey{}).(*performance)
	p.rendered = request.Rendered
	return engine.Playback{Cases: []cases.Case{{IDs: p.script.IDs}}, ChunkSizes: p.script.ChunkLengths}.Generate(ctx, request)
}

func (scriptedRoutes) SetsChunks() bool { return true }

func (scriptedRoutes) Command(s script.Script) string { return "play " + s.Route }

func (r scriptedRoutes) Play(ctx context.Context, s script.Script) (script.Played, error) {
	body, err := s.Body(openai.VLLM, len(s.IDs))
	if err != nil || s.Route == openai.MessagesRoute {
		return script.Played{}, fmt.Errorf("%w: no such route or member", errors.ErrUnsupported)
	}
	p := &performance{script: s}
	played, err := s.Send(context.WithValue(ctx, performanceKey{}, p), r.server, body)
	played.Followed, played.Chunked, played.Rendered = true, true, &p.rendered
	if err == nil && r.defect != nil {
		err = r.defect(s, &played)
	}
	return played, err
}

// onResponses returns a defect of that route alone.
func onResponses(defect func(script.Script, *script.Played)) func(script.Script, *script.Played) error {
	return func(s script.Script, p *script.Played) error {
		if s.Route == openai.ResponsesRoute {
			defect(s, p)
		}
		return nil
	}
}

func wantSkips(t *testing.T, results []finding.Result, reason string) {
	t.Helper()
	for _, r := range results {
		if !strings.Contains(r.Skipped, reason) || len(r.Findings) > 0 {
			t.Errorf("%s: got the skip %q and %d findings, want the skip %q", r.Case, r.Skipped, len(r.Findings), reason)
		}
	}
}

func TestSoundScriptedRoutesPass(t *testing.T) {
	const turns = `/(one-call|reasoning|two-calls|tool-result|schema|scripted)$`
	for only, least := range map[string]int{"values": 10, "chunking": 10, "entry-point-parity": 20, "responses-stream": 11} {
		results := playOnRoutes(t, only, turns, nil)
		judged := slices.DeleteFunc(slices.Clone(results), func(r finding.Result) bool { return r.Skipped != "" })
		rig.WantSound(t, results)
		if len(judged) < least {
			t.Errorf("%s judged %d of %d cases, want at least %d", only, len(judged), len(results), least)
		}
	}
	wantSkips(t, playOnRoutes(t, "entry-point-parity", `/messages(-stream)?/`, nil), "no such route")
	wantSkips(t, playOnRoutes(t, "prompt-state", ``, nil), "takes no prompt IDs")
}

func TestARouteIsBlamedOnlyForWhatChatGetsRight(t *testing.T) {
	const twoCalls = `/responses/auto/(one-call|two-calls|three-calls)$`
	keepOne := func(_ script.Script, p *script.Played) {
		p.Message.ToolCalls = p.Message.ToolCalls[:min(1, len(p.Message.ToolCalls))]
	}
	results := playOnRoutes(t, "entry-point-parity", twoCalls, onResponses(keepOne))
	f := rig.WantFinding(t, results, finding.Error, "call-lost (two-calls)")
	if len(rig.AllFindings(results)) != 1 || f.Repro.Command != "play /v1/responses" || !f.Repro.Request.Get("input").Given() {
		t.Errorf("want one finding, with the request to Responses:%s", rig.ListFindings(rig.AllFindings(results)))
	}
	wantSkips(t, playOnRoutes(t, "entry-point-parity", `/responses/auto/two-calls$`, func(s script.Script, p *script.Played) error {
		keepOne(s, p)
		return nil
	}), "the chat route gets this output wrong too")
}

func TestFaultsOfAScriptedRoute(t *testing.T) {
	without := func(events []chat.Value, text string) []chat.Value {
		return slices.DeleteFunc(events, func(e chat.Value) bool { return strings.Contains(e.String(), text) })
	}
	for _, c := range []struct {
		only, cases, cause, message string
		defect                      func(script.Script, *script.Played)
	}{
		{"entry-point-parity", `/responses-stream/auto/reasoning$`, "reasoning-lost", "the end of reasoning and the call in one delta", func(s script.Script, p *script.Played) {
			if len(s.ChunkLengths) == 2 {
				p.Events = without(p.Events, `"output_index":0`)
			}
		}},
		{"entry-point-parity", `/responses/required/one-call$`, "no-grammar", "though chat gives it one", func(_ script.Script, p *script.Played) { p.Rendered.Grammar = nil }},
		{"responses-stream", `/events/auto/one-call$`, "event-order", "before response.created", func(_ script.Script, p *script.Played) {
			p.Events = p.Events[min(1, len(p.Events)):]
		}},
		{"responses-stream", `/truncation/scripted$`, "truncation-hidden", "cut off", func(_ script.Script, p *script.Played) { p.FinishReason = "stop" }},
		{"responses-stream", `/truncation/scripted$`, "reasoning-as-content (responses-route, cut-off)", "as the answer", func(s script.Script, p *script.Played) {
			if s.Cut {
				p.Message.Content, p.Message.Reasoning = p.Message.Reasoning, nil
			}
		}},
	} {
		found := rig.AllFindings(playOnRoutes(t, c.only, c.cases, onResponses(c.defect)))
		if len(found) != 1 || !rig.HasKind(found[0], c.cause) || !strings.Contains(found[0].Message, c.message) {
			t.Errorf("want %s, saying %q:%s", c.cause, c.message, rig.ListFindings(found))
		}
	}
	rig.WantFinding(t, playOnRoutes(t, "entry-point-parity", `/responses/auto/one-call$`, func(s script.Script, _ *script.Played) error {
		if s.Route == openai.ResponsesRoute {
			return fmt.Errorf("%w: after the model has written", frontend.ErrRefused)
		}
		return nil
	}), finding.Error, "route-fails")
}

func TestWhatAPlayerDidNotShowIsNotJudged(t *testing.T) {
	wantSkips(t, playOnRoutes(t, "chunking", `/auto/two-calls$`, func(s script.Script, p *script.Played) error {
		p.Chunked = !s.Stream
		return nil
	}), "chunks one by one")
	wantSkips(t, playOnRoutes(t, "entry-point-parity", `/responses/auto/one-call$`, onResponses(func(_ script.Script, p *script.Played) {
		p.Followed, p.Message = false, chat.Message{}
	})), "kept the model from writing")
	wantSkips(t, playOnRoutes(t, "entry-point-parity", `/responses/auto/one-call$`, onResponses(func(_ script.Script, p *script.Played) {
		p.Rendered.PromptIDs, p.Message = []int{1, 2, 3}, chat.Message{}
	})), "prompt ends otherwise")
}
