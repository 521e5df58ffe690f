package check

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
	m := tiny(t)
	sound := frontend.Builtin{Model: m}
	for want, frontEnd := range map[string]any{
		"prompt grammar parser stream": sound,
		"prompt grammar":               struct{ frontend.Renderer }{sound},
		"parser":                       struct{ frontend.Derenderer }{sound},
		"parser stream":                struct{ frontend.Streamer }{sound},
		"prompt parser stream":         faulty{model: m, rendered: withoutGrammar},
		"prompt": faulty{model: m, rendered: func(request chat.Request, _ *frontend.Rendered) error {
			if len(request.Tools) > 0 {
				return errors.New("no tools here")
			}
			return nil
		}},
	} {
		only := []string{"prompt", "template", "values", "chunking"}
		if got := layersChecked(runChecks(t, Options{Model: m, FrontEnd: frontEnd, Only: only, Keep: matching(callAndAnswer)})); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got := layersChecked(runChecks(t, Options{Model: m, FrontEnd: sound, Keep: matching("/answer$")})); got != "" {
		t.Errorf("cases without a call covered %q", got)
	}
}

func TestNoCheckPassesOnATemplateThatWritesNoCall(t *testing.T) {
	const template = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content or '' }}<|im_end|>\n{% endfor %}" +
		"{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
	m := testmodel.Open(t, testenv.TinyModel(), model.Options{Template: template})
	losesCalls := faulty{model: m, reply: func(_ frontend.Output, reply *frontend.Reply) error {
		reply.Message.ToolCalls = nil
		return nil
	}}
	for _, only := range [][]string{nil, {"prompt"}, {"stop"}} {
		results := runChecks(t, Options{Model: m, FrontEnd: losesCalls, Only: only, Keep: matching(callAndAnswer)})
		if err := layer.CoverageOf(results).Shortfall(nil); err == nil || !strings.Contains(err.Error(), "template") {
			t.Errorf("%q: checked %q; %v", only, layersChecked(results), err)
		}
	}
}

func TestFinishedCasesOutliveTheFrontEnd(t *testing.T) {
	m := tiny(t)
	for _, want := range []error{frontend.ErrUnavailable, context.Canceled} {
		ctx, cancel := context.WithCancel(t.Context())
		var finished atomic.Int32
		dies := faulty{model: m, reply: func(frontend.Output, *frontend.Reply) error {
			if finished.Load() < 3 {
				return nil
			} else if errors.Is(want, context.Canceled) {
				cancel()
			}
			return want
		}}
		results, err := Run(ctx, Options{Model: m, FrontEnd: dies, Only: []string{"values"}, Jobs: 1, Progress: func(int, int) { finished.Add(1) }})
		cancel()
		firstSkipped := slices.IndexFunc(results, func(r finding.Result) bool { return r.Skipped != "" })
		if !errors.Is(err, want) || firstSkipped != 3 || !strings.Contains(results[len(results)-1].Skipped, "the run ended") || len(allFindings(results)) > 0 {
			t.Errorf("got %v, with %d of %d results finished:%s", err, firstSkipped, len(results), listFindings(allFindings(results)))
		}
	}
}

func TestAFailedOrHungCallNamesItsStep(t *testing.T) {
	m := tiny(t)
	hang := func() error { return context.DeadlineExceeded }
	for name, f := range map[string]faulty{
		"derender-fails (streamed)":        {stream: func(frontend.Output, []int, *frontend.Stream) error { return errors.New("broken pipe") }},
		"derender-fails (streamed): hangs": {stream: func(frontend.Output, []int, *frontend.Stream) error { return hang() }},
		"render-fails": {rendered: func(request chat.Request, _ *frontend.Rendered) error {
			if len(request.Tools) > 0 {
				return hang()
			}
			return nil
		}},
	} {
		f.model = m
		options := Options{Model: m, FrontEnd: f, Only: []string{"chunking"}, Keep: matching("auto/one-call$"), Timeout: time.Minute}
		wantFinding(t, runChecks(t, options), finding.Error, name)
	}
}

func TestAUsersToolMeetsTheFaultThatASimplerCaseReports(t *testing.T) {
	m := tiny(t)
	losesCalls := faulty{model: m, reply: func(_ frontend.Output, reply *frontend.Reply) error {
		reply.Message.ToolCalls, reply.FinishReason = nil, "stop"
		return nil
	}}
	tools := []chat.Tool{{Name: "ping", Parameters: chat.MustParse(`{"type":"object","properties":{"host":{"type":"string"}},"required":["host"]}`)}}
	results := runChecks(t, Options{Model: m, FrontEnd: losesCalls, Tools: tools, Only: []string{"values"}, Keep: matching("auto/(one-call|tool-ping-minimal)$")})
	if r := resultOf(t, results, "values", "auto/tool-ping-minimal"); !slices.Equal(r.Tools, []string{"ping"}) || !slices.Equal(r.SharedCauses, []finding.Kind{{Cause: "call-lost", Blame: finding.Server}}) {
		t.Errorf("got %+v", r)
	}
}

func TestTheCaseFileOfAParsersFaultFailsItsReplay(t *testing.T) {
	m := tiny(t)
	for check, f := range map[string]faulty{
		"values": {reply: func(_ frontend.Output, reply *frontend.Reply) error {
			reply.Message.ToolCalls, reply.FinishReason = nil, "stop"
			return nil
		}},
		"chunking": {stream: func(_ frontend.Output, _ []int, stream *frontend.Stream) error {
			stream.Deltas = nil
			return nil
		}},
	} {
		f.model, f.cases = m, "auto/one-call$"
		found := wantFinding(t, f.run(t, check), finding.Error, "call-lost")
		if want := map[string]string{"values": layer.Parser, "chunking": layer.Stream}[check]; found.Layer != want {
			t.Errorf("the fault is in the layer %q, want %q", found.Layer, want)
		}
		wantFinding(t, replayed(t, found, nil), finding.Error, "call-lost")
	}
}

func TestTheCaseFileOfALaxGrammarFailsItsReplayUntilTheGrammarIsRight(t *testing.T) {
	lax := rebuiltFor(tiny(t), func(r *chat.Request) { r.ToolChoice = chat.ToolChoice{} })
	lax.cases = "required/one-call$"
	found := wantFinding(t, lax.run(t, "engaged"), finding.Error, "no-call (required-choice)")
	wantFinding(t, replayed(t, found, nil), finding.Error, "no-call")
	wantSound(t, replayed(t, found, lax.sound()))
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
