package family

import "github.com/tokenzero/tokenzero/internal/syntax"

func init() {
	declare(dsml("deepseek_v32", "deepseek-ai/DeepSeek-V3.2-Exp", "function_calls", "", "deepseek_xml", false))
	declare(dsml("deepseek_v4", "deepseek-ai/DeepSeek-V4-Flash", "tool_calls", "", "deepseek_xml", true))
	declare(dsml("deepseek_v41", "deepseek-ai/DeepSeek-V4.1-Flash", "calls", " ", "deepseek_v4_1_xml", true))
}

// dsml is a version of DeepSeek's markup, in which space precedes each tag's name.
func dsml(name, model, block, space, style string, oneSection bool) Family {
	open, end := "<｜DSML｜"+space, "</｜DSML｜"+space
	return Family{
		Name:       name,
		Models:     []string{model},
		Encoder:    name,
		modelTypes: []string{name},
		syntax: syntax.Format{
			Reasoning: think,
			Calls: syntax.Calls{
				Trigger: open + block + ">", Lead: "\n\n",
				Section: &syntax.Section{Open: open + block + ">\n", Close: end + block + ">"},
				Open:    open + `invoke name="`, NameEnd: "\">\n", Close: end + "invoke>\n",
				Pairs: &syntax.Pairs{
					KeyOpen: open + `parameter name="`, TypeOpen: `" string="`, StringType: "true",
					ValueOpen: `">`, ValueClose: end + "parameter>",
				},
			},
			Stem: "｜DSML｜",
		},
		arguments:  inStyle(style),
		excludes:   thinkMarkersAnd(),
		oneSection: oneSection,
	}
}
