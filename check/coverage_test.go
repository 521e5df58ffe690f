package check_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check"
	"github.com/tokenzero/tokenzero/check/internal/rig"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/internal/verdict/layer"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/replay"
)

const callAndAnswer = "auto/one-call$|-cut-off$|no-tools/answer$|tool-calls$"

func layersChecked(results []finding.Result) string {
	return strings.Join(layer.CoverageOf(results).Checked().Names(), " ")
}

func TestCoverageNamesOnlyTheLayersThatSawACall(t *testing.T) {
	m := rig.Tiny(t)
	sound := frontend.Builtin{Model: m}
	for want, frontEnd := range map[string]any{
		"prompt grammar parser stream": sound,
		"prompt grammar":               struct{ frontend.Renderer }{sound},
		"parser":                       struct{ frontend.Derenderer }{sound},
		"parser stream":                struct{ frontend.Streamer }{sound},
		"prompt parser stream":         rig.FrontEnd{Model: m, Rendered: rig.WithoutGrammar},
		"prompt": rig.FrontEnd{Model: m, Rendered: func(request chat.Request, _ *frontend.Rendered) error {
			if len(request.Tools) > 0 {
				return errors.New("no tools here")
			}
			return nil
		}},
	} {
		only := []string{"prompt", "template", "values", "chunking"}
		if got := layersChecked(rig.Run(t, check.Options{Model: m, FrontEnd: frontEnd, Only: only, Keep: rig.Matching(callAndAnswer)})); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got := layersChecked(rig.Run(t, check.Options{Model: m, FrontEnd: sound, Keep: rig.Matching("/answer$")})); got != "" {
		t.Errorf("cases without a call covered %q", got)
	}
}

func TestNoCheckPassesOnATemplateThatWritesNoCall(t *testing.T) {
	const template = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content or '' }}<|im_end|>\n{% endfor %}" +
		"{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
	m := testmodel.Open(t, testenv.TinyModel(), model.Options{Template: template})
	losesCalls := rig.FrontEnd{Model: m, Reply: func(_ frontend.Output, reply *frontend.Reply) error {
		reply.Message.ToolCalls = nil
		return nil
	}}
	for _, only := range [][]string{nil, {"prompt"}, {"stop"}} {
		results := rig.Run(t, check.Options{Model: m, FrontEnd: losesCalls, Only: only, Keep: rig.Matching(callAndAnswer)})
		if err := layer.CoverageOf(results).Shortfall(nil); err == nil || !strings.Contains(err.Error(), "template") {
			t.Errorf("%q: checked %q; %v", only, layersChecked(results), err)
		}
	}
}

func TestFinishedCasesOutliveTheFrontEnd(t *testing.T) {
	m := rig.Tiny(t)
	for _, want := range []error{frontend.ErrUnavailable, context.Canceled} {
		ctx, cancel := context.WithCancel(t.Context())
		var finished atomic.Int32
		dies := rig.FrontEnd{Model: m, Reply: func(frontend.Output, *frontend.Reply) error {
			if finished.Load() < 3 {
				return nil
			} else if errors.Is(want, context.Canceled) {
				cancel()
			}
			return want
		}}
		results, err := check.Run(ctx, check.Options{Model: m, FrontEnd: dies, Only: []string{"values"}, Jobs: 1, Progress: func(int, int) { finished.Add(1) }})
		cancel()
		firstSkipped := slices.IndexFunc(results, func(r finding.Result) bool { return r.Skipped != "" })
		if !errors.Is(err, want) || firstSkipped != 3 || !strings.Contains(results[len(results)-1].Skipped, "the run ended") || len(rig.AllFindings(results)) > 0 {
			t.Errorf("got %v, with %d of %d results finished:%s", err, firstSkipped, len(results), rig.ListFindings(rig.AllFindings(results)))
		}
	}
}

func TestAFailedOrHungCallNamesItsStep(t *testing.T) {
	m := rig.Tiny(t)
	hang := func() error { return context.DeadlineExceeded }
	for name, f := range map[string]rig.FrontEnd{
		"derender-fails (streamed)":        {Stream: func(frontend.Output, []int, *frontend.Stream) error { return errors.New("broken pipe") }},
		"derender-fails (streamed): hangs": {Stream: func(frontend.Output, []int, *frontend.Stream) error { return hang() }},
		"render-fails": {Rendered: func(request chat.Request, _ *frontend.Rendered) error {
			if len(request.Tools) > 0 {
				return hang()
			}
			return nil
		}},
	} {
		f.Model = m
		options := check.Options{Model: m, FrontEnd: f, Only: []string{"chunking"}, Keep: rig.Matching("auto/one-call$"), Timeout: time.Minute}
		rig.WantFinding(t, rig.Run(t, options), finding.Error, name)
	}
}

func TestAUsersToolMeetsTheFaultThatASimplerCaseReports(t *testing.T) {
	m := rig.Tiny(t)
	losesCalls := rig.FrontEnd{Model: m, Reply: func(_ frontend.Output, reply *frontend.Reply) error {
		reply.Message.ToolCalls, reply.FinishReason = nil, "stop"
		return nil
	}}
	tools := []chat.Tool{{Name: "ping", Parameters: chat.MustParse(`{"type":"object","properties":{"host":{"type":"string"}},"required":["host"]}`)}}
	results := rig.Run(t, check.Options{Model: m, FrontEnd: losesCalls, Tools: tools, Only: []string{"values"}, Keep: rig.Matching("auto/(one-call|tool-ping-minimal)$")})
	if r := rig.ResultOf(t, results, "values", "auto/tool-ping-minimal"); !slices.Equal(r.Tools, []string{"ping"}) || !slices.Equal(r.SharedCauses, []finding.Kind{{Cause: "call-lost", Blame: finding.Server}}) {
		t.Errorf("got %+v", r)
	}
}

func TestTheCaseFileOfAParsersFaultFailsItsReplay(t *testing.T) {
	m := rig.Tiny(t)
	for name, f := range map[string]rig.FrontEnd{
		"values": {Reply: func(_ frontend.Output, reply *frontend.Reply) error {
			reply.Message.ToolCalls, reply.FinishReason = nil, "stop"
			return nil
		}},
		"chunking": {Stream: func(_ frontend.Output, _ []int, stream *frontend.Stream) error {
			stream.Deltas = nil
			return nil
		}},
	} {
		f.Model, f.Cases = m, "auto/one-call$"
		found := rig.WantFinding(t, f.Run(t, name), finding.Error, "call-lost")
		if want := map[string]string{"values": layer.Parser, "chunking": layer.Stream}[name]; found.Layer != want {
			t.Errorf("the fault is in the layer %q, want %q", found.Layer, want)
		}
		rig.WantFinding(t, replayed(t, found, nil), finding.Error, "call-lost")
	}
}

func TestTheCaseFileOfALaxGrammarFailsItsReplayUntilTheGrammarIsRight(t *testing.T) {
	lax := rig.RebuiltFor(rig.Tiny(t), func(r *chat.Request) { r.ToolChoice = chat.ToolChoice{} })
	lax.Cases = "required/one-call$"
	found := rig.WantFinding(t, lax.Run(t, "engaged"), finding.Error, "no-call (required-choice)")
	rig.WantFinding(t, replayed(t, found, nil), finding.Error, "no-call")
	rig.WantSound(t, replayed(t, found, lax.Sound()))
}

// replayed replays a finding's case file, with the grammar of another front end if one is given.
func replayed(t *testing.T, f finding.Finding, other frontend.Renderer) []finding.Result {
	t.Helper()
	file, err := cases.Decode(f.Repro.CaseFile)
	if err != nil {
		t.Fatal(err)
	}
	if other != nil {
		rendered, err := other.Render(t.Context(), *file.Cases[0].Request)
		if err != nil {
			t.Fatal(err)
		}
		file.Cases[0].Grammar = rendered.Grammar
	}
	results, err := replay.File(t.Context(), file, replay.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return results
}
