package check

import (
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
)

const handOff = "boundary-hand-off"

func TestHandOffCatchesAParserThatWaitsForAFurtherDelta(t *testing.T) {
	for _, mode := range []chat.Mode{chat.Auto, chat.Required, chat.Named} {
		f := faulty{model: tinyK2(t)}
		f.stream = func(output frontend.Output, lengths []int, stream *frontend.Stream) error {
			last := f.model.Vocab().Decode(output.IDs[len(output.IDs)-lengths[len(lengths)-1]:])
			if output.Request.Mode() == mode && strings.Contains(last, "</ifm|think>") {
				stream.Deltas[len(stream.Deltas)-1].ToolCalls, stream.FinishReason = nil, "stop"
			}
			return nil
		}
		if found := f.catches(t, "call-lost", handOff); !strings.Contains(found.Case, string(mode)) {
			t.Errorf("under %s it blames %s", mode, found.Case)
		}
	}
}

func TestHandOffCatchesTheArraysBracketInTheArguments(t *testing.T) {
	f := faulty{model: tinyK2(t)}
	f.stream = func(output frontend.Output, lengths []int, stream *frontend.Stream) error {
		if slices.Max(lengths) > 1 && strings.Contains(f.model.Vocab().Decode(output.IDs), `[{"name"`) {
			stream.Deltas = append(stream.Deltas, chat.Delta{ToolCalls: []chat.ToolCallDelta{{ToolCall: chat.ToolCall{Arguments: "]"}}}})
		}
		return nil
	}
	f.catches(t, "arguments-broken", handOff)
}

func TestHandOffWarnsOfK2sDivergences(t *testing.T) {
	m := tinyK2(t)
	if found := allFindings(faulty{model: m}.run(t, handOff)); len(found) > 0 {
		t.Errorf("a sound front end has findings:%s", listFindings(found))
	}
	omitsEmpty := faulty{model: m, stream: func(_ frontend.Output, _ []int, stream *frontend.Stream) error {
		stream.Deltas = slices.DeleteFunc(stream.Deltas, func(d chat.Delta) bool { return d.Reasoning != nil && *d.Reasoning == "" && d.Content == nil })
		return nil
	}}
	wantFinding(t, omitsEmpty.run(t, handOff), finding.Warning, "framing-kept (empty-reasoning)")
	eager := faulty{model: m, stream: func(output frontend.Output, _ []int, stream *frontend.Stream) error {
		if text := m.Vocab().Decode(output.IDs[:len(output.IDs)-1]); !strings.Contains(text, "</ifm|think>") {
			stream.Deltas = []chat.Delta{{Reasoning: &text}}
		}
		return nil
	}}
	wantFinding(t, eager.run(t, handOff), finding.Warning, "format-ambiguous (unclosed-reasoning)")
	runsEarlyMarkup := faulty{model: m, reply: func(_ frontend.Output, reply *frontend.Reply) error {
		if strings.Contains(reply.Message.ReasoningText(), "<ifm|tool_calls>") {
			reply.Message.ToolCalls = []chat.ToolCall{{Name: "tide", Arguments: "{}"}}
		}
		return nil
	}}
	wantFinding(t, runsEarlyMarkup.run(t, handOff), finding.Warning, "format-ambiguous (unclosed-reasoning)")
}

func TestHandOffWarnsOfGlimmersBlankReasoning(t *testing.T) {
	keepsBlank := faulty{model: realModel(t, "meta-models/Muse-Glimmer-30B"), reply: func(_ frontend.Output, reply *frontend.Reply) error {
		reply.Message.Reasoning = new(" \n")
		return nil
	}}
	wantFinding(t, keepsBlank.run(t, handOff), finding.Warning, "framing-kept (blank-reasoning)")
}
