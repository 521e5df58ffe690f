package gate_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/checks/gate"
	"github.com/tokenzero/tokenzero/check/internal/rig"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/model"
)

// owners returns a front end in which the engine, the grammar, both or neither see to reasoning that the prompt has opened.
func owners(t *testing.T, engine, tag bool) rig.FrontEnd {
	m := rig.TinyAs(t, "deepseek_v4")
	return rig.FrontEnd{Model: m, Rendered: func(_ chat.Request, r *frontend.Rendered) error {
		if r.Grammar == nil || !strings.HasSuffix(m.Vocab().Decode(r.PromptIDs), "<think>") {
			return nil
		}
		g := *r.Grammar
		if !tag {
			g.Format = grammar.Sequence(g.Format.Children()[1:]...)
		}
		if engine {
			g.Coverage = grammar.FinalOutputOnly
		}
		r.Grammar, r.ReasoningEnded = &g, new(!engine)
		return nil
	}}
}

func TestEngineAndGrammarBothOwnReasoning(t *testing.T) {
	found := owners(t, true, true).Catches(t, "unconstrained (reasoning)", "gate")
	if text := found.Repro.Tokens[*found.TokenIndex].Text; text != "</think>" {
		t.Errorf("the finding points at %q", text)
	}
	rig.WantSound(t, owners(t, true, false).Run(t, "gate", "stop", "sample"))
}

func TestNobodyOwnsReasoning(t *testing.T) {
	owners(t, false, false).Catches(t, "rejected (reasoning)", "gate")
}

func TestProseMayFollowReasoning(t *testing.T) {
	rig.FrontEnd{Model: rig.Tiny(t), Cases: "required/reasoning", Node: rig.SwapNodes("triggered_tags", func(node grammar.Format) grammar.Format {
		return node.With("at_least_one", chat.Bool(false))
	})}.Catches(t, "no-call", "gate")
}

func TestGateWaitsThoughThinkingIsOff(t *testing.T) {
	rig.FrontEnd{Model: rig.Tiny(t), Cases: "required/one-call", Rendered: func(_ chat.Request, r *frontend.Rendered) error {
		r.ReasoningEnded = new(false)
		return nil
	}}.Catches(t, "unconstrained (no-reasoning)", "gate")
}

func TestBatchThatSpansTheGateReachesTheMatcher(t *testing.T) {
	found := rig.WantFinding(t, owners(t, true, false).Run(t, "gate"), finding.Warning, "unconstrained (batch, engine)")
	rig.WantText(t, found.Message, `given all of "</think>\n`)
	rig.WantNoFinding(t, owners(t, false, true).Run(t, "gate"), "unconstrained (batch, engine)")
}

func TestBatchThatSpansTheGateLosesTheCall(t *testing.T) {
	m := rig.Tiny(t)
	closer, _ := m.Vocab().Lookup("</think>")
	// Only a batch with tokens on both sides of the closer goes wrong, and no single cut near it makes one that short.
	rig.FrontEnd{Model: m, Cases: "batches", Stream: func(output frontend.Output, chunkLengths []int, stream *frontend.Stream) error {
		rest := output.IDs
		for _, n := range chunkLengths {
			if i := slices.Index(rest[:n], closer); n <= gate.MaxBatch && i > 0 && i < n-1 {
				stream.Deltas = slices.DeleteFunc(stream.Deltas, func(d chat.Delta) bool { return len(d.ToolCalls) > 0 })
			}
			rest = rest[n:]
		}
		return nil
	}}.Catches(t, "call-lost (batch, streamed)", "gate")
}

func TestResponseTemplateLeavesRoomForReasoning(t *testing.T) {
	m := testmodel.Open(t, "google/gemma-4-E2B-it", model.Options{Dir: testenv.Models(t), Family: "hf"})
	rig.WantSound(t, rig.FrontEnd{Model: m, Cases: "owner/response-format"}.Run(t, "gate"))
}
