package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/wire/httpjson"
)

// LlamaCpp generates with llama.cpp's server. Of grammars it takes only a bare
// JSON Schema, and it refuses a request with any other.
//
// The server's streams leave out each token that ends inside a character. So
// LlamaCpp never streams: it asks for a few tokens at a time, each time from
// the server's cache. Under a schema, which cannot be resumed, it asks once.
type LlamaCpp struct {
	URL    string
	APIKey string
}

const tokensPerCall = 8

// llamaNames maps the sampling parameters that llama.cpp has to its names for them.
var llamaNames = map[string]string{
	"max_tokens": "n_predict", "repetition_penalty": "repeat_penalty", "logprobs": "n_probs",
	"temperature": "temperature", "top_p": "top_p", "top_k": "top_k", "min_p": "min_p", "seed": "seed",
	"presence_penalty": "presence_penalty", "frequency_penalty": "frequency_penalty",
	"ignore_eos": "ignore_eos", "logit_bias": "logit_bias",
}

// Generate implements [Engine].
func (l LlamaCpp) Generate(ctx context.Context, request Request) iter.Seq2[Chunk, error] {
	return generator(func(emit func(Chunk) bool) error {
		body, err := llamaBody(request)
		if err != nil {
			return err
		}
		body = body.With("model", l.model(ctx, request.Chat.Model))
		left, limited := body.Get("n_predict").Int()
		if !limited {
			left = math.MaxInt32
		}
		for prompt := slices.Clone(request.PromptIDs); ; {
			want := left
			if request.Grammar == nil {
				want = min(left, tokensPerCall)
			}
			chunk, err := l.complete(ctx, body, prompt, want)
			if err != nil {
				return err
			}
			if len(prompt) > len(request.PromptIDs) {
				chunk.Cached = nil // later calls count this very generation as cached
			}
			prompt = append(prompt, chunk.IDs...)
			left -= len(chunk.IDs)
			if left <= 0 && chunk.FinishReason == "" {
				chunk.FinishReason = "length"
			}
			chunk = cutAtStop(chunk, request.StopIDs)
			if !emit(chunk) || chunk.FinishReason != "" {
				return nil
			}
			if seed, ok := body.Get("seed").Int(); ok && seed >= 0 {
				// Each call restarts the generator, and one seed would repeat its draws.
				body = body.With("seed", chat.Int((seed%math.MaxInt32*48271+1)%math.MaxInt32))
			}
		}
	})
}

// model returns the server's name for the client's model, which router mode demands.
func (l LlamaCpp) model(ctx context.Context, name string) chat.Value {
	if name == "" {
		return chat.Value{}
	}
	if listed, err := httpjson.Server(l).Model(ctx, name, ""); err == nil {
		return listed.Get("id")
	}
	return chat.String(name) // a server of one model ignores it, and a router says what is wrong
}

func llamaBody(request Request) (chat.Value, error) {
	body := chat.MustParse(`{"return_tokens": true, "cache_prompt": true}`)
	for _, m := range request.Sampling.Members() {
		name, ok := llamaNames[m.Key]
		if !ok {
			return body, fmt.Errorf("%w: llama.cpp has no sampling parameter %s", frontend.ErrRefused, m.Key)
		}
		body = body.With(name, m.Value)
	}
	if body.Get("n_probs").Given() {
		body = body.With("n_probs", chat.Int(1)) // it reports the sampled token only along with the best one
	}
	g := request.Grammar
	if g == nil {
		return body, nil
	}
	style := g.Format.Get("style").Text()
	waits := request.ReasoningEnded != nil && !*request.ReasoningEnded
	if g.Format.Type() != "json_schema" || style != "" && style != "json" || waits {
		return body, fmt.Errorf("%w: the request needs a structural tag, and llama.cpp can enforce only a JSON Schema "+
			`from the first token; use tool_choice "auto" without strict tools, or the vLLM engine`,
			frontend.ErrRefused)
	}
	return body.With("json_schema", g.Format.Get("json_schema")), nil
}

// complete asks for up to want tokens. The chunk has no finish reason if only that limit ended it.
func (l LlamaCpp) complete(ctx context.Context, body chat.Value, prompt []int, want int) (Chunk, error) {
	body = body.With("prompt", chat.ArrayOf(prompt, chat.Int)).With("n_predict", chat.Int(want))
	v, err := httpjson.Server(l).Call(ctx, "/completion", body)
	if err != nil {
		return Chunk{}, err
	}
	var answer struct {
		Tokens    []int  `json:"tokens"`
		Predicted int    `json:"tokens_predicted"`
		StopType  string `json:"stop_type"`
		Truncated bool   `json:"truncated"`
		Timings   struct {
			Cached *int `json:"cache_n"`
		} `json:"timings"`
		Probabilities []struct {
			Logprob float64 `json:"logprob"`
		} `json:"completion_probabilities"`
	}
	if err := json.Unmarshal([]byte(v.String()), &answer); err != nil || answer.StopType == "" {
		return Chunk{}, errors.New("/completion did not answer as llama.cpp's server does")
	}
	if len(answer.Tokens) != answer.Predicted {
		return Chunk{}, fmt.Errorf("llama.cpp generated %d tokens and returned the IDs of %d",
			answer.Predicted, len(answer.Tokens))
	}
	chunk := Chunk{IDs: answer.Tokens, Cached: answer.Timings.Cached}
	if len(answer.Probabilities) == len(answer.Tokens) { // they have the same gaps as a stream
		for _, p := range answer.Probabilities {
			chunk.Logprobs = append(chunk.Logprobs, p.Logprob)
		}
	}
	if answer.StopType != "limit" {
		chunk.FinishReason = "stop"
	} else if answer.Truncated || len(answer.Tokens) < want { // the context is full
		chunk.FinishReason = "length"
	}
	return chunk, nil
}

// cutAtStop ends a chunk at the first stop token. llama.cpp takes no stop IDs, and its own may be fewer.
func cutAtStop(chunk Chunk, stopIDs []int) Chunk {
	if i := slices.IndexFunc(chunk.IDs, func(id int) bool { return slices.Contains(stopIDs, id) }); i >= 0 {
		chunk.IDs, chunk.Logprobs = chunk.IDs[:i+1], chunk.Logprobs[:min(i+1, len(chunk.Logprobs))]
		chunk.FinishReason = "stop"
	}
	return chunk
}
