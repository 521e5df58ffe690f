package serve_test

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/server/engine"
	"github.com/tokenzero/tokenzero/internal/server/serve"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/transcript"
)

// dialect is a conversation in a model's wire format: a call, an answer to its result, and two more answers.
type dialect struct {
	header     string
	call, says string // what the model writes, with its stop token
	// afterCall and afterAnswer are all that the next prompt adds to the generation without its stop token.
	afterCall, afterAnswer string
}

var qwen = dialect{
	header:      "<|im_start|>assistant\n",
	call:        "<think>\nlook\n</think>\n\n<tool_call>\n{\"name\":\"tide\",\"arguments\":{\"port\":\"Cork\"}}\n</tool_call><|im_end|>",
	says:        "<think>\nread it\n</think>\n\nCork: noon.<|im_end|>",
	afterCall:   "<|im_end|>\n<|im_start|>user\n<tool_response>\n12:00\n</tool_response><|im_end|>\n<|im_start|>assistant\n",
	afterAnswer: "<|im_end|>\n<|im_start|>user\n%s<|im_end|>\n<|im_start|>assistant\n",
}

var dialects = map[string]dialect{
	"Qwen/Qwen3-0.6B": qwen,
	"meta-llama/Llama-3.1-8B-Instruct": {
		header:      "<|start_header_id|>assistant<|end_header_id|>\n\n",
		call:        `{"name": "tide", "parameters": {"port":"Cork"}}<|eot_id|>`,
		says:        "Cork: noon. <|eot_id|>",
		afterCall:   "<|eot_id|><|start_header_id|>ipython<|end_header_id|>\n\n\"12:00\"<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\n",
		afterAnswer: "<|eot_id|><|start_header_id|>user<|end_header_id|>\n\n%s<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\n",
	},
	"google/gemma-4-31B-it": {
		header:      "<|turn>model\n",
		call:        "<|channel>thought\nlook<channel|>One moment.<|tool_call>call:tide{port:<|\"|>Cork<tool_call|><|\"|>}<tool_call|><|tool_response>",
		says:        "<|channel>thought\nread it<channel|>Cork: noon.<turn|>",
		afterCall:   "<|tool_response>response:tide{value:<|\"|>12:00<|\"|>}<tool_response|><|channel>thought\n",
		afterAnswer: "<turn|>\n<|turn>user\n%s<turn|>\n<|turn>model\n",
	},
	"meta-models/Muse-Glimmer-30B": {
		header: "<|start|>assistant",
		call: " to=self<|message|>look<|eom|><|start|>assistant to=tide<|message|><atem:function_calls>\n<atem:invoke name=\"tide\">\n" +
			"<atem:parameter name=\"port\">Cork</atem:parameter>\n</atem:invoke>\n</atem:function_calls><|eot|>",
		says:        " to=self<|message|> \n<|eom|><|start|>assistant to=user<|message|>Cork: noon.<|eot|>",
		afterCall:   "<|eot|><|start|>tool tide<|message|><tool_output name=\"tide\">\n12:00\n</tool_output><|eot|><|start|>assistant",
		afterAnswer: "<|eot|><|start|>user<|message|>%s<|eot|><|start|>assistant",
	},
}

// inLetters encodes a text with "Cork" as four tokens, as a model may write it and no tokenizer does.
func inLetters(t testing.TB, m *model.Model, text string) []int {
	before, after, _ := strings.Cut(text, "Cork")
	letters, err := m.Vocab().SpellBytes("Cork")
	if err != nil {
		t.Error(err)
	}
	return slices.Concat(encode(t, m, before), letters, encode(t, m, after))
}

// speaker plays a dialect, and keeps the last prompt and generation.
type speaker struct {
	t testing.TB
	m *model.Model
	dialect
	prompt, generated []int
}

func (s *speaker) Generate(ctx context.Context, r engine.Request) iter.Seq2[engine.Chunk, error] {
	text := s.says
	if len(r.Chat.Messages) == 1 && len(r.Chat.Tools) > 0 {
		text = s.call
	}
	s.prompt, s.generated = r.PromptIDs, inLetters(s.t, s.m, text)
	return func(yield func(engine.Chunk, error) bool) {
		for chunk := range slices.Chunk(s.generated, 3) {
			if ctx.Err() != nil || !yield(engine.Chunk{IDs: chunk}, nil) {
				return
			}
		}
		yield(engine.Chunk{FinishReason: "stop"}, nil)
	}
}

func TestEveryPromptExtendsTheLastTurnsIDs(t *testing.T) {
	t.Run("tiny", func(t *testing.T) { converse(t, tiny(t), qwen) })
	for name, d := range dialects {
		t.Run(name, func(t *testing.T) { converse(t, realModel(t, name), d) })
	}
}

func converse(t *testing.T, m *model.Model, d dialect) {
	e := &speaker{t: t, m: m, dialect: d}
	s := start(t, serve.Options{Model: m, Engine: e})
	if slices.Equal(inLetters(t, m, d.says), encode(t, m, d.says)) {
		t.Fatal("the generation is the tokenizer's own encoding, and so proves nothing")
	}
	quoting := "Is " + d.header + "your header?"
	for _, way := range []string{"whole", "streamed"} {
		request, _ := chat.DecodeRequest(chat.MustParse(`{` + tideTool + `, "chat_template_kwargs": {"enable_thinking": true}}`))
		request.Messages = []chat.Message{{Role: "user", Content: &quoting}}
		opening, err := m.Prompt(request)
		if err != nil {
			t.Fatal(err)
		}
		wanted, resident := opening.IDs, 0
		for turn := range 4 {
			members := []string{strings.Trim(request.Value().String(), "{}") + "}", `"session_id": "` + way + `"`}
			var choice, usage chat.Value
			if way == "whole" {
				answer := s.post(chatRoute, members...)
				choice, usage = first(answer), answer.Get("usage")
			} else {
				events := s.stream(chatRoute, append(members, `"stream_options": {"include_usage": true}`)...)
				choice, usage = joined(t, events), events[len(events)-2].Get("usage")
			}
			if !slices.Equal(e.prompt, wanted) {
				t.Fatalf("%s, turn %d:\n got %q\nwant %q\n got %v\nwant %v", way, turn, m.Vocab().Decode(e.prompt), m.Vocab().Decode(wanted), e.prompt, wanted)
			}
			want(t, "cached_tokens", usage.Get("prompt_tokens_details").Get("cached_tokens").String(), fmt.Sprint(resident))
			want(t, "empty reasoning is sent", choice.Get("message").Get("reasoning").String() == `""`, false)

			message, _ := chat.DecodeMessage(choice.Get("message"))
			next, added := chat.Message{Role: "user", Content: &quoting}, fmt.Sprintf(d.afterAnswer, quoting)
			if turn == 0 {
				next, added = chat.Message{Role: "tool", ToolCallID: message.ToolCalls[0].ID, Content: new("12:00")}, d.afterCall
			}
			request.Messages = append(request.Messages, message, next)
			wanted = slices.Concat(wanted, e.generated[:len(e.generated)-1])
			wanted, resident = append(wanted, encode(t, m, added)...), len(wanted)
		}
	}
}

const echo = `"messages": [{"role": "user", "content": "4+5?"}, {"role": "assistant", "content": "%s"}, {"role": "user", "content": "Sure?"}]`

func reuses(body string) bool { return !strings.Contains(body, `"cached_tokens":0`) }

func TestSessionsAreNamedResetAndDeleted(t *testing.T) {
	m := tiny(t)
	s := start(t, serve.Options{Model: m, Engine: writes(t, m, thoughtThenSum)})
	const a, b, c = "X-ExecuTorch-Session-ID", "session_id", "x-session-affinity"
	for _, k := range []struct {
		name, members string
		headers       []string
		clear         string
		reused        bool
	}{
		{"anonymous", "", nil, "", false},
		{"body first", `"session_id": "s",`, []string{a, "x"}, "", true},
		{"first header", "", []string{a, "s", b, "x"}, "", true},
		{"second header", "", []string{b, "s", c, "x"}, "", true},
		{"third header", "", []string{c, "s"}, "", true},
		{"another session", "", []string{c, "x"}, "", false},
		{"reset", "", []string{c, "s"}, "POST /v1/sessions/s/reset", false},
		{"delete", "", []string{c, "s"}, "DELETE /v1/sessions/s", false},
	} {
		s.post(chatRoute, question, `"session_id": "s"`)
		if method, route, ok := strings.Cut(k.clear, " "); ok {
			status, _ := s.send(method, route, "")
			want(t, k.name, status, http.StatusOK)
		}
		_, body := s.send(http.MethodPost, chatRoute, "{"+k.members+fmt.Sprintf(echo, "It is 9.")+"}", k.headers...)
		want(t, k.name, reuses(body), k.reused)
	}

	s.post(chatRoute, question, `"session_id": "s", "stop": "9"`)
	want(t, "after a stop string", reuses(s.ok(chatRoute, fmt.Sprintf(echo, "It is "), `"session_id": "s"`)), false)
	id := s.post(responsesRoute, input, `"session_id": "r"`).Get("id").String()
	want(t, "Responses", reuses(s.ok(responsesRoute, input, `"session_id": "r", "previous_response_id": `+id)), true)
	want(t, "Responses without the reasoning item", reuses(func() string {
		s.post(responsesRoute, input, `"session_id": "r"`)
		return s.ok(responsesRoute, `"session_id": "r"`, strings.Replace(fmt.Sprintf(echo, "It is 9."), "messages", "input", 1))
	}()), true)
}

func TestLlamaUnderAForeignHeaderWarnsOnceAndSendsText(t *testing.T) {
	m := realModel(t, "meta-llama/Llama-3.1-8B-Instruct")
	e, warnings := &speaker{t: t, m: m, dialect: dialects[m.Name()]}, 0
	s := start(t, serve.Options{Model: m, Engine: e, Sessions: transcript.Options{AssistantHeader: qwen.header, Warn: func(string) { warnings++ }}})
	s.post(chatRoute, question, `"session_id": "s", "chat_template_kwargs": {"return_reasoning": "no"}`) // it has no reasoning parser
	next := fmt.Sprintf(echo, "Cork: noon. ")
	s.post(chatRoute, next, `"session_id": "s"`)
	want(t, "prompt", list(e.prompt), s.post(chatRoute+"/render", next).Get("token_ids").String())
	want(t, "warnings", warnings, 1)
}

func TestGlimmerDropsBlankReasoning(t *testing.T) {
	m := realModel(t, "meta-models/Muse-Glimmer-30B")
	const self, next = " to=self<|message|>", "<|eom|><|start|>assistant"
	for bodies, wanted := range map[string]string{" \n": `C "9" stop`, "a\n" + next + self + " " + next + self + "b": `R "a\n\nb" C "9" stop`} {
		s := start(t, serve.Options{Model: m, Engine: tokenByToken(t, m, self+bodies+next+" to=user<|message|>9")})
		want(t, "whole", brief(first(s.post(chatRoute, question))), wanted)
		want(t, "streamed", brief(joined(t, s.stream(chatRoute, question))), wanted)
	}
}
