package check

import (
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/model"
)

// spelledOut reports whether an output holds a marker's text but not its token.
func spelledOut(m *model.Model, output frontend.Output, marker string) bool {
	id, _ := m.Vocab().Lookup(marker)
	return strings.Contains(m.Vocab().Decode(output.IDs), marker) && !slices.Contains(output.IDs, id)
}

func TestParserLooksForTheMarkersOwnToken(t *testing.T) {
	m := tinyAs(t, "qwen3_5")
	byID := faulty{model: m, stream: func(output frontend.Output, _ []int, stream *frontend.Stream) error {
		if spelledOut(m, output, "</think>") {
			stream.Deltas = []chat.Delta{{Reasoning: new(m.Vocab().Decode(output.IDs))}}
		}
		return nil
	}}
	f := byID.catches(t, "call-lost (spelled-marker, streamed)", "tokenizations")
	wantText(t, f.Message, `"</think>" spelled from ordinary tokens`)

	// The same parser is sound beside a grammar that refuses the spelling.
	closer, _ := m.Vocab().Lookup("</think>")
	byID.node = func(node grammar.Format) grammar.Format {
		if node.Type() == "tag" && node.Get("end").Text() == "</think>" {
			return grammar.Sequence(grammar.AnyTokens(closer), grammar.Token(closer))
		}
		return node
	}
	wantSound(t, byID.run(t, "tokenizations"))
}

func TestSpelledMarkerMayBeTextWhereNoGrammarReadsIt(t *testing.T) {
	m := tiny(t)
	asText := func(output frontend.Output) *string { return new(m.Vocab().Decode(output.IDs[:len(output.IDs)-1])) }
	byID := faulty{
		model: m,
		reply: func(output frontend.Output, reply *frontend.Reply) error {
			if spelledOut(m, output, "<tool_call>") {
				reply.Message = chat.Message{Content: asText(output)}
			}
			return nil
		},
		stream: func(output frontend.Output, _ []int, stream *frontend.Stream) error {
			if spelledOut(m, output, "<tool_call>") {
				stream.Deltas = []chat.Delta{{Content: asText(output)}}
			}
			return nil
		},
	}
	byID.catches(t, "call-lost (spelled-marker)", "tokenizations")
	byID.rendered = withoutGrammar
	wantSound(t, byID.run(t, "tokenizations"))
}

func TestParserDependsOnHowTextIsSplit(t *testing.T) {
	m := tiny(t)
	faulty{model: m, reply: func(output frontend.Output, reply *frontend.Reply) error {
		if canonical, _ := m.Encode(m.Vocab().Decode(output.IDs)); len(output.IDs) > len(canonical)+12 {
			reply.Message.ToolCalls = nil
		}
		return nil
	}}.catches(t, "call-lost (split-text)", "tokenizations")
}
