package openai

import (
	"cmp"
	"errors"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
)

// This file is Anthropic's Messages API, which the same servers offer beside OpenAI's.

func messagesBody(request chat.Request) (chat.Value, error) {
	var system []string
	var turns []chat.Value
	for i, m := range request.Messages {
		if m.Role == "system" && turns == nil {
			system = append(system, m.ContentText())
			continue
		}
		role, blocks, err := contentBlocks(m)
		if err != nil {
			return chat.Value{}, err
		}
		// The results of one turn are one message.
		if last := len(turns) - 1; m.Role == "tool" && last >= 0 && request.Messages[i-1].Role == "tool" {
			blocks = append(turns[last].Get("content").Items(), blocks...)
			turns = turns[:last]
		}
		turns = append(turns, chat.Object().With("role", chat.String(role)).With("content", chat.Array(blocks...)))
	}
	body := chat.Object().With("messages", chat.Array(turns...)).With("chat_template_kwargs", request.TemplateArgs)
	if system != nil {
		body = body.With("system", chat.String(strings.Join(system, "\n")))
	}
	if len(request.Tools) > 0 {
		body = body.With("tools", chat.ArrayOf(request.Tools, messagesTool)).
			With("tool_choice", messagesToolChoice(request))
	}
	return body, nil
}

func contentBlocks(m chat.Message) (role string, blocks []chat.Value, err error) {
	content := chat.String(m.ContentText())
	switch m.Role {
	case "tool":
		return "user", append(blocks,
			typed("tool_result").With("tool_use_id", chat.String(m.ToolCallID)).With("content", content)), nil
	case "user", "assistant":
	default:
		return "", nil, unknown(MessagesRoute, "a "+m.Role+" message inside a conversation")
	}
	if text := m.ReasoningText(); text != "" {
		blocks = append(blocks,
			typed("thinking").With("thinking", chat.String(text)).With("signature", chat.String("")))
	}
	if m.ContentText() != "" || len(m.ToolCalls) == 0 {
		blocks = append(blocks, typed("text").With("text", content))
	}
	for _, call := range m.ToolCalls {
		input, err := chat.Parse([]byte(call.Arguments))
		if err != nil || input.Kind() != chat.KindObject {
			return "", nil, unknown(MessagesRoute, "arguments that are no JSON object")
		}
		use := typed("tool_use").With("id", chat.String(call.ID)).With("name", chat.String(call.Name))
		blocks = append(blocks, use.With("input", input))
	}
	return m.Role, blocks, nil
}

func messagesTool(tool chat.Tool) chat.Value {
	if !tool.Parameters.Given() {
		tool.Parameters = typed("object").With("properties", chat.Object())
	}
	return tool.Value().Get("function").Without("parameters").With("input_schema", tool.Parameters)
}

func messagesToolChoice(request chat.Request) chat.Value {
	types := map[chat.Mode]string{chat.Auto: "auto", chat.Required: "any", chat.Named: "tool", chat.None: "none"}
	choice := typed(types[request.Mode()])
	if request.Mode() == chat.Named {
		choice = choice.With("name", chat.String(request.ToolChoice.Name))
	}
	if !request.Parallel() && request.Mode() != chat.None {
		choice = choice.With("disable_parallel_tool_use", chat.Bool(true))
	}
	return choice
}

func readMessage(message chat.Value) Answer {
	var deltas []chat.Delta
	for i, block := range message.Get("content").Items() {
		deltas = append(deltas, blockDelta(i, block, block.Get("input").String()))
	}
	a := Answer{Message: chat.Join(deltas), HasMessage: true, FinishReason: finishReason(message)}
	a.readUsage(message.Get("usage"))
	return a
}

// readMessagesStream adds up a stream as Anthropic's clients do: a call's input is
// its pieces or, if none came, the input that its block started with.
func readMessagesStream(events []chat.Value) (Answer, error) {
	a := Answer{HasMessage: true}
	startInput := map[int]string{}
	for _, e := range events {
		index, delta := count(e.Get("index")), e.Get("delta")
		switch e.Get("type").Text() {
		case "message_start":
			a.readUsage(e.Get("message").Get("usage"))
		case "content_block_start":
			if block := e.Get("content_block"); block.Get("input").Given() {
				startInput[index] = block.Get("input").String()
			}
			a.Deltas = append(a.Deltas, blockDelta(index, e.Get("content_block"), ""))
		case "content_block_delta":
			if delta.Get("partial_json").Text() != "" {
				delete(startInput, index)
			}
			a.Deltas = append(a.Deltas, blockDelta(index, delta, delta.Get("partial_json").Text()))
		case "content_block_stop":
			if input, unstreamed := startInput[index]; unstreamed {
				a.Deltas = append(a.Deltas, blockDelta(index, typed("tool_use"), input))
			}
		case "message_delta":
			a.FinishReason = cmp.Or(finishReason(delta), a.FinishReason)
			a.readUsage(e.Get("usage"))
		}
	}
	a.Message = chat.Join(a.Deltas)
	if a.FinishReason == "" {
		return a, errors.New("the stream ends without a stop_reason")
	}
	return a, nil
}

// blockDelta returns the chat delta for a content block, or for a delta of one.
func blockDelta(index int, block chat.Value, arguments string) chat.Delta {
	switch block.Get("type").Text() {
	case "thinking", "thinking_delta":
		return chat.Delta{Reasoning: new(block.Get("thinking").Text())}
	case "text", "text_delta":
		return chat.Delta{Content: new(block.Get("text").Text())}
	case "tool_use", "input_json_delta":
		call := chat.ToolCall{ID: block.Get("id").Text(), Name: block.Get("name").Text(), Arguments: arguments}
		return chat.Delta{ToolCalls: []chat.ToolCallDelta{{Index: index, ToolCall: call}}}
	}
	return chat.Delta{}
}

func finishReason(parent chat.Value) string {
	reason := parent.Get("stop_reason").Text()
	inChat := map[string]string{
		"end_turn": "stop", "stop_sequence": "stop", "max_tokens": "length", "tool_use": "tool_calls",
	}
	return cmp.Or(inChat[reason], reason)
}
