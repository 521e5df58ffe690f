package serve_test

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/internal/server/engine"
	"github.com/tokenzero/tokenzero/internal/server/serve"
	"github.com/tokenzero/tokenzero/model"
)

func TestWholeAndStreamedChatAgree(t *testing.T) {
	m := tiny(t)
	for _, c := range []struct{ name, output, members, want string }{
		{"answer", thoughtThenSum, `"n": 1`, `R "add" C "It is 9." stop`},
		{"empty reasoning is omitted", "<think>\n\n</think>\n\n9", `"n": 1`, `C "9" stop`},
		{"call", thoughtAndCall, tideTool, `R "look" tide {"port": "Cork"} tool_calls`},
		{"include_reasoning", thoughtThenSum, `"include_reasoning": false`, `C "It is 9." stop`},
		{"return_reasoning", thoughtThenSum, `"chat_template_kwargs": {"return_reasoning": false}`, `C "It is 9." stop`},
		{"stop string inside a token", thoughtThenSum, `"stop": ["zz", "s 9"]`, `R "add" C "It i" stop`},
		{"stop string kept", thoughtThenSum, `"stop": "s 9", "include_stop_str_in_output": true`, `R "add" C "It is 9" stop`},
		{"stop string only begun", thoughtThenSum, `"stop": ["9. So", "<|"]`, `R "add" C "It is 9." stop`},
		{"continued after closed reasoning", " 9.", `"continue_final_message": true, "messages": [{"role": "user", "content": "4+5?"},
			{"role": "assistant", "reasoning": "add", "content": "It is"}]`, `C " 9." stop`},
	} {
		for _, e := range []engine.Engine{writes(t, m, c.output), tokenByToken(t, m, c.output)} {
			s := start(t, serve.Options{Model: m, Engine: e})
			want(t, c.name+", whole", brief(first(s.post(chatRoute, question, c.members))), c.want)
			want(t, c.name+", streamed", brief(joined(t, s.stream(chatRoute, question, c.members))), c.want)
		}
	}
}

func TestTokenIDsKeepTheEnginesChunks(t *testing.T) {
	m := tiny(t)
	pieces := []string{"<think>", "\nadd\n</think>", "\n\n", "9"}
	s := start(t, serve.Options{Model: m, Engine: writes(t, m, pieces...)})
	prompt := s.post(chatRoute+"/render", question).Get("token_ids").String()
	events := s.stream(chatRoute, question, `"return_token_ids": true`)
	want(t, "events", len(events), len(pieces)+1)
	want(t, "prompt", events[0].Get("prompt_token_ids").String(), prompt)
	want(t, "a step that the parser holds back", first(events[2]).Get("token_ids").String(), list(encode(t, m, "\n\n")))
	want(t, "whole prompt", s.post(chatRoute, question, `"return_token_ids": true`).Get("prompt_token_ids").String(), prompt)
	hidden := s.post(chatRoute, question, `"return_token_ids": true, "include_reasoning": false`)
	want(t, "IDs beside hidden reasoning", first(hidden).Get("token_ids").Given(), false)
}

func TestSeveralChoices(t *testing.T) {
	m := tiny(t)
	s := start(t, serve.Options{Model: m, Engine: engine.Func(func(ctx context.Context, r engine.Request) iter.Seq2[engine.Chunk, error] {
		return writes(t, m, r.Sampling.Get("seed").String())(ctx, r)
	})})
	choices := s.post(chatRoute, question, `"n": 2, "seed": 7`).Get("choices").Items()
	want(t, "whole", brief(choices[0])+brief(choices[1]), `C "7" stopC "8" stop`)
	want(t, "streamed", first(s.stream(chatRoute, question, `"n": 2, "seed": 7`)[1]).Get("index").String(), "1")
}

func TestBatchAnswersEachConversationAsIfAlone(t *testing.T) {
	m := tiny(t)
	conversations := []string{
		`[{"role": "user", "content": "4+5?"}, {"role": "assistant", "reasoning": "add", "content": "It is"}]`,
		`[{"role": "user", "content": "Say hello to"}]`,
	}
	secondDone := make(chan struct{}, 2)
	s := start(t, serve.Options{Model: m, MaxModelLen: 200, Engine: engine.Func(func(ctx context.Context, r engine.Request) iter.Seq2[engine.Chunk, error] {
		return func(yield func(engine.Chunk, error) bool) {
			if len(r.Chat.Messages) == 2 {
				<-secondDone
			} else {
				defer func() { secondDone <- struct{}{} }()
			}
			writes(t, m, fmt.Sprint(*r.ReasoningEnded, r.Sampling))(ctx, r)(yield)
		}
	})})
	const shared = `"continue_final_message": true, "max_tokens": 500, "return_token_ids": true`
	batch := s.post(chatRoute+"/batch", shared, `"messages": [`+strings.Join(conversations, ",")+`]`)
	total := 0
	for _, i := range []int{1, 0} {
		alone := s.post(chatRoute, shared, `"messages": `+conversations[i])
		want(t, "choice", batch.Get("choices").Items()[i].String(), first(alone).With("index", chat.Int(i)).String())
		prompt, _ := alone.Get("usage").Get("prompt_tokens").Int()
		message := first(alone).Get("message")
		want(t, "own role, reasoning state and sampling", message.Get("role").Text()+" "+message.Get("content").Text(),
			fmt.Sprintf(`%s {"max_tokens":%d}`, []string{"assistant true", "user false"}[i], 200-prompt))
		tokens, _ := alone.Get("usage").Get("total_tokens").Int()
		total += tokens
	}
	want(t, "usage", batch.Get("usage").Get("total_tokens").String(), fmt.Sprint(total))
	want(t, "prompt IDs", batch.Get("prompt_token_ids").Given(), false)
}

func TestGemmaKeepsItsMarkersOnEveryRoute(t *testing.T) {
	for _, name := range []string{"gemma4", "hf"} {
		m := testmodel.Open(t, "google/gemma-4-31B-it", model.Options{Dir: testenv.Models(t), Family: name})
		s := start(t, serve.Options{Model: m, Engine: tokenByToken(t, m, "<|channel>thought\nadd<channel|>9")})
		const on, answer = `"chat_template_kwargs": {"enable_thinking": true}`, `R "add" C "9" stop`
		want(t, "whole", brief(first(s.post(chatRoute, question, on))), answer)
		want(t, "streamed", brief(joined(t, s.stream(chatRoute, question, on))), answer)
		want(t, "batch", brief(first(s.post(chatRoute+"/batch", `"messages": [[{"role": "user", "content": "4+5?"}]]`, on))), answer)
		want(t, "Responses", items(s.post(responsesRoute, `"input": "4+5?"`, on)), `reasoning "add" message "9" completed`)
		rendered := s.post(chatRoute+"/render", question, on)
		want(t, "adjustment", rendered.Get("sampling_params").Get("skip_special_tokens").String()+rendered.Get("reasoning_ended").String(), "falsefalse")
		want(t, "thinking off", s.post(chatRoute+"/render", question, `"reasoning_effort": "none"`).Get("reasoning_ended").String(), "true")
		status, _ := s.send("POST", chatRoute, "{"+question+","+tideTool+`, "tool_choice": "required"}`)
		want(t, name+" under required", status, map[string]int{"gemma4": 200, "hf": 400}[name])
	}
}

func TestShippedCasesAnswerEveryToolChoice(t *testing.T) {
	const tools = `"tools": [{"type": "function", "function": {"name": "ping"}}, {"type": "function", "function": {"name": "weather",
		"parameters": {"type": "object", "properties": {"days": {"const": 3}}, "required": ["days"]}}}]`
	const result = `"messages": [{"role": "user", "content": "Go."}, {"role": "assistant", "reasoning": "so", "tool_calls": [{"id": "functions.ping:0",
		"function": {"name": "ping", "arguments": "{}"}}]}, {"role": "tool", "tool_call_id": "functions.ping:0", "content": "pong"}]`
	forEachModel(t, func(t *testing.T, m *model.Model) {
		e, err := engine.Shipped(m, []int{3, 1})
		if err != nil {
			t.Fatal(err)
		}
		s := start(t, serve.Options{Model: m, Engine: e})
		for _, c := range []struct{ members, ending string }{
			{`"n": 1`, `." stop`},
			{tools, `} tool_calls`},
			{tools + `, "tool_choice": "none"`, `." stop`},
			{tools + `, "tool_choice": "required"`, `} tool_calls`},
			{tools + `, "tool_choice": {"type": "function", "function": {"name": "weather"}}`, `3} stop`},
			{tools + "," + result, `." stop`},
			{`"response_format": {"type": "json_schema", "json_schema": {"schema": {"const": [7]}}}`, `C "[7]" stop`},
			{`"max_tokens": 2`, "length"},
		} {
			whole := first(s.post(chatRoute, question, c.members))
			text := whole.Get("message").Get("content").Text() + whole.Get("message").Get("reasoning").Text()
			if got := brief(whole); !strings.HasSuffix(got, c.ending) || strings.Contains(text, "<") && c.ending != "length" {
				t.Errorf("%s:\n got %s\nwant it to end in %s, without markup", c.members, got, c.ending)
			}
			blank := strings.NewReplacer(`R "" `, "", `C "" `, "")
			want(t, "streamed", blank.Replace(brief(joined(t, s.stream(chatRoute, question, c.members)))), blank.Replace(brief(whole)))
		}
		for _, thinks := range []bool{true, false} {
			arguments, _ := m.Family().Thinking(thinks)
			request, _ := chat.DecodeRequest(chat.MustParse("{"+question+","+tools+"}").With("chat_template_kwargs", arguments))
			toolLoop(t, s, request)
		}
	})
}

// toolLoop goes through calls, results, an answer and a new question in a session, where each turn must reuse all of the last.
func toolLoop(t *testing.T, s site, request chat.Request) {
	resident := 0
	for turn := range 4 {
		body := request.Value().String()
		answer := s.post(chatRoute, body[1:len(body)-1], `"session_id": "loop"`)
		if usage := answer.Get("usage"); turn > 0 {
			want(t, fmt.Sprint("cached_tokens of turn ", turn, " with ", request.TemplateArgs), usage.Get("prompt_tokens_details").Get("cached_tokens").String(), fmt.Sprint(resident))
		}
		resident, _ = answer.Get("usage").Get("total_tokens").Int()
		resident-- // the stop token
		message, _ := chat.DecodeMessage(first(answer).Get("message"))
		request.Messages = append(request.Messages, message)
		for _, call := range message.ToolCalls {
			request.Messages = append(request.Messages, chat.Message{Role: "tool", ToolCallID: call.ID, Content: new("Done.")})
		}
		if len(message.ToolCalls) == 0 {
			request.Messages = append(request.Messages, chat.Message{Role: "user", Content: new("Again.")})
		}
	}
}
