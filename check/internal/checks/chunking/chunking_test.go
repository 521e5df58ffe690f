package chunking_test

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check"
	"github.com/tokenzero/tokenzero/check/internal/rig"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

func TestUnfinishedReasoningComesBackAsTheAnswer(t *testing.T) {
	m := rig.Tiny(t)
	rig.FrontEnd{Model: m, Cases: "reasoning-and-answer-cut-off", Reply: func(output frontend.Output, reply *frontend.Reply) error {
		if !strings.Contains(m.Vocab().Decode(output.IDs), "</think>") {
			reply.Message.Content, reply.Message.Reasoning = reply.Message.Reasoning, nil
		}
		return nil
	}}.Fires(t, cause.ReasoningAsContent.When(finding.CutOff), "chunking")
}

func TestUnfinishedReasoningIsALimitWhereTheFormatMakesItTheAnswer(t *testing.T) {
	m := rig.TinyK2(t)
	results := rig.Run(t, check.Options{Model: m, FrontEnd: frontend.Builtin{Model: m}, Only: []string{"chunking"}, Keep: rig.Matching("reasoning-and-answer-cut-off")})
	rig.WantSound(t, results)
	rig.WantFinding(t, results, finding.Warning, "reasoning-as-content (cut-off, format)")
}

func TestOneCallForEachChunk(t *testing.T) {
	f := rig.FrontEnd{Model: rig.Tiny(t), Cases: "calls?$", Stream: func(_ frontend.Output, _ []int, stream *frontend.Stream) error {
		for i, delta := range stream.Deltas {
			stream.Deltas[i].ToolCalls = delta.ToolCalls[:min(1, len(delta.ToolCalls))]
		}
		return nil
	}}.Catches(t, "call-lost (two-calls)", "chunking")
	rig.WantText(t, f.Message, "as one chunk")
}

func TestOnlyOneCutShowsTheFault(t *testing.T) {
	m := rig.Tiny(t)
	f := rig.FrontEnd{Model: m, Cases: "one-call$", Stream: func(output frontend.Output, lengths []int, stream *frontend.Stream) error {
		if n := lengths[0]; n > 1 && m.Vocab().Text(output.IDs[n-1]) == "</tool_call>" && output.FinishReason == "stop" {
			stream.Deltas = nil
		}
		return nil
	}}.Catches(t, "call-lost", "chunking")
	rig.WantText(t, f.Message, "in two chunks")
}

func TestHeldBackTextIsThrownAway(t *testing.T) {
	lose := func(change func(string) string) rig.FrontEnd {
		return rig.FrontEnd{Model: rig.Tiny(t), Cases: "of-tool-call", Stream: func(output frontend.Output, _ []int, stream *frontend.Stream) error {
			if m := stream.Reply().Message; m.Content != nil && len(m.ToolCalls) == 0 && output.FinishReason == "stop" {
				stream.Deltas = []chat.Delta{{Reasoning: m.Reasoning, Content: new(change(*m.Content))}}
			}
			return nil
		}}
	}
	lose(func(text string) string { return strings.ReplaceAll(text, "<tool_c ", " ") }).Catches(t, "content-changed (marker-prefix)", "chunking")
	lose(func(text string) string { return strings.TrimSuffix(text, "<tool_c") }).Catches(t, "content-changed (marker-prefix-at-end)", "chunking")
}

func TestCutOffCallFallsBackToRawText(t *testing.T) {
	m := rig.Tiny(t)
	bad := rig.FrontEnd{Model: m, Cases: "cut-off", Reply: func(output frontend.Output, reply *frontend.Reply) error {
		if text := m.Vocab().Decode(output.IDs); strings.Count(text, "<tool_call>") > strings.Count(text, "</tool_call>") && output.FinishReason == "length" {
			reply.Message.Content, reply.Message.ToolCalls = &text, nil
		}
		return nil
	}}
	bad.Catches(t, "content-added (cut-off)", "chunking")
	rig.WantFinding(t, bad.Run(t, "chunking"), finding.Error, "call-lost (two-calls, cut-off)")
}

func TestTruncationIsHidden(t *testing.T) {
	rig.FrontEnd{Model: rig.Tiny(t), Cases: "one-call-cut-off", Stream: func(_ frontend.Output, _ []int, stream *frontend.Stream) error {
		if len(stream.Reply().Message.ToolCalls) > 0 {
			stream.FinishReason = "tool_calls"
		}
		return nil
	}}.Catches(t, "truncation-hidden", "chunking")
}

func TestCutOffStreamIsNotFlushed(t *testing.T) {
	rig.FrontEnd{Model: rig.Tiny(t), Cases: "cut-off", Stream: func(output frontend.Output, _ []int, stream *frontend.Stream) error {
		if last := &stream.Deltas[len(stream.Deltas)-1]; output.FinishReason == "length" {
			last.Content = nil
		}
		return nil
	}}.Catches(t, "content-changed (reasoning, cut-off)", "chunking")
}

func TestChunkingLetsAStreamBeginTheCallThatIsCutOff(t *testing.T) {
	m := rig.Tiny(t)
	rig.WantSound(t, rig.FrontEnd{Model: m, Cases: "cut-off", Stream: func(output frontend.Output, _ []int, stream *frontend.Stream) error {
		text := m.Vocab().Decode(output.IDs)
		if done := strings.Count(text, "</tool_call>"); strings.Count(text, `"arguments"`) > done && output.FinishReason == "length" {
			stream.Deltas = append(stream.Deltas, chat.Delta{ToolCalls: []chat.ToolCallDelta{{Index: done, ToolCall: chat.ToolCall{Name: "tide", Arguments: `{"po`}}}})
		}
		return nil
	}}.Run(t, "chunking"))
}

func TestChunksAreDecodedOneByOne(t *testing.T) {
	m := rig.Tiny(t)
	// It looks back two tokens, which is enough for all but a character of four bytes in as many tokens.
	bad := rig.FrontEnd{Model: m, Cases: "ascii|bytes|replacement", Stream: func(output frontend.Output, lengths []int, stream *frontend.Stream) error {
		end := 0
		broken := slices.ContainsFunc(lengths, func(n int) bool {
			end += n
			text := m.Vocab().Decode(output.IDs[:end])
			return end > 2 && !utf8.ValidString(text) && !utf8.RuneStart(m.Vocab().Text(output.IDs[end-2])[0])
		})
		for _, delta := range stream.Deltas {
			for i := range delta.ToolCalls {
				if call := &delta.ToolCalls[i]; broken {
					call.Arguments = strings.Replace(call.Arguments, "🦭", "\uFFFD", 1)
				}
			}
		}
		return nil
	}}
	rig.WantText(t, bad.Catches(t, "value-changed (non-ascii)", "chunking").Actual, "\uFFFD")

	rig.FrontEnd{Model: m, Cases: "ascii|bytes|replacement", Stream: func(_ frontend.Output, _ []int, stream *frontend.Stream) error {
		for _, delta := range stream.Deltas {
			for i := range delta.ToolCalls {
				delta.ToolCalls[i].Arguments = strings.ReplaceAll(delta.ToolCalls[i].Arguments, "\uFFFD", "")
			}
		}
		return nil
	}}.Catches(t, "value-changed (replacement-character)", "chunking")
}

func TestChunkingLeavesAWrongWholeParseToTheValuesCheck(t *testing.T) {
	rig.WantSound(t, rig.FrontEnd{Model: rig.Tiny(t), Cases: "calls?$|answer$", Reply: rig.ChangingStrings(strings.ToUpper)}.Run(t, "chunking"))
}

func TestACallWhoseIDChangesWhileItStreams(t *testing.T) {
	var deltas openai.DeltaReader
	for _, piece := range []string{`"id":"a","type":"function","function":{"name":"tide"}`, `"id":"b","function":{"arguments":"{}"}`} {
		if _, err := deltas.Read(chat.MustParse(`{"tool_calls":[{"index":0,` + piece + `}]}`)); err != nil {
			t.Fatal(err)
		}
	}
	f := rig.FrontEnd{Model: rig.Tiny(t), Cases: "auto/one-call$", Stream: func(_ frontend.Output, _ []int, stream *frontend.Stream) error {
		stream.Problems = deltas.Problems
		return nil
	}}.Catches(t, "stream-malformed", "chunking")
	rig.WantText(t, f.Message, "id changes")
}

func TestAStreamThatTrimsTheLastByteOfALetter(t *testing.T) {
	rig.FrontEnd{Model: rig.Tiny(t), Cases: "answer-holds-latin", Stream: func(_ frontend.Output, _ []int, stream *frontend.Stream) error {
		if content := stream.Reply().Message.Content; content != nil {
			stream.Deltas = []chat.Delta{{Content: new(strings.TrimSuffix(*content, "\xa0"))}}
		}
		return nil
	}}.Catches(t, "content-changed (latin-letters-in-answer)", "chunking")
}
