package check

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
)

func TestOneCallForEachChunk(t *testing.T) {
	f := faulty{model: tiny(t), cases: "calls?$", stream: func(_ frontend.Output, _ []int, stream *frontend.Stream) error {
		for i, delta := range stream.Deltas {
			stream.Deltas[i].ToolCalls = delta.ToolCalls[:min(1, len(delta.ToolCalls))]
		}
		return nil
	}}.catches(t, "call-lost (two-calls)", "chunking")
	wantText(t, f.Message, "as one chunk")
}

func TestOnlyOneCutShowsTheFault(t *testing.T) {
	m := tiny(t)
	f := faulty{model: m, cases: "one-call$", stream: func(output frontend.Output, lengths []int, stream *frontend.Stream) error {
		if n := lengths[0]; n > 1 && m.Vocab().Text(output.IDs[n-1]) == "</tool_call>" && output.FinishReason == "stop" {
			stream.Deltas = nil
		}
		return nil
	}}.catches(t, "call-lost", "chunking")
	wantText(t, f.Message, "in two chunks")
}

func TestHeldBackTextIsThrownAway(t *testing.T) {
	lose := func(change func(string) string) faulty {
		return faulty{model: tiny(t), cases: "of-tool-call", stream: func(output frontend.Output, _ []int, stream *frontend.Stream) error {
			if m := stream.Reply().Message; m.Content != nil && len(m.ToolCalls) == 0 && output.FinishReason == "stop" {
				stream.Deltas = []chat.Delta{{Reasoning: m.Reasoning, Content: new(change(*m.Content))}}
			}
			return nil
		}}
	}
	lose(func(text string) string { return strings.ReplaceAll(text, "<tool_c ", " ") }).catches(t, "content-changed (marker-prefix)", "chunking")
	lose(func(text string) string { return strings.TrimSuffix(text, "<tool_c") }).catches(t, "content-changed (marker-prefix-at-end)", "chunking")
}

func TestCutOffCallFallsBackToRawText(t *testing.T) {
	m := tiny(t)
	bad := faulty{model: m, cases: "cut-off", reply: func(output frontend.Output, reply *frontend.Reply) error {
		if text := m.Vocab().Decode(output.IDs); strings.Count(text, "<tool_call>") > strings.Count(text, "</tool_call>") && output.FinishReason == "length" {
			reply.Message.Content, reply.Message.ToolCalls = &text, nil
		}
		return nil
	}}
	bad.catches(t, "content-added (cut-off)", "chunking")
	wantFinding(t, bad.run(t, "chunking"), finding.Error, "call-lost (two-calls, cut-off)")
}

func TestTruncationIsHidden(t *testing.T) {
	faulty{model: tiny(t), cases: "one-call-cut-off", stream: func(_ frontend.Output, _ []int, stream *frontend.Stream) error {
		if len(stream.Reply().Message.ToolCalls) > 0 {
			stream.FinishReason = "tool_calls"
		}
		return nil
	}}.catches(t, "truncation-hidden", "chunking")
}

func TestCutOffStreamIsNotFlushed(t *testing.T) {
	faulty{model: tiny(t), cases: "cut-off", stream: func(output frontend.Output, _ []int, stream *frontend.Stream) error {
		if last := &stream.Deltas[len(stream.Deltas)-1]; output.FinishReason == "length" {
			last.Content = nil
		}
		return nil
	}}.catches(t, "content-changed (reasoning, cut-off)", "chunking")
}

func TestChunkingLetsAStreamBeginTheCallThatIsCutOff(t *testing.T) {
	m := tiny(t)
	wantSound(t, faulty{model: m, cases: "cut-off", stream: func(output frontend.Output, _ []int, stream *frontend.Stream) error {
		text := m.Vocab().Decode(output.IDs)
		if done := strings.Count(text, "</tool_call>"); strings.Count(text, `"arguments"`) > done && output.FinishReason == "length" {
			stream.Deltas = append(stream.Deltas, chat.Delta{ToolCalls: []chat.ToolCallDelta{{Index: done, ToolCall: chat.ToolCall{Name: "tide", Arguments: `{"po`}}}})
		}
		return nil
	}}.run(t, "chunking"))
}

func TestChunksAreDecodedOneByOne(t *testing.T) {
	m := tiny(t)
	// It looks back two tokens, which is enough for all but a character of four bytes in as many tokens.
	bad := faulty{model: m, cases: "ascii|bytes|replacement", stream: func(output frontend.Output, lengths []int, stream *frontend.Stream) error {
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
	wantText(t, bad.catches(t, "value-changed (non-ascii)", "chunking").Actual, "\uFFFD")

	faulty{model: m, cases: "ascii|bytes|replacement", stream: func(_ frontend.Output, _ []int, stream *frontend.Stream) error {
		for _, delta := range stream.Deltas {
			for i := range delta.ToolCalls {
				delta.ToolCalls[i].Arguments = strings.ReplaceAll(delta.ToolCalls[i].Arguments, "\uFFFD", "")
			}
		}
		return nil
	}}.catches(t, "value-changed (replacement-character)", "chunking")
}

func TestChunkingLeavesAWrongWholeParseToTheValuesCheck(t *testing.T) {
	wantSound(t, faulty{model: tiny(t), cases: "calls?$|answer$", reply: changingStrings(strings.ToUpper)}.run(t, "chunking"))
}
