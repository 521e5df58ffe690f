package record

import (
	"context"
	"errors"
	"fmt"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/wire/httpjson"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

// The servers that [Live] knows.
const (
	VLLM     = "vllm"
	SGLang   = "sglang"
	LlamaCpp = "llama.cpp"
)

// Kind returns the kind of server that an entry of /v1/models comes from, or "".
func Kind(listed chat.Value) string {
	byOwner := map[string]string{
		"vllm": VLLM, "vllm-frontend-rs": VLLM, "tokenzero": VLLM, "sglang": SGLang, "llamacpp": LlamaCpp,
	}
	return byOwner[listed.Get("owned_by").Text()]
}

// Live sends a request to a server of a kind.
func Live(ctx context.Context, server httpjson.Server, kind string, request chat.Request) (Generation, error) {
	// Without its reasoning, vLLM holds back the IDs too.
	body := request.Value().Without("stream", "stream_options", "n", "include_reasoning")
	switch kind {
	case VLLM, SGLang:
		return new(reading).ask(ctx, server, openai.ChatRoute, body.With("return_token_ids", chat.Bool(true)))
	case LlamaCpp:
		return llamaCompletion(ctx, server, body)
	}
	return Generation{}, errors.New("the server does not say whether it is vLLM, SGLang or llama.cpp: " +
		"name it with --server")
}

func (r *reading) ask(ctx context.Context, server httpjson.Server, route string, body chat.Value) (Generation, error) {
	answer, err := server.Call(ctx, route, body)
	if err != nil {
		return Generation{}, err
	}
	if err := r.add(answer); err != nil {
		return Generation{}, fmt.Errorf("%s: %w", route, err)
	}
	return r.generation()
}

// llamaCompletion goes by way of the prompt, because llama.cpp's chat route
// gives no IDs, and does not stream, because a stream gives only some.
func llamaCompletion(ctx context.Context, server httpjson.Server, body chat.Value) (Generation, error) {
	rendered, err := server.Call(ctx, "/apply-template", body)
	if err != nil {
		return Generation{}, err
	}
	model := body.Get("model") // in router mode, every route needs it
	prompt := chat.MustParse(`{"add_special": true}`).With("content", rendered.Get("prompt"))
	encoded, err := server.Call(ctx, "/tokenize", prompt.With("model", model))
	if err != nil {
		return Generation{}, err
	}
	var r reading
	if r.PromptIDs, err = openai.TokenIDs(encoded, "tokens"); err != nil || len(r.PromptIDs) == 0 {
		return Generation{}, errors.New("/apply-template and /tokenize gave no prompt: is the server llama.cpp?")
	}
	request, _ := chat.DecodeRequest(body) // it was a request a moment ago
	completion := request.Extra.Without("max_tokens", "max_completion_tokens", "logprobs").
		With("n_predict", first(body.Get("max_completion_tokens"), body.Get("max_tokens"), body.Get("n_predict"))).
		With("json_schema", request.ResponseSchema()).
		With("prompt", encoded.Get("tokens")).
		With("return_tokens", chat.Bool(true)).
		With("model", model)
	return r.ask(ctx, server, "/completion", completion)
}
