//go:build peers

package peers

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/wire/httpjson"
)

func TestServeInFrontOfLlamaCpp(t *testing.T) {
	t.Parallel()
	llama := Start(t, Path(t, "llama-server"), "--model", Path(t, "SmolLM2-135M-Instruct.gguf"), "--host", "127.0.0.1", "--port", "PORT", "--ctx-size", "2048", "--threads", "1")
	tokenzero, folder := filepath.Join(testenv.Root(), "bin", "tokenzero"), Path(t, "SmolLM2-135M-Instruct")
	url := Start(t, tokenzero, "serve", "--model", folder, "--engine", "llama.cpp", "--engine-url", llama, "--port", "PORT")
	client := openai.NewClient(option.WithBaseURL(url+"/v1"), option.WithAPIKey("none"), option.WithMaxRetries(0))
	const france, italy = "What is the capital of France?", "What is the capital of Italy?"
	asking := func(question string) openai.ChatCompletionNewParams {
		return openai.ChatCompletionNewParams{
			Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(question)}, Temperature: openai.Float(0), MaxTokens: openai.Int(24),
		}
	}
	wantWord := func(t *testing.T, answer, word string, err error) {
		t.Helper()
		t.Log(answer)
		if err != nil || !strings.Contains(answer, word) {
			t.Errorf("got %q, %v; want %s", answer, err, word)
		}
	}

	t.Run("chat", func(t *testing.T) {
		answer, err := client.Chat.Completions.New(t.Context(), asking(france))
		if err != nil {
			t.Fatal(err)
		}
		wantWord(t, answer.Choices[0].Message.Content, "Paris", nil)
		stream := client.Chat.Completions.NewStreaming(t.Context(), asking(italy))
		var text string
		for stream.Next() {
			text += stream.Current().Choices[0].Delta.Content
		}
		wantWord(t, text, "Rome", stream.Err())
	})

	t.Run("batch", func(t *testing.T) {
		answer, err := httpjson.Server{URL: url}.Call(t.Context(), "/v1/chat/completions/batch", chat.MustParse(`{"temperature": 0, "max_tokens": 24,
			"messages": [[{"role": "user", "content": "`+france+`"}], [{"role": "user", "content": "`+italy+`"}]]}`))
		if err != nil {
			t.Fatal(err)
		}
		for i, city := range []string{"Paris", "Rome"} {
			wantWord(t, answer.Get("choices").Items()[i].Get("message").Get("content").Text(), city, nil)
		}
	})

	t.Run("Responses", func(t *testing.T) {
		answer, err := client.Responses.New(t.Context(), responses.ResponseNewParams{
			Input: responses.ResponseNewParamsInputUnion{OfString: openai.String(france)}, Temperature: openai.Float(0), MaxOutputTokens: openai.Int(24),
		})
		if err != nil {
			t.Fatal(err)
		}
		wantWord(t, answer.OutputText(), "Paris", nil)
	})

	t.Run("a schema", func(t *testing.T) {
		answer, err := client.Chat.Completions.New(t.Context(), asking(france), option.WithJSONSet("response_format", chat.MustParse(
			`{"type": "json_schema", "json_schema": {"schema": {"type": "object", "properties": {"mood": {"const": "é😀"}}, "required": ["mood"]}}}`)))
		if err != nil {
			t.Fatal(err)
		}
		wantWord(t, answer.Choices[0].Message.Content, "é😀", nil) // the server's own stream would drop some of these tokens
	})

	t.Run("the checks on llama.cpp's own routes", func(t *testing.T) {
		testenv.OnlyFull(t)
		out, _ := exec.Command(tokenzero, "check", "--model", folder, "--url", llama, "--timeout", "2m", "--format", "json",
			"--only", "entry-point-parity,responses-stream", "--run", "/answer$|truncation/responses").Output() // findings give exit status 1
		report, err := chat.Parse(out)
		var causes []string
		for _, f := range report.Get("findings").Items() {
			causes = append(causes, f.Get("severity").Text()+" "+f.Get("cause").Text())
		}
		// It calls a response that max_output_tokens cut off completed, and its events have no indices.
		if got := strings.Join(causes, ", "); err != nil || got != "error truncation-hidden, warning event-untidy" {
			t.Errorf("got %q, %v", got, err)
		}
	})

	t.Run("a session reuses every earlier token", func(t *testing.T) {
		params, resident := asking(france), int64(0)
		for turn, next := range []string{italy, "Which of the two is larger?", "Name a river there.", ""} {
			answer, err := client.Chat.Completions.New(t.Context(), params, option.WithJSONSet("session_id", "four-turns"))
			if err != nil {
				t.Fatal(err)
			}
			// With this engine, cached_tokens is llama.cpp's own timings.cache_n.
			usage := answer.Usage
			t.Logf("turn %d: prompt %d, cached %d, generated %d", turn+1, usage.PromptTokens, usage.PromptTokensDetails.CachedTokens, usage.CompletionTokens)
			if got := usage.PromptTokensDetails.CachedTokens; turn > 0 && got != resident {
				t.Errorf("turn %d reuses %d tokens, want %d", turn+1, got, resident)
			}
			resident = usage.TotalTokens - 1 // the last token was never fed to the model
			params.Messages = append(params.Messages, answer.Choices[0].Message.ToParam(), openai.UserMessage(next))
		}
	})
}
