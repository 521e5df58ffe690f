package handoff_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/rig"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
)

const handOff = "boundary-hand-off"

func TestHandOffCatchesAParserThatWaitsForAFurtherDelta(t *testing.T) {
	for _, mode := range []chat.Mode{chat.Auto, chat.Required, chat.Named} {
		f := rig.FrontEnd{Model: rig.TinyK2(t)}
		f.Stream = func(output frontend.Output, lengths []int, stream *frontend.Stream) error {
			last := f.Model.Vocab().Decode(output.IDs[len(output.IDs)-lengths[len(lengths)-1]:])
			if output.Request.Mode() == mode && strings.Contains(last, "</ifm|think>") {
				stream.Deltas[len(stream.Deltas)-1].ToolCalls, stream.FinishReason = nil, "stop"
			}
			return nil
		}
		if found := f.Catches(t, "call-lost", handOff); !strings.Contains(found.Case, string(mode)) {
			t.Errorf("under %s it blames %s", mode, found.Case)
		}
	}
}

func TestHandOffCatchesTheArraysBracketInTheArguments(t *testing.T) {
	f := rig.FrontEnd{Model: rig.TinyK2(t)}
	f.Stream = func(output frontend.Output, lengths []int, stream *frontend.Stream) error {
		if slices.Max(lengths) > 1 && strings.Contains(f.Model.Vocab().Decode(output.IDs), `[{"name"`) {
			stream.Deltas = append(stream.Deltas, chat.Delta{ToolCalls: []chat.ToolCallDelta{{ToolCall: chat.ToolCall{Arguments: "]"}}}})
		}
		return nil
	}
	f.Catches(t, "arguments-broken", handOff)
}

func TestHandOffWarnsOfK2sDivergences(t *testing.T) {
	m := rig.TinyK2(t)
	if found := rig.AllFindings(rig.FrontEnd{Model: m}.Run(t, handOff)); len(found) > 0 {
		t.Errorf("a sound front end has findings:%s", rig.ListFindings(found))
	}
	omitsEmpty := rig.FrontEnd{Model: m, Stream: func(_ frontend.Output, _ []int, stream *frontend.Stream) error {
		stream.Deltas = slices.DeleteFunc(stream.Deltas, func(d chat.Delta) bool { return d.Reasoning != nil && *d.Reasoning == "" && d.Content == nil })
		return nil
	}}
	rig.WantFinding(t, omitsEmpty.Run(t, handOff), finding.Warning, "framing-kept (empty-reasoning)")
	eager := rig.FrontEnd{Model: m, Stream: func(output frontend.Output, _ []int, stream *frontend.Stream) error {
		if text := m.Vocab().Decode(output.IDs[:len(output.IDs)-1]); !strings.Contains(text, "</ifm|think>") {
			stream.Deltas = []chat.Delta{{Reasoning: &text}}
		}
		return nil
	}}
	rig.WantFinding(t, eager.Run(t, handOff), finding.Warning, "format-ambiguous (unclosed-reasoning)")
	runsEarlyMarkup := rig.FrontEnd{Model: m, Reply: func(_ frontend.Output, reply *frontend.Reply) error {
		if strings.Contains(reply.Message.ReasoningText(), "<ifm|tool_calls>") {
			reply.Message.ToolCalls = []chat.ToolCall{{Name: "tide", Arguments: "{}"}}
		}
		return nil
	}}
	rig.WantFinding(t, runsEarlyMarkup.Run(t, handOff), finding.Warning, "format-ambiguous (unclosed-reasoning)")
}

func TestHandOffWarnsOfGlimmersBlankReasoning(t *testing.T) {
	keepsBlank := rig.FrontEnd{Model: testmodel.Real(t, "meta-models/Muse-Glimmer-30B"), Reply: func(_ frontend.Output, reply *frontend.Reply) error {
		reply.Message.Reasoning = new(" \n")
		return nil
	}}
	rig.WantFinding(t, keepsBlank.Run(t, handOff), finding.Warning, "framing-kept (blank-reasoning)")
}
