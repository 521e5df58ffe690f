package family

import "github.com/tokenzero/tokenzero/internal/syntax"

func init() {
	declare(Family{
		Name:       "qwen3",
		Aliases:    []string{"hermes"},
		Models:     []string{"Qwen/Qwen3-0.6B"},
		Limits:     Limits{TrimsText: true},
		signature:  []string{"<tool_call>", `"arguments": `},
		modelTypes: []string{"qwen3", "qwen3_moe"},
		syntax: syntax.Format{
			Reasoning: thinkOnLines,
			Calls:     syntax.Calls{Trigger: "<tool_call>", Lead: "\n", Open: "<tool_call>\n", Envelope: "arguments", Close: "\n</tool_call>"},
		},
		arguments: inStyle("json"),
		excludes:  thinkMarkersAnd(),
	})
}
