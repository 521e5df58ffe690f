package frontend_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
)

func TestBuiltinShapesTheReplyByTheRequest(t *testing.T) {
	b := frontend.Builtin{Model: testmodel.Tiny(t)}
	const call = "<tool_call>\n{\"name\": \"f\", \"arguments\": {}}\n</tool_call>"
	ids, _ := b.Model.Encode("<think>\nGo.\n</think>\n\n" + call + call + "<|im_end|>")
	for _, c := range []struct{ fields, finish, want string }{
		{`"tool_choice":"auto"`, "stop", "tool_calls, 2 calls, reasoning true, content false"},
		{`"tool_choice":"auto"`, "length", "length, 2 calls, reasoning true, content false"},
		{`"tool_choice":"required","include_reasoning":false`, "stop", "tool_calls, 2 calls, reasoning false, content true"},
		{`"tool_choice":{"type":"function","function":{"name":"f"}}`, "stop", "stop, 2 calls, reasoning true, content true"},
		{`"parallel_tool_calls":false`, "stop", "tool_calls, 1 calls, reasoning true, content false"},
		{`"tool_choice":"none"`, "stop", "stop, 0 calls, reasoning true, content true"},
	} {
		request, _ := chat.DecodeRequest(chat.MustParse(`{"messages":[{"role":"user"}],"tools":[{"name":"f"}],` + c.fields + "}"))
		output := frontend.Output{Request: request, IDs: ids, FinishReason: c.finish}
		reply, err := b.Derender(t.Context(), output)
		m := reply.Message
		if got := fmt.Sprintf("%s, %d calls, reasoning %v, content %v", reply.FinishReason, len(m.ToolCalls), m.Reasoning != nil, m.Content != nil); err != nil || got != c.want {
			t.Errorf("%s: got %s, %v", c.fields, got, err)
		}
		stream, _ := b.DerenderStream(t.Context(), output, []int{1, len(ids) - 1})
		if s := stream.Reply(); s.FinishReason != reply.FinishReason || len(s.Message.ToolCalls) != len(m.ToolCalls) || s.Message.ReasoningText() != m.ReasoningText() {
			t.Errorf("%s: streamed, it is %+v", c.fields, s)
		}
	}
}

func TestBuiltinPrefersTheEnginesPrompt(t *testing.T) {
	b := frontend.Builtin{Model: testmodel.Tiny(t)}
	prompt, _ := b.Model.Encode("<|im_start|>assistant\n<think>\n\n</think>\n\nIt is")
	ids, _ := b.Model.Encode(" 9.")
	for _, c := range []struct {
		caller, engine []int
		content        string
	}{{prompt, nil, " 9."}, {nil, nil, ""}, {prompt[len(prompt)-1:], prompt, " 9."}} {
		request := chat.Request{Messages: []chat.Message{{Role: "user"}}}
		reply, err := b.Derender(t.Context(), frontend.Output{Request: request, PromptIDs: c.caller, EnginePromptIDs: c.engine, IDs: ids})
		if err != nil || reply.Message.ContentText() != c.content || reply.Message.ReasoningText()+c.content != " 9." {
			t.Errorf("caller %v, engine %v: got %s, %v", c.caller, c.engine, reply.Message.Value(), err)
		}
	}
}

func TestBuiltinRefusesWhatAServerWould(t *testing.T) {
	b, request := frontend.Builtin{Model: testmodel.Tiny(t)}, chat.Request{Messages: []chat.Message{{Role: "narrator"}}}
	_, errRole := b.Render(t.Context(), request)
	_, errID := b.Derender(t.Context(), frontend.Output{Request: request, IDs: []int{-1}})
	_, errChunks := b.DerenderStream(t.Context(), frontend.Output{Request: request, IDs: []int{1, 2}}, []int{1})
	_, errNoChunks := b.DerenderStream(t.Context(), frontend.Output{Request: request, IDs: []int{1, 2}}, nil)
	for _, err := range []error{errRole, errID, errChunks, errNoChunks} {
		if !errors.Is(err, frontend.ErrRefused) {
			t.Errorf("got %v", err)
		}
	}
}
