package family

import (
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/syntax"
)

func init() {
	declare(Family{
		Name:       "gpt_oss",
		Aliases:    []string{"openai", "openai_gptoss", "harmony", "gpt-oss"},
		Models:     []string{"openai/gpt-oss-20b"},
		Limits:     Limits{AlwaysThinks: true, OneCall: true, NoContentBesideCalls: true},
		signature:  []string{"<|channel|>analysis", "<|call|>"},
		modelTypes: []string{"gpt_oss"},
		syntax: syntax.Format{Channels: &syntax.Channels{
			Start: "<|start|>assistant", BodyOpen: "<|message|>", Ends: []string{"<|end|>", "<|call|>", "<|return|>"},
			HeaderStarts:    []string{"<|channel|>", " to=", "<|message|>"},
			ReasoningHeader: "<|channel|>analysis", CallRecipient: "to=functions.",
			ReasoningJoiner: "\n", ContentJoiner: "\n",
		}},
		arguments: inStyle("json"),
		excludes:  []string{"<|end|>", "<|start|>", "<|channel|>", "<|message|>"},
		turn:      harmonyTurn,
	})
}

// harmonyTurn ends with one call, because <|call|> stops the generation.
func harmonyTurn(b builder) grammar.Format {
	const commentary = "<|channel|>commentary"
	answers := []string{"<|channel|>final", "<|channel|>final <|constrain|>json"}
	asides := []string{"<|channel|>analysis", commentary}
	if _, ok := b.answer(); ok { // commentary is content, and would spoil the JSON
		asides = asides[:1]
	}
	return b.messages(asides, answers, func() grammar.Format {
		var types, calls []grammar.Format
		for _, contentType := range []string{" <|constrain|>json", "<|constrain|>json", " json", ""} {
			types = append(types, grammar.Const(contentType+"<|message|>"))
		}
		for _, tool := range b.tools() {
			to, body := " to=functions."+tool.Name, grammar.Sequence(grammar.Or(types...), b.family.arguments(b, tool))
			// The model writes the channel first, and the template the recipient.
			calls = append(calls, grammar.Tag(commentary+to, body, ""), grammar.Tag(to+commentary, body, ""))
		}
		return grammar.Or(calls...)
	})
}
