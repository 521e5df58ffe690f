package tokenizations_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/rig"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/model"
)

func TestASpelledMarkerThatNoGrammarReadsMayStreamOtherwise(t *testing.T) {
	m := rig.Tiny(t)
	results := rig.FrontEnd{Model: m, Cases: "auto/one-call$", Rendered: rig.WithoutGrammar, Stream: func(output frontend.Output, _ []int, stream *frontend.Stream) error {
		if spelledOut(m, output, "<tool_call>") {
			stream.Deltas = []chat.Delta{{Content: new(m.Vocab().Decode(output.IDs))}}
		}
		return nil
	}}.Run(t, "tokenizations")
	rig.WantSound(t, results)
	rig.WantFinding(t, results, finding.Warning, "format-ambiguous (spelled-marker, streamed)")
}

// spelledOut reports whether an output holds a marker's text but not its token.
func spelledOut(m *model.Model, output frontend.Output, marker string) bool {
	id, _ := m.Vocab().Lookup(marker)
	return strings.Contains(m.Vocab().Decode(output.IDs), marker) && !slices.Contains(output.IDs, id)
}

func TestParserLooksForTheMarkersOwnToken(t *testing.T) {
	m := rig.TinyAs(t, "qwen3_5")
	byID := rig.FrontEnd{Model: m, Stream: func(output frontend.Output, _ []int, stream *frontend.Stream) error {
		if spelledOut(m, output, "</think>") {
			stream.Deltas = []chat.Delta{{Reasoning: new(m.Vocab().Decode(output.IDs))}}
		}
		return nil
	}}
	f := byID.Catches(t, "call-lost (spelled-marker, streamed)", "tokenizations")
	rig.WantText(t, f.Message, `"</think>" spelled from ordinary tokens`)

	// The same parser is sound beside a grammar that refuses the spelling.
	closer, _ := m.Vocab().Lookup("</think>")
	byID.Node = func(node grammar.Format) grammar.Format {
		if node.Type() == "tag" && node.Get("end").Text() == "</think>" {
			return grammar.Sequence(grammar.AnyTokens(closer), grammar.Token(closer))
		}
		return node
	}
	rig.WantSound(t, byID.Run(t, "tokenizations"))
}

func TestSpelledMarkerMayBeTextWhereNoGrammarReadsIt(t *testing.T) {
	m := rig.Tiny(t)
	asText := func(output frontend.Output) *string { return new(m.Vocab().Decode(output.IDs[:len(output.IDs)-1])) }
	byID := rig.FrontEnd{
		Model: m,
		Reply: func(output frontend.Output, reply *frontend.Reply) error {
			if spelledOut(m, output, "<tool_call>") {
				reply.Message = chat.Message{Content: asText(output)}
			}
			return nil
		},
		Stream: func(output frontend.Output, _ []int, stream *frontend.Stream) error {
			if spelledOut(m, output, "<tool_call>") {
				stream.Deltas = []chat.Delta{{Content: asText(output)}}
			}
			return nil
		},
	}
	byID.Catches(t, "call-lost (spelled-marker)", "tokenizations")
	byID.Rendered = rig.WithoutGrammar
	rig.WantSound(t, byID.Run(t, "tokenizations"))
}

func TestParserDependsOnHowTextIsSplit(t *testing.T) {
	m := rig.Tiny(t)
	rig.FrontEnd{Model: m, Reply: func(output frontend.Output, reply *frontend.Reply) error {
		if canonical, _ := m.Encode(m.Vocab().Decode(output.IDs)); len(output.IDs) > len(canonical)+12 {
			reply.Message.ToolCalls = nil
		}
		return nil
	}}.Catches(t, "call-lost (split-text)", "tokenizations")
}
