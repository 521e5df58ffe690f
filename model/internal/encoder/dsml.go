package encoder

import (
	"fmt"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
)

// A dsml is one version's names for the tags of DeepSeek's call markup.
type dsml struct{ block, invoke, parameter string }

// declare returns the preamble with these names and the tools.
func (d dsml) declare(preamble string, tools []chat.Tool) string {
	if len(tools) == 0 {
		return ""
	}
	lines := make([]string, len(tools))
	for i, tool := range tools {
		lines[i] = throughPython(declaration(tool).Get("function"), false).Spaced()
	}
	names := strings.NewReplacer("｜tool_calls", "｜"+d.block, "｜invoke", "｜"+d.invoke, "｜parameter", "｜"+d.parameter)
	return "\n\n" + fmt.Sprintf(names.Replace(preamble), strings.Join(lines, "\n"))
}

// writeTurn writes an assistant's turn from its reasoning on.
func (d dsml) writeTurn(b *strings.Builder, m chat.Message, reasoned bool) {
	if reasoned {
		b.WriteString(m.ReasoningText() + dsThinkEnd)
	}
	b.WriteString(m.ContentText())
	if len(m.ToolCalls) > 0 {
		fmt.Fprintf(b, "\n\n<｜DSML｜%s>\n", d.block)
		for _, call := range m.ToolCalls {
			fmt.Fprintf(b, "<｜DSML｜%s name=\"%s\">\n%s\n</｜DSML｜%[1]s>\n", d.invoke, call.Name, d.parameters(call))
		}
		fmt.Fprintf(b, "</｜DSML｜%s>", d.block)
	}
	b.WriteString(dsEnd)
}

func (d dsml) parameters(call chat.ToolCall) string {
	arguments, ok := parseArguments(call)
	if !ok {
		arguments = chat.Object().With("arguments", chat.String(call.Arguments))
	}
	var lines []string
	for _, m := range arguments.Members() {
		lines = append(lines, fmt.Sprintf(`<｜DSML｜%s name="%s" string="%t">%s</｜DSML｜%[1]s>`,
			d.parameter, m.Key, m.Value.Kind() == chat.KindString, argumentText(m.Value)))
	}
	return strings.Join(lines, "\n")
}

// thinkMark opens reasoning, or says that there is none.
func thinkMark(open bool) string {
	if open {
		return dsThink
	}
	return dsThinkEnd
}

func unknownRole(i int, m chat.Message) error {
	return fmt.Errorf("messages[%d]: the format has no role %q", i, m.Role)
}
