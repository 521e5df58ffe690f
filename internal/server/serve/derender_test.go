package serve_test

import (
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/server/serve"
)

const derenderRoute = chatRoute + "/derender"

func TestDerenderPrefersTheEnginesPrompt(t *testing.T) {
	m := tiny(t)
	s := start(t, serve.Options{Model: m, Engine: writes(t, m)})
	prompt := encode(t, m, "<|im_start|>assistant\n<think>\nadd\n</think>\n\nIt is")
	all, last := list(prompt), list(prompt[len(prompt)-1:])
	opened := list(encode(t, m, "<|im_start|>assistant\n<think>\n"))
	for _, c := range []struct{ name, callers, engines, want string }{
		{"the caller's", all, "null", `C " 9." stop`},
		{"the caller's, inside reasoning", opened, "null", `R " 9." stop`},
		{"nobody's", "null", "null", `R " 9." stop`},
		{"the engine's over a tail", last, all, `C " 9." stop`},
		{"the engine's over another", all, opened, `R " 9." stop`},
	} {
		answer := s.post(derenderRoute, `"chat_request": {`+question+`}, "prompt_tokens": 3, "prompt_token_ids": `+c.callers,
			`"generate_response": {"request_id": "g1", "prompt_token_ids": `+c.engines+`, "choices": [{"index": 0, "token_ids": `+list(encode(t, m, " 9.<|im_end|>"))+`}]}`)
		want(t, c.name, brief(first(answer)), c.want)
		want(t, "ID and usage", answer.Get("id").Text()+" "+answer.Get("usage").Get("prompt_tokens").String(), "g1 3")
	}
}

func TestStreamedDerenderCarriesItsState(t *testing.T) {
	m := tiny(t)
	s := start(t, serve.Options{Model: m, Engine: writes(t, m)})
	request := `{` + question + `,` + tideTool + `}`
	prompt := chat.MustParse(s.ok(chatRoute+"/render", question, tideTool)).Get("token_ids").String()
	state, roles := "null", 0
	var chunks []chat.Value
	send := func(chunk string) chat.Value {
		answer := s.post(derenderRoute, `"stream": true, "prompt_tokens": 5, "chat_request": `+request, `"prompt_token_ids": `+prompt,
			`"stream_state": `+state, `"generate_chunk": `+chunk)
		state = answer.Get("stream_state").String()
		chunks = append(chunks, answer.Get("chunk"))
		for _, choice := range answer.Get("chunk").Get("choices").Items() {
			if choice.Get("delta").Get("role").Given() {
				roles++
			}
		}
		return answer.Get("chunk")
	}
	send(`{"choices": [{"index": 0, "token_ids": []}]}`)
	for _, id := range encode(t, m, thoughtAndCall+"é <tool") {
		send(`{"choices": [{"index": 0, "token_ids": ` + list([]int{id}) + `}]}`)
	}
	send(`{"choices": [{"index": 0, "finish_reason": "stop"}]}`) // flushes what was held back
	want(t, "message", brief(joined(t, chunks)), `R "look" C "é <tool" tide {"port": "Cork"} tool_calls`)
	want(t, "roles", roles, 1)
	last := send(`{"choices": [], "usage": {"prompt_tokens": 5, "completion_tokens": 9}}`)
	want(t, "usage event", last.Get("choices").String()+last.Get("usage").Get("total_tokens").String(), "[]14")
}

func TestRenderGivesAGenerateRequest(t *testing.T) {
	m := tiny(t)
	s := start(t, serve.Options{Model: m, Engine: writes(t, m)})
	loose := s.post(chatRoute+"/render", question, tideTool, `"max_completion_tokens": 8, "temperature": 0.5`)
	want(t, "sampling", loose.Get("sampling_params").String(), `{"temperature":0.5,"max_tokens":8,"skip_special_tokens":false,"stop_token_ids":[613,611]}`)
	want(t, "reasoning_ended", loose.Get("reasoning_ended").String(), "false")
	forced := s.post(chatRoute+"/render", question, tideTool, `"tool_choice": "required"`)
	tag := chat.MustParse(forced.Get("sampling_params").Get("structured_outputs").Get("structural_tag").Text())
	want(t, "grammar", tag.Get("type").Text()+" "+forced.Get("reasoning_ended").String(), "structural_tag true")
}
