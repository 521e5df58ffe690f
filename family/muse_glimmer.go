package family

import (
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/syntax"
)

func init() {
	const section = "<atem:function_calls>"
	declare(Family{
		Name:       "muse_glimmer",
		Aliases:    []string{"glimmer", "atem"},
		Models:     []string{"meta-models/Muse-Glimmer-30B"},
		Limits:     Limits{AlwaysThinks: true, NoContentBesideCalls: true, TrimsText: true},
		signature:  []string{section, "<atem:invoke"},
		modelTypes: []string{"muse_glimmer"},
		syntax: syntax.Format{
			Channels: &syntax.Channels{
				Start: "<|start|>assistant", BodyOpen: "<|message|>", Ends: []string{"<|eom|>", "<|eot|>"},
				HeaderStarts: []string{" to=", "to=", "<|message|>"}, ReasoningHeader: "to=self",
				Tidy: true, ReasoningJoiner: "\n", ContentJoiner: "\n\n",
			},
			Calls: syntax.Calls{
				Trigger: section,
				Section: &syntax.Section{Open: section + "\n", Close: "</atem:function_calls>", AllOrNothing: true, DropUnfinished: true},
				Open:    `<atem:invoke name="`, NameEnd: "\">\n", Close: "</atem:invoke>\n", DeclaredOnly: true,
				Pairs: &syntax.Pairs{
					KeyOpen: `<atem:parameter name="`, ValueOpen: `">`, ValueClose: "</atem:parameter>", After: "\n", GuessJSON: true,
				},
			},
		},
		arguments: spelledPairs,
		excludes:  []string{"<|eom|>", "<|start|>", "<|message|>", section},
		turn:      museTurn,
	})
}

// museTurn addresses each call to its tool, in a message of its own.
func museTurn(b builder) grammar.Format {
	return b.messages([]string{" to=self"}, []string{" to=user", ""}, func() grammar.Format {
		section := b.syntax.Calls.Section
		var calls []grammar.Format
		for _, tool := range b.tools() {
			calls = append(calls, b.call(" to="+tool.Name+b.syntax.Channels.BodyOpen+section.Open, tool, section.Close)...)
		}
		return b.list(b.nextMessage(), calls)
	})
}
