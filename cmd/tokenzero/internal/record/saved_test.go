package record_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/cmd/tokenzero/internal/record"
)

func events(data ...string) string {
	return "data: " + strings.Join(append(data, "[DONE]"), "\n\ndata: ") + "\n\n"
}

func TestImportReadsEachServersAnswer(t *testing.T) {
	const message = `"message": {"role": "assistant", "content": "Hi"}, "finish_reason": "stop"`
	vllm := `{"prompt_token_ids": [5], "choices": [{"index": 0, "token_ids": [7, 1], ` + message + `}], "usage": {"completion_tokens": 2}}`
	for name, answer := range map[string]string{
		"vLLM":                            vllm,
		"vLLM with headers":               "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\n\r\n" + vllm,
		"vLLM after 100 Continue":         "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n" + vllm,
		"vLLM over HTTP/2, saved with LF": "HTTP/1.1 200 Connection established\n\nHTTP/2 200\ndata: 1\n\n" + vllm,
		"vLLM, two choices":               `{"prompt_token_ids": [5], "choices": [{"index": 1, "token_ids": [9]}, {"index": 0, "token_ids": [7, 1], ` + message + `}], "usage": {"completion_tokens": 3}}`,
		"vLLM streamed": events(
			`{"prompt_token_ids": [5], "choices": [{"index": 0, "delta": {"role": "assistant", "content": ""}}]}`,
			`{"choices": [{"index": 0, "delta": {}, "token_ids": [7]}]}`,
			`{"choices": [{"index": 0, "delta": {"content": "Hi"}, "token_ids": [1], "finish_reason": "stop"}]}`),
		"SGLang": `{"choices": [{"prompt_token_ids": [5], "response_token_ids": [7, 1], ` + message + `}]}`,
		"SGLang streamed": `data: {"choices": [{"delta": {"content": "Hi"}}]}` + "\n\n" + `data: {"choices": [{"delta": {}, "finish_reason": "stop"}]}` +
			"\n\nevent: sglext_ids\n" + events(`{"choices": [], "sglext": {"input_ids": [5], "output_ids": [[7, 1]]}}`),
	} {
		g, err := record.Import([]byte(answer))
		if err != nil || fmt.Sprint(g.PromptIDs, g.IDs, g.FinishReason) != "[5] [7 1]stop" || g.Message.ContentText() != "Hi" {
			t.Errorf("%s: got %+v, %v", name, g, err)
		}
	}
	for name, answer := range map[string]string{
		"llama.cpp":                             `{"content": "Hi", "tokens": [7, 1], "tokens_predicted": 2, "stop_type": "eos"}`,
		"llama.cpp --verbose":                   `{"choices": [{` + message + `}], "__verbose": {"tokens": [7, 1]}}`,
		"llama.cpp --verbose, on a stop string": `{"choices": [{` + message + `}], "__verbose": {"tokens": [7, 1], "stop_type": "word"}}`,
		"vLLM's generate":                       `{"choices": [{"token_ids": [7, 1], "finish_reason": "stop"}]}`,
	} {
		if g, err := record.Import([]byte(answer)); err != nil || fmt.Sprint(g.IDs, g.FinishReason) != "[7 1]stop" || g.StopString != strings.Contains(name, "stop string") {
			t.Errorf("%s: got %+v, %v", name, g, err)
		}
	}
}

func TestImportRefusesIncompleteIDs(t *testing.T) {
	for answer, want := range map[string]string{
		"":                               "neither a JSON answer nor a stream",
		"{":                              "unexpected end",
		events("{}", "{"):                "event 2",
		`{"error": {"message": "boom"}}`: "boom",
		`{"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]}`: "no token IDs",
		`{"choices": [{"token_ids": [-1], "finish_reason": "stop"}]}`:            "want a token ID",
		`{"choices": [{"token_ids": [7], "finish_reason": "abort"}]}`:            "did not finish",
		events(`{"choices": [{"token_ids": [7]}]}`):                              "did not finish",

		// llama.cpp leaves out a token that ends inside a character.
		events(`{"content": "é", "tokens": [8], "tokens_predicted": 2}`, `{"tokens": [1], "tokens_predicted": 3, "stop_type": "eos"}`): "generated 3 tokens and sent the IDs of 2",
		events(`{"choices": [{"delta": {"content": "Hi"}}]}`, `{"choices": [{"token_ids": [1], "finish_reason": "stop"}]}`):            "text and no IDs",
	} {
		if _, err := record.Import([]byte(answer)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", answer, err, want)
		}
	}
}
