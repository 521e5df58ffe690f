package family

import "github.com/tokenzero/tokenzero/internal/syntax"

func init() {
	declare(Family{
		Name:       "mimo",
		Models:     []string{"XiaomiMiMo/MiMo-V2.6-Flash-RL"},
		signature:  []string{"<tool_call><function=", "<parameter=", "</function>"},
		modelTypes: []string{"mimo_v2"},
		syntax: syntax.Format{
			Reasoning: think,
			Calls: syntax.Calls{
				Trigger: "<tool_call>", Open: "<tool_call><function=", NameEnd: ">", Close: "</function></tool_call>",
				Pairs: &syntax.Pairs{KeyOpen: "<parameter=", ValueOpen: ">", ValueClose: "</parameter>"},
			},
		},
		arguments: inStyle("qwen_xml"),
		excludes:  thinkMarkersAnd("</tool_call>", "<function="),
	})
}
