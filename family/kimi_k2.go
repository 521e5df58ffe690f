package family

import "github.com/tokenzero/tokenzero/internal/syntax"

func init() {
	const section = "<|tool_calls_section_begin|>"
	declare(Family{
		Name:       "kimi_k2",
		Aliases:    []string{"kimi_k25"},
		Models:     []string{"moonshotai/Kimi-K2.5"},
		Limits:     Limits{ReasoningOnlyWithCalls: true},
		signature:  []string{section},
		modelTypes: []string{"kimi_k2", "kimi_k25"},
		syntax: syntax.Format{
			Reasoning: think,
			Calls: syntax.Calls{
				Trigger: section,
				Section: &syntax.Section{Open: section, Close: "<|tool_calls_section_end|>"},
				Open:    "<|tool_call_begin|>", NamePrefix: "functions.", IndexOpen: ":", IndexPattern: `\d+`,
				NameEnd: "<|tool_call_argument_begin|>", Close: "<|tool_call_end|>",
			},
		},
		arguments: inStyle("json"),
		excludes:  thinkMarkersAnd("<|tool_call_begin|>"),
	})
}
