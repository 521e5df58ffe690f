package encoder

import (
	"fmt"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
)

// deepSeekV32 keeps reasoning only after the last user message, and writes results inside the assistant's turn.
func deepSeekV32(c Conversation) (Segments, error) {
	markup := dsml{"function_calls", "invoke", "parameter"}
	thinking, lastUser := c.thinking(false), -1
	for i, m := range c.Messages {
		if m.Role == "user" || m.Role == "developer" {
			lastUser = i
		}
	}

	var b strings.Builder
	b.WriteString(dsBegin + markup.declare(v32Preamble, c.Tools))
	var calls []chat.ToolCall
	for i := 0; i < len(c.Messages); i++ {
		m := c.Messages[i]
		reasoned := thinking && i >= lastUser
		switch m.Role {
		case "system":
			b.WriteString(m.ContentText())
		case "user", "developer":
			b.WriteString(dsUser)
			if m.Role == "developer" {
				b.WriteString("\n\n# The user's message is: ")
			}
			b.WriteString(m.ContentText())
			if c.Generate || i < len(c.Messages)-1 {
				b.WriteString(dsAssistant + thinkMark(reasoned))
			}
		case "assistant":
			if reasoned && m.ReasoningText() == "" && len(m.ToolCalls) == 0 && !c.ContinueFinalMessage {
				return nil, fmt.Errorf("messages[%d]: with thinking on, "+
					"a turn after the last user message needs reasoning or calls", i)
			}
			markup.writeTurn(&b, m, reasoned)
			calls = m.ToolCalls
		case "tool":
			results := leading(c.Messages[i:], "tool")
			if len(results) > len(calls) {
				return nil, fmt.Errorf("messages[%d]: a tool result answers no call", i+len(calls))
			}
			b.WriteString("\n\n<function_results>")
			for _, result := range inCallOrder(calls, results) {
				b.WriteString("\n<result>" + result.ContentText() + "</result>")
			}
			if len(results) == len(calls) {
				b.WriteString("\n</function_results>\n\n" + thinkMark(reasoned))
			}
			i, calls = i+len(results)-1, nil
		default:
			return nil, unknownRole(i, m)
		}
	}
	return Segments{{Text: b.String()}}, nil
}
