package family

import "github.com/tokenzero/tokenzero/internal/syntax"

func init() {
	declare(Family{
		Name:       "glm47",
		Aliases:    []string{"glm45", "glm"},
		Models:     []string{"zai-org/GLM-4.7-Flash", "zai-org/GLM-5.2-FP8"},
		Limits:     Limits{NeedsReasoning: true, TrimsText: true},
		signature:  []string{"<tool_call>", "<arg_key>", "<arg_value>"},
		modelTypes: []string{"glm4_moe", "glm4_moe_lite", "glm_moe_dsa"},
		syntax: syntax.Format{
			Reasoning: think,
			Calls: syntax.Calls{
				Trigger: "<tool_call>", Open: "<tool_call>", Close: "</tool_call>",
				// GLM-4.5 writes the newline, and the later models do not.
				Pairs: &syntax.Pairs{KeyOpen: "<arg_key>", ValueOpen: "</arg_key>\n<arg_value>", ValueClose: "</arg_value>"},
			},
		},
		arguments: inStyle("glm_xml"),
		excludes:  thinkMarkersAnd("</tool_call>", "<arg_key>", "</arg_key>", "<arg_value>", "</arg_value>"),
	})
}
