package family

import "github.com/tokenzero/tokenzero/internal/syntax"

func init() {
	declare(Family{
		Name:       "minimax_m2",
		Models:     []string{"MiniMaxAI/MiniMax-M2.5"},
		Limits:     Limits{AlwaysThinks: true, NeedsReasoning: true},
		signature:  []string{"<minimax:tool_call>", "<invoke name="},
		modelTypes: []string{"minimax_m2"},
		syntax: syntax.Format{
			Reasoning: thinkOnLines,
			Calls: syntax.Calls{
				Trigger: "<minimax:tool_call>", Lead: "\n",
				Section: &syntax.Section{Open: "<minimax:tool_call>\n", Close: "</minimax:tool_call>"},
				Open:    `<invoke name="`, NameEnd: "\">\n", Close: "</invoke>\n",
				Pairs: &syntax.Pairs{KeyOpen: `<parameter name="`, ValueOpen: `">`, ValueClose: "</parameter>"},
			},
		},
		arguments: inStyle("minimax_xml"),
		excludes:  thinkMarkersAnd(),
	})
}
