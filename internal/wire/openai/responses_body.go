package openai

import (
	"fmt"

	"github.com/tokenzero/tokenzero/chat"
)

// ResponsesBody returns a request for the Responses API, without the members that it has no place for. [Body] refuses
// those.
func ResponsesBody(request chat.Request) chat.Value {
	var input []chat.Value
	for i, m := range request.Messages {
		input = append(input, inputItems(i, m)...)
	}
	asChat := request.Value()
	body := chat.Object().With("input", chat.Array(input...)).With("chat_template_kwargs", request.TemplateArgs).
		With("tool_choice", asChat.Get("tool_choice")).With("parallel_tool_calls", asChat.Get("parallel_tool_calls"))
	if len(request.Tools) > 0 {
		body = body.With("tools", chat.ArrayOf(request.Tools, func(tool chat.Tool) chat.Value {
			return tool.Value().Get("function").With("type", chat.String("function"))
		}))
	}
	if request.ToolChoice.Mode == chat.Named {
		body = body.With("tool_choice", typed("function").With("name", chat.String(request.ToolChoice.Name)))
	}
	if request.ReasoningEffort != "" {
		body = body.With("reasoning", chat.Object().With("effort", chat.String(request.ReasoningEffort)))
	}
	if format := request.ResponseFormat; format.Given() { // Responses has the members of json_schema beside the type
		body = body.With("text",
			chat.Object().With("format", format.Get("json_schema").With("type", format.Get("type"))))
	}
	return body
}

// inputItems returns the items that stand for the message at a position of a conversation.
func inputItems(position int, m chat.Message) (items []chat.Value) {
	content := chat.String(m.ContentText())
	if m.Role == "tool" {
		return append(items,
			typed("function_call_output").With("call_id", chat.String(m.ToolCallID)).With("output", content))
	}
	if text := m.ReasoningText(); text != "" {
		item := typed("reasoning").With("id", chat.String(fmt.Sprint("rs_", position))).With("summary", chat.Array())
		part := typed("reasoning_text").With("text", chat.String(text))
		items = append(items, item.With("content", chat.Array(part)))
	}
	if m.ContentText() != "" || len(m.ToolCalls) == 0 {
		items = append(items, chat.Object().With("role", chat.String(m.Role)).With("content", content))
	}
	for _, call := range m.ToolCalls {
		items = append(items, typed("function_call").With("call_id", chat.String(call.ID)).
			With("name", chat.String(call.Name)).With("arguments", chat.String(call.Arguments)))
	}
	return items
}
