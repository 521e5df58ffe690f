package encoder

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hexops/autogold/v2"

	"github.com/tokenzero/tokenzero/chat"
)

const (
	tools = `"tools": [
		{"type": "function", "function": {"name": "tide", "description": "High water.",
			"parameters": {"type": "object", "properties": {"port": {"type": "string"}, "depth": {"type": "number", "minimum": 1e-5}}}}},
		{"type": "function", "function": {"name": "clock"}}]`
	question = `{"role": "user", "content": "Can we sail?"}`
	calls    = `{"role": "assistant", "reasoning": "Look it up.", "content": "One moment.", "tool_calls": [
		{"id": "a", "function": {"name": "tide", "arguments": "{\"port\":\"Cork\",\"depth\":2.50}"}},
		{"id": "b", "function": {"name": "clock", "arguments": ""}},
		{"id": "c", "function": {"name": "tide", "arguments": "{\"port\":"}}]}`
	results = `{"role": "tool", "tool_call_id": "c", "content": "third"},
		{"role": "tool", "tool_call_id": "a", "content": "first"},
		{"role": "tool", "tool_call_id": "b", "content": "second"}`
	answer = `{"role": "assistant", "reasoning": "It is deep enough.", "content": "Yes."}`
	on     = `"chat_template_kwargs": {"thinking": true}`
	off    = `"chat_template_kwargs": {"thinking": false}`
)

var requests = []struct{ name, messages, members string }{
	{"tools, after a system message", `{"role": "system", "content": "Be brief."},` + question, tools + "," + off},
	{"tool_choice auto", question, tools + "," + off + `, "tool_choice": "auto"`},
	{"tool_choice none", question, tools + "," + off + `, "tool_choice": "none"`},
	{"tool_choice required", question, tools + "," + off + `, "tool_choice": "required"`},
	{"tool_choice named", question, tools + "," + off + `, "tool_choice": {"type": "function", "function": {"name": "tide"}}`},
	{"results out of order", question + "," + calls + "," + results, on},
	{"a second question", question + "," + answer + "," + question, on},
	{"a developer message", `{"role": "developer", "content": "Be brief."},` + question, off},
	{"the greatest effort", question, `"chat_template_kwargs": {"thinking": true, "reasoning_effort": "max"}`},
	{"a response schema", question, off + `, "response_format": {"type": "json_schema", "json_schema": {"schema": {"type": "object", "required": []}}}`},
	{"a result that answers no call", question + `, {"role": "tool", "tool_call_id": "z", "content": "stray"}`, off},
	{"an unknown role", `{"role": "narrator", "content": "Meanwhile."}`, off},
}

func TestPromptsAreAsRecorded(t *testing.T) {
	for _, modelType := range []string{"deepseek_v32", "deepseek_v4", "deepseek_v41", "kimi_k3"} {
		t.Run(modelType, func(t *testing.T) {
			var all strings.Builder
			first := map[string]string{}
			for _, r := range requests {
				request, err := chat.DecodeRequest(chat.MustParse(`{"messages": [` + r.messages + `],` + r.members + `}`))
				if err != nil {
					t.Fatal(r.name, err)
				}
				segments, err := Lookup(modelType)(Conversation{Request: request, Generate: true})
				text := segments.Text()
				if err != nil {
					text = "refused: " + err.Error()
				} else if name, seen := first[text]; seen {
					text = "the same as: " + name
				} else {
					first[text] = r.name
				}
				fmt.Fprintf(&all, "==== %s\n%s\n", r.name, text)
			}
			autogold.ExpectFile(t, autogold.Raw(all.String()), autogold.Name(modelType))
		})
	}
}
