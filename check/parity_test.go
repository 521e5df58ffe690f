package check

import (
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/server/engine"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

const parity = "entry-point-parity"

// unparsed is the defect of a route whose content is the whole output, with or without its markers.
func unparsed(route, opener, closer string) func(string, chat.Value, forward) ([]chat.Value, error) {
	return answering(route, func(body, answer chat.Value) chat.Value {
		return eachChoice(answer, func(choice chat.Value) chat.Value {
			m := choice.Get("message")
			if !m.Given() || body.Get("tools").Given() {
				return choice
			}
			text := opener + m.Get("reasoning").Text() + closer + m.Get("content").Text()
			return choice.With("message", m.Without("reasoning", "reasoning_content").With("content", chat.String(text)))
		})
	})
}

func TestParityDiagnosesABatchThatStripsMarkers(t *testing.T) {
	f := faultyServer{model: tiny(t), around: unparsed(openai.BatchRoute, "\n", "\n\n\n")}.shows(t, parity, finding.Error, "marker-stripped (other-route)")
	if !strings.Contains(f.Repro.Command, openai.BatchRoute) {
		t.Errorf("the reproduction is %q", f.Repro.Command)
	}
}

func TestParityDiagnosesGemmasBareThought(t *testing.T) {
	gemma := realModel(t, "google/gemma-4-E2B-it")
	faultyServer{model: gemma, around: unparsed(openai.BatchRoute, "thought\n", "\n")}.shows(t, parity, finding.Error, "marker-stripped (other-route)")
	faultyServer{model: gemma, around: unparsed(openai.BatchRoute, "<|channel>thought\n", "\n<channel|>")}.shows(t, parity, finding.Error, "content-added (other-route)")
}

func TestParityTellsKeptMarkersFromStrippedOnes(t *testing.T) {
	faultyServer{model: tiny(t), around: unparsed(openai.BatchRoute, "<think>\n", "\n</think>\n\n")}.shows(t, parity, finding.Error, "content-added (other-route)")
}

func TestParityDiagnosesStrippingOnWholeChat(t *testing.T) {
	results := faultyServer{model: tiny(t), around: unparsed(openai.ChatRoute, "\n", "\n\n\n")}.run(t, parity)
	if f := wantFinding(t, results, finding.Error, "marker-stripped (other-route)"); !strings.HasSuffix(f.Case, "chat/answer") {
		t.Errorf("blames %s", f.Case)
	}
}

func TestParityCatchesABatchInOrderOfFinishing(t *testing.T) {
	faultyServer{model: tiny(t), around: answering(openai.BatchRoute, func(_, answer chat.Value) chat.Value {
		return eachChoice(answer, func(c chat.Value) chat.Value {
			index, _ := c.Get("index").Int()
			return c.With("index", chat.Int(1-index))
		})
	})}.shows(t, parity, finding.Error, "route-fails (batch)")
}

func TestParityCatchesACallThatOneRouteLoses(t *testing.T) {
	faultyServer{model: tiny(t), around: answering(openai.ChatRoute, func(_, event chat.Value) chat.Value {
		return eachChoice(event, func(c chat.Value) chat.Value { return c.With("delta", c.Get("delta").Without("tool_calls")) })
	})}.shows(t, parity, finding.Error, "call-lost")
	faultyServer{model: tiny(t), around: answering(openai.ResponsesRoute, func(_, response chat.Value) chat.Value {
		return response.With("output", chat.Array(slices.DeleteFunc(slices.Clone(response.Get("output").Items()), func(item chat.Value) bool {
			return item.Get("type").Text() == "function_call"
		})...))
	})}.shows(t, parity, finding.Error, "call-lost")
}

func TestParityDoesNotBlameARouteForOtherTokens(t *testing.T) {
	m := tiny(t)
	k, _ := m.Vocab().Lookup("k")
	results := faultyServer{model: m, chunk: func(r engine.Request, c *engine.Chunk) {
		if i := slices.Index(c.IDs, k); i >= 0 && r.Chat.Extra.Get("stream").True() {
			c.IDs = slices.Replace(slices.Clone(c.IDs), i, i+1, k+1)
		}
	}}.run(t, parity)
	wantSound(t, results)
	if !slices.ContainsFunc(results, func(r finding.Result) bool { return strings.Contains(r.Skipped, "other tokens") }) {
		t.Error("no case was skipped for its tokens")
	}
}
