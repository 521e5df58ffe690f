package engine_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/server/engine"
	"github.com/tokenzero/tokenzero/model"
)

func Example() {
	e := engine.Playback{Cases: []cases.Case{{IDs: []int{20, 21, 22, 1}}}, ChunkSizes: []int{1, 0}}
	for chunk, err := range e.Generate(context.Background(), engine.Request{Rendered: frontend.Rendered{StopIDs: []int{1}}}) {
		fmt.Printf("%v %q %v\n", chunk.IDs, chunk.FinishReason, err)
	}
	// Output:
	// [20] "" <nil>
	// [21 22 1] "stop" <nil>
}

func asking(sampling string) engine.Request {
	return engine.Request{Rendered: frontend.Rendered{PromptIDs: []int{5, 6}, StopIDs: []int{1}}, Sampling: chat.MustParse(sampling)}
}

// run spells all that an engine yields, as in "[20] [21 1]stop".
func run(t *testing.T, e engine.Engine, request engine.Request) (string, error) {
	var chunks []string
	for chunk, err := range e.Generate(t.Context(), request) {
		if err != nil {
			return strings.Join(chunks, " "), err
		}
		text := fmt.Sprint(chunk.IDs) + chunk.FinishReason
		if chunk.Logprobs != nil {
			text += fmt.Sprint(chunk.Logprobs)
		}
		if chunk.Cached != nil {
			text += fmt.Sprint("+", *chunk.Cached)
		}
		chunks = append(chunks, text)
	}
	return strings.Join(chunks, " "), nil
}

// wantRun reports whether the error blames the request.
func wantRun(t *testing.T, e engine.Engine, request engine.Request, want, wantErr string) (refused bool) {
	t.Helper()
	got, err := run(t, e, request)
	if got != want || (err == nil) != (wantErr == "") || err != nil && !strings.Contains(err.Error(), wantErr) {
		t.Errorf("got %q, %v; want %q, %q", got, err, want, wantErr)
	}
	return errors.Is(err, frontend.ErrRefused)
}

// listening returns the URL of a server that answers each body with a status and a text.
func listening(t *testing.T, answer func(body chat.Value) (int, string)) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		data, _ := io.ReadAll(r.Body)
		status, text := answer(chat.MustParse(string(data)))
		w.WriteHeader(status)
		_, _ = io.WriteString(w, text)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestPlaybackHonoursTheLimit(t *testing.T) {
	e := engine.Playback{Cases: []cases.Case{{IDs: []int{20, 21, 22, 1}}}, ChunkSizes: []int{2}}
	wantRun(t, e, asking(`{"max_tokens": 3, "logprobs": 0}`), "[20 21][0 0] [22]length[0]", "")
	wantRun(t, e, asking(`{"max_tokens": 4}`), "[20 21] [22 1]stop", "")
}

func TestPlaybackPicksByToolChoiceAndEncodesAfresh(t *testing.T) {
	m, err := model.Open(t.Context(), testenv.TinyModel(), model.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer m.Close()
	files, err := cases.Shipped()
	if err != nil {
		t.Fatal(err)
	}
	list, err := engine.CasesFor(m, files[slices.IndexFunc(files, func(f *cases.File) bool { return f.Family == "qwen3" })])
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range list {
		var ids []int
		for chunk, err := range (engine.Playback{Cases: list}).Generate(t.Context(), engine.Request{Chat: *c.Request}) {
			ids = append(ids, chunk.IDs...)
			if err != nil {
				t.Fatal(err)
			}
		}
		got := m.Vocab().Decode(ids)
		sameRequest := func(other cases.Case) bool {
			return other.Completion+"<|im_end|>" == got && other.Request.Mode() == c.Request.Mode() && other.Request.TemplateArgs.Equal(c.Request.TemplateArgs)
		}
		if !slices.ContainsFunc(list, sameRequest) {
			t.Errorf("%s is answered with %q", c.Variant, got)
		}
	}
	onlyCalls := slices.DeleteFunc(list, func(c cases.Case) bool { return len(c.Message.ToolCalls) == 0 })
	if !wantRun(t, engine.Playback{Cases: onlyCalls}, asking("{}"), "", `fits the tool choice "none"`) {
		t.Error("that is no refusal")
	}
}

func TestPlaybackPrefersACaseThatContinuesThePrompt(t *testing.T) {
	played := func(id int, tail ...int) cases.Case {
		return cases.Case{IDs: []int{id}, PromptTail: tail, Message: &chat.Message{}, Request: &chat.Request{TemplateArgs: chat.MustParse(`{"thinking": true}`)}}
	}
	other := played(30, 4, 5, 6)
	other.Request.Tools = []chat.Tool{{Name: "tide"}}
	wantRun(t, engine.Playback{Cases: []cases.Case{played(20, 7, 6), other}}, asking("{}"), "[30]length", "")
}

func TestVLLM(t *testing.T) {
	const one = `data: {"choices": [{"token_ids": [20], "logprobs": {"content": [{"logprob": -0.5}]}}]}` + "\n\n"
	const last = `data: {"choices": [{"token_ids": [1], "finish_reason": "stop"}]}` + "\n\n"
	const usage = `data: {"choices": [], "usage": {"prompt_tokens_details": {"cached_tokens": 2}}}` + "\n\ndata: [DONE]\n\n"
	request := asking(`{"max_tokens": 8}`)
	request.Grammar, request.ReasoningEnded = &grammar.Grammar{Format: grammar.Const("a")}, new(true)
	const sent = `{"token_ids":[5,6],"sampling_params":{"max_tokens":8,"skip_special_tokens":false,"stop_token_ids":[1],"structured_outputs":` +
		`{"structural_tag":"{\"type\":\"structural_tag\",\"format\":{\"type\":\"const_string\",\"value\":\"a\"}}"}},"reasoning_ended":true,` +
		`"reasoning_parser_kwargs":{"chat_template_kwargs":{}},"stream":true,"stream_options":{"include_usage":true}}`
	for _, c := range []struct {
		status                int
		events, want, wantErr string
	}{
		{200, one + last + usage, "[20][-0.5] [1]stop+2", ""},
		{200, one, "[20][-0.5]", "without a finish reason"},
		{200, one + strings.Replace(last, "stop", "abort", 1), "[20][-0.5]", `"abort"`},
		{200, one + `data: {"error": {"message": "out of memory"}}`, "[20][-0.5]", "out of memory"},
		{200, `data: {"choices": [{"token_ids": ["a"]}]}`, "", "want a token ID"},
		{400, `{"error": {"message": "too long"}}`, "", "too long"},
	} {
		url := listening(t, func(body chat.Value) (int, string) {
			if body.String() != sent {
				t.Errorf("got the body %s", body)
			}
			return c.status, c.events
		})
		if refused := wantRun(t, engine.VLLM{URL: url}, request, c.want, c.wantErr); refused != (c.status == 400) {
			t.Errorf("status %d: refused is %v", c.status, refused)
		}
	}
}

func TestLlamaCppAsksInPiecesAndNeverStreams(t *testing.T) {
	e := engine.LlamaCpp{URL: listening(t, func(body chat.Value) (int, string) {
		if body.Get("stream").True() {
			t.Error("a stream would lose the tokens that end inside a character")
		}
		prompt := len(body.Get("prompt").Items())
		n, _ := body.Get("n_predict").Int()
		ids := []int{10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 1, 20, 21, 22, 23, 24}[prompt-2:][:n]
		return 200, fmt.Sprintf(`{"tokens": %s, "tokens_predicted": %d, "stop_type": "limit", "timings": {"cache_n": %d}}`, chat.ArrayOf(ids, chat.Int), n, prompt-1)
	})}
	wantRun(t, e, asking(`{}`), "[10 11 12 13 14 15 16 17]+1 [18 19 1]stop", "")
	wantRun(t, e, asking(`{"max_tokens": 9}`), "[10 11 12 13 14 15 16 17]+1 [18]length", "")
	wantRun(t, e, asking(`{"min_tokens": 2}`), "", "no sampling parameter min_tokens")
	tagged := asking(`{}`)
	tagged.Grammar = &grammar.Grammar{Format: grammar.Const("a")}
	wantRun(t, e, tagged, "", "needs a structural tag")
}

func TestLlamaCppRefusesAnAnswerWithMissingIDs(t *testing.T) {
	url := listening(t, func(chat.Value) (int, string) {
		return 200, `{"tokens": [7, 8, 1], "tokens_predicted": 4, "stop_type": "eos"}`
	})
	wantRun(t, engine.LlamaCpp{URL: url}, asking(`{}`), "", "generated 4 tokens and returned the IDs of 3")
}
