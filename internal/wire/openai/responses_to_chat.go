package openai

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
)

// ChatRequestOf returns the chat request that a Responses request means when it
// follows history. Its conversation is its messages without the instructions,
// which a later response does not inherit.
func ChatRequestOf(
	body chat.Value, history []chat.Message,
) (request chat.Request, conversation []chat.Message, err error) {
	for _, key := range []string{"background", "conversation", "prompt"} {
		if v := body.Get(key); v.Given() && v.String() != "false" {
			return request, nil, fmt.Errorf("%s: is not supported", key)
		}
	}
	if instructions := body.Get("instructions"); instructions.Given() && instructions.Kind() != chat.KindString {
		return request, nil, fmt.Errorf("instructions: want a string, got %s", instructions.Kind())
	}
	input, err := decodeInput(body.Get("input"))
	if err != nil {
		return request, nil, err
	}
	request, err = chat.DecodeRequest(asChat(body))
	conversation = slices.Concat(history, input)
	request.Messages = slices.Clone(conversation)
	for i, m := range conversation {
		// Empty reasoning has no item, yet K2's template demands a string. Only the
		// template sees this one, so a session does not take it for an edit.
		if m.Role == "assistant" && m.Reasoning == nil {
			request.Messages[i].Extra = m.Extra.With("reasoning_content", chat.String(""))
		}
	}
	if instructions := body.Get("instructions").Text(); instructions != "" {
		request.Messages = slices.Concat([]chat.Message{{Role: "system", Content: &instructions}}, request.Messages)
	}
	return request, conversation, err
}

// asChat renames the members that chat knows by other names. Tools and tool_choice are read in either form.
func asChat(body chat.Value) chat.Value {
	format := body.Get("text").Get("format")
	if format.Get("type").Text() == "json_schema" {
		format = chat.Object().With("type", format.Get("type")).With("json_schema", format.Without("type"))
	}
	logprobs := slices.ContainsFunc(body.Get("include").Items(), func(v chat.Value) bool {
		return v.Text() == "message.output_text.logprobs"
	})
	return body.Without("input", "instructions", "messages", "text", "reasoning", "include", "max_output_tokens", "n").
		With("response_format", format).
		With("reasoning_effort", body.Get("reasoning").Get("effort")).
		With("max_completion_tokens", body.Get("max_output_tokens")).
		With("logprobs", chat.Bool(logprobs))
}

func decodeInput(input chat.Value) ([]chat.Message, error) {
	if input.Kind() == chat.KindString {
		return []chat.Message{{Role: "user", Content: new(input.Text())}}, nil
	}
	if len(input.Items()) == 0 {
		return nil, errors.New("input: want a string or a non-empty array of items")
	}
	var turns [][]chat.Message // the items of one assistant turn stand together
	for i, item := range input.Items() {
		m, err := decodeItem(item)
		if err != nil {
			return nil, fmt.Errorf("input[%d]: %w", i, err)
		}
		if last := len(turns) - 1; last >= 0 && m.Role == "assistant" && turns[last][0].Role == "assistant" {
			turns[last] = append(turns[last], m)
		} else {
			turns = append(turns, []chat.Message{m})
		}
	}
	messages := make([]chat.Message, len(turns))
	for i, items := range turns {
		messages[i] = items[0]
		if items[0].Role == "assistant" {
			messages[i] = joinItems(items)
		}
	}
	return messages, nil
}

func joinItems(items []chat.Message) chat.Message {
	deltas := make([]chat.Delta, len(items))
	for i, item := range items {
		deltas[i] = chat.Delta{Reasoning: item.Reasoning, Content: item.Content}
		for _, call := range item.ToolCalls {
			deltas[i].ToolCalls = append(deltas[i].ToolCalls, chat.ToolCallDelta{Index: i, ToolCall: call})
		}
	}
	return chat.Join(deltas)
}

func decodeItem(item chat.Value) (chat.Message, error) {
	switch kind := item.Get("type"); {
	case kind.Text() == "message" || !kind.Given():
		role := item.Get("role").Text()
		if !slices.Contains([]string{"user", "assistant", "system", "developer"}, role) {
			return chat.Message{}, errors.New(`role: want "user", "assistant", "system" or "developer"`)
		}
		content, err := itemMember(item, "content")
		return chat.Message{Role: role, Content: content}, err
	case kind.Text() == "reasoning":
		key := "content"
		if len(item.Get(key).Items()) == 0 {
			key = "summary"
		}
		if !item.Get(key).Given() {
			return chat.Message{Role: "assistant"}, nil
		}
		reasoning, err := itemMember(item, key)
		return chat.Message{Role: "assistant", Reasoning: reasoning}, err
	case kind.Text() == "function_call":
		call := chat.ToolCall{
			ID: item.Get("call_id").Text(), Name: item.Get("name").Text(),
			Arguments: item.Get("arguments").Text(),
		}
		if call.Name == "" || item.Get("arguments").Kind() != chat.KindString {
			return chat.Message{}, errors.New("a function_call needs the strings name and arguments")
		}
		return chat.Message{Role: "assistant", ToolCalls: []chat.ToolCall{call}}, nil
	case kind.Text() == "function_call_output":
		output, err := itemMember(item, "output")
		return chat.Message{Role: "tool", ToolCallID: item.Get("call_id").Text(), Content: output}, err
	default:
		return chat.Message{}, fmt.Errorf("type: %s is not supported", kind)
	}
}

// itemMember reads a member that is a string or a list of text parts, which it joins as chat does.
func itemMember(item chat.Value, key string) (*string, error) {
	v := item.Get(key)
	if v.Kind() == chat.KindString {
		return new(v.Text()), nil
	}
	if v.Kind() != chat.KindArray {
		return nil, fmt.Errorf("%s: want a string or an array of parts, got %s", key, v.Kind())
	}
	var parts []string
	for i, part := range v.Items() {
		if part.Get("type").Text() == "refusal" {
			part = part.With("text", part.Get("refusal"))
		}
		if part.Get("text").Kind() != chat.KindString {
			return nil, fmt.Errorf("%s[%d]: only text parts are supported, got type %s", key, i, part.Get("type"))
		}
		parts = append(parts, part.Get("text").Text())
	}
	return new(strings.Join(parts, "\n")), nil
}
