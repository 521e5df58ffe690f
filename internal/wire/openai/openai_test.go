package openai_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/verdict/compare"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

func request(t *testing.T, members string) chat.Request {
	r, err := chat.DecodeRequest(chat.MustParse(`{"messages": [
		{"role": "system", "content": "Be brief."},
		{"role": "user", "content": "When?"},
		{"role": "assistant", "reasoning": "Two ports.", "content": "Looking.", "tool_calls": [
			{"id": "a", "function": {"name": "tide", "arguments": "{\"port\":\"Cork\"}"}},
			{"id": "b", "function": {"name": "tide", "arguments": "{}"}}]},
		{"role": "tool", "tool_call_id": "a", "content": "Noon."},
		{"role": "tool", "tool_call_id": "b", "content": "Never."}],
		"tools": [{"type": "function", "function": {"name": "tide", "parameters": {"type": "object"}, "strict": true}}],
		"tool_choice": {"type": "function", "function": {"name": "tide"}}, "parallel_tool_calls": false` + members + `}`))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestAResponsesBodyMeansItsRequest(t *testing.T) {
	want := request(t, `, "reasoning_effort": "low", "response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": {}}}`)
	body, err := openai.Body(openai.ResponsesRoute, want, openai.Delivery{MaxTokens: 9})
	if err != nil {
		t.Fatal(err)
	}
	got, _, err := openai.ChatRequestOf(body, nil)
	if err != nil || len(got.Messages) != len(want.Messages) {
		t.Fatalf("got %s, %v", got.Value(), err)
	}
	for i, m := range want.Messages {
		if other := got.Messages[i]; other.Role != m.Role || other.ToolCallID != m.ToolCallID || compare.Show(other) != compare.Show(m) {
			t.Errorf("message %d: got %s, want %s", i, other.Value(), m.Value())
		}
	}
	if got.ToolChoice != want.ToolChoice || got.Parallel() || got.ReasoningEffort != "low" || !got.ResponseFormat.Equal(want.ResponseFormat) || !*got.Tools[0].Strict {
		t.Errorf("got %s", got.Value())
	}
}

func TestMessagesBody(t *testing.T) {
	body, err := openai.Body(openai.MessagesRoute, request(t, ""), openai.Delivery{MaxTokens: 9, Stream: true})
	want := chat.MustParse(`{"system": "Be brief.", "max_tokens": 9, "stream": true, "messages": [
		{"role": "user", "content": [{"type": "text", "text": "When?"}]},
		{"role": "assistant", "content": [{"type": "thinking", "thinking": "Two ports.", "signature": ""}, {"type": "text", "text": "Looking."},
			{"type": "tool_use", "id": "a", "name": "tide", "input": {"port": "Cork"}}, {"type": "tool_use", "id": "b", "name": "tide", "input": {}}]},
		{"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": "Noon."}, {"type": "tool_result", "tool_use_id": "b", "content": "Never."}]}],
		"tools": [{"name": "tide", "strict": true, "input_schema": {"type": "object"}}],
		"tool_choice": {"type": "tool", "name": "tide", "disable_parallel_tool_use": true}}`)
	if err != nil || !body.Equal(want) {
		t.Errorf("got %s, %v", body, err)
	}
}

func TestOnlyVLLMIsSentItsOwnMembers(t *testing.T) {
	for route, member := range map[string]string{
		openai.ChatRoute:      `"include_reasoning": false`,
		openai.ResponsesRoute: `"chat_template_kwargs": {"thinking": true}`,
		openai.MessagesRoute:  `"chat_template_kwargs": {"thinking": true}`,
	} {
		r := request(t, ", "+member)
		if _, err := openai.Body(route, r, openai.Delivery{}); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("%s with %s: got %v", route, member, err)
		}
		if body, err := openai.Body(route, r, openai.Delivery{Dialect: openai.VLLM}); err != nil || !strings.Contains(body.Spaced(), member) {
			t.Errorf("%s of vLLM with %s: got %s, %v", route, member, body, err)
		}
	}
	body, _ := openai.Body(openai.ChatRoute, request(t, ""), openai.Delivery{})
	if turn := body.Get("messages").Items()[2]; turn.Get("reasoning").Given() || turn.Get("reasoning_content").Text() != "Two ports." {
		t.Errorf("an earlier turn is sent as %s", turn)
	}
}

func TestRead(t *testing.T) {
	const (
		turn     = `{"reasoning": "Hm.", "content": "So.", "calls": [{"name": "tide", "arguments": {"days": 2}}, {"name": "list", "arguments": {}}]} tool_calls 7 5`
		response = `{"status": "completed", "usage": {"input_tokens": 7, "output_tokens": 5}, "output": [
			{"type": "reasoning", "content": [{"text": "Hm."}]}, {"type": "message", "content": [{"text": "So."}]},
			{"type": "function_call", "name": "tide", "arguments": "{\"days\":2}"}, {"type": "function_call", "name": "list", "arguments": "{}"}]}`
	)
	for _, c := range []struct {
		route        string
		stream       bool
		events, want string
	}{
		{openai.ResponsesRoute, false, response, turn},
		{openai.ResponsesRoute, true, `{"type": "response.created"}, {"type": "response.completed", "response": ` + response + `}`, turn},
		{openai.ResponsesRoute, true, `{"type": "response.failed", "response": {"error": {"message": "boom"}}}`, "boom"},
		{openai.ResponsesRoute, true, `{"type": "response.created"}`, "ends without"},
		{openai.MessagesRoute, false, `{"stop_reason": "tool_use", "usage": {"input_tokens": 7, "output_tokens": 5}, "content": [
			{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "So."},
			{"type": "tool_use", "name": "tide", "input": {"days": 2}}, {"type": "tool_use", "name": "list", "input": {}}]}`, turn},
		{openai.MessagesRoute, true, `{"type": "message_start", "message": {"usage": {"input_tokens": 7}}},
			{"type": "content_block_start", "index": 0, "content_block": {"type": "thinking", "thinking": ""}},
			{"type": "content_block_delta", "index": 0, "delta": {"type": "thinking_delta", "thinking": "Hm."}},
			{"type": "content_block_delta", "index": 0, "delta": {"type": "signature_delta", "signature": "x"}},
			{"type": "content_block_start", "index": 1, "content_block": {"type": "text", "text": "S"}},
			{"type": "content_block_delta", "index": 1, "delta": {"type": "text_delta", "text": "o."}},
			{"type": "content_block_start", "index": 2, "content_block": {"type": "tool_use", "name": "tide", "input": {}}},
			{"type": "content_block_delta", "index": 2, "delta": {"type": "input_json_delta", "partial_json": "{\"days\""}},
			{"type": "content_block_delta", "index": 2, "delta": {"type": "input_json_delta", "partial_json": ":2}"}},
			{"type": "content_block_stop", "index": 2},
			{"type": "content_block_start", "index": 3, "content_block": {"type": "tool_use", "name": "list", "input": {}}},
			{"type": "content_block_stop", "index": 3},
			{"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 5}}`, turn},
		{openai.MessagesRoute, true, `{"type": "message_start"}`, "without a stop_reason"},
		{openai.MessagesRoute, false, `{"stop_reason": "max_tokens", "content": []}`, "{} length"},
		{openai.ChatRoute, false, `{"choices": [{"index": 1}]}`, "no such choice"},
		{openai.ChatRoute, false, `{"choices": [{"token_ids": [1, "2"]}]}`, "token_ids[1]: want a token ID"},
		{openai.ChatRoute, true, ``, "no event"},
	} {
		a, err := openai.Read(c.route, c.stream, chat.MustParse("["+c.events+"]").Items())
		got := fmt.Sprint(compare.Show(a.Message), " ", a.FinishReason, " ", a.PromptTokens, a.OutputTokens)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s, streamed %t: got %s, want %s", c.route, c.stream, got, c.want)
		}
	}
}
