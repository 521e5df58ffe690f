package check

import (
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/reasoning"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/model"
)

// owners returns a front end in which the engine, the grammar, both or neither see to reasoning that the prompt has opened.
func owners(t *testing.T, engine, tag bool) faulty {
	m := tinyAs(t, "deepseek_v4")
	return faulty{model: m, rendered: func(_ chat.Request, r *frontend.Rendered) error {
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
	found := owners(t, true, true).catches(t, "unconstrained (reasoning)", "gate")
	if text := found.Repro.Tokens[*found.TokenIndex].Text; text != "</think>" {
		t.Errorf("the finding points at %q", text)
	}
	wantSound(t, owners(t, true, false).run(t, "gate", "stop", "sample"))
}

func TestNobodyOwnsReasoning(t *testing.T) {
	owners(t, false, false).catches(t, "rejected (reasoning)", "gate")
}

func TestProseMayFollowReasoning(t *testing.T) {
	faulty{model: tiny(t), cases: "required/reasoning", node: swapNodes("triggered_tags", func(node grammar.Format) grammar.Format {
		return node.With("at_least_one", chat.Bool(false))
	})}.catches(t, "no-call", "gate")
}

func TestGateWaitsThoughThinkingIsOff(t *testing.T) {
	faulty{model: tiny(t), cases: "required/one-call", rendered: func(_ chat.Request, r *frontend.Rendered) error {
		r.ReasoningEnded = new(false)
		return nil
	}}.catches(t, "unconstrained (no-reasoning)", "gate")
}

func TestBatchThatSpansTheGateReachesTheMatcher(t *testing.T) {
	found := wantFinding(t, owners(t, true, false).run(t, "gate"), finding.Warning, "unconstrained (batch, engine)")
	wantInMessage(t, found, `given all of "</think>\n`)
	wantNoFinding(t, owners(t, false, true).run(t, "gate"), "unconstrained (batch, engine)")
}

func TestBatchThatSpansTheGateLosesTheCall(t *testing.T) {
	m := tiny(t)
	closer, _ := m.Vocab().Lookup("</think>")
	// Only a batch with tokens on both sides of the closer goes wrong, and no single cut near it makes one that short.
	faulty{model: m, cases: "batches", stream: func(output frontend.Output, chunkLengths []int, stream *frontend.Stream) error {
		rest := output.IDs
		for _, n := range chunkLengths {
			if i := slices.Index(rest[:n], closer); n <= reasoning.MaxBatch && i > 0 && i < n-1 {
				stream.Deltas = slices.DeleteFunc(stream.Deltas, func(d chat.Delta) bool { return len(d.ToolCalls) > 0 })
			}
			rest = rest[n:]
		}
		return nil
	}}.catches(t, "call-lost (batch, streamed)", "gate")
}

func TestResponseTemplateLeavesRoomForReasoning(t *testing.T) {
	m := testmodel.Open(t, "google/gemma-4-E2B-it", model.Options{Dir: testenv.Models(t), Family: "hf"})
	wantSound(t, faulty{model: m, cases: "owner/response-format"}.run(t, "gate"))
}
