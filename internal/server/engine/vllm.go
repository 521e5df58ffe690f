package engine

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strconv"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/wire/httpjson"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

// VLLM generates with vLLM's /inference/v1/generate, which `vllm serve --enable-scale-out` hosts.
type VLLM struct {
	URL    string
	APIKey string
}

const generateRoute = "/inference/v1/generate"

// Value returns the request as vLLM's render route answers it and its generate route takes it.
func (r Request) Value() chat.Value {
	sampling := r.Sampling.With("skip_special_tokens", chat.Bool(r.SkipSpecialTokens))
	if len(r.StopIDs) > 0 {
		sampling = sampling.With("stop_token_ids", chat.ArrayOf(r.StopIDs, chat.Int))
	}
	if r.Grammar != nil {
		sampling = sampling.With("structured_outputs",
			chat.Object().With("structural_tag", chat.String(r.Grammar.StructuralTag().String())))
	}
	v := chat.Object().With("token_ids", chat.ArrayOf(r.PromptIDs, chat.Int)).With("sampling_params", sampling)
	if r.ReasoningEnded == nil {
		return v
	}
	arguments := chat.Object(r.Chat.TemplateArgs.Members()...)
	if r.Chat.ReasoningEffort != "" {
		arguments = arguments.With("reasoning_effort", chat.String(r.Chat.ReasoningEffort))
	}
	return v.With("reasoning_ended", chat.Bool(*r.ReasoningEnded)).
		With("reasoning_parser_kwargs", chat.Object().With("chat_template_kwargs", arguments))
}

// Generate implements [Engine].
func (e VLLM) Generate(ctx context.Context, request Request) iter.Seq2[Chunk, error] {
	return generator(func(emit func(Chunk) bool) error {
		body := request.Value().
			With("stream", chat.Bool(true)).
			With("stream_options", chat.MustParse(`{"include_usage": true}`))
		var last *Chunk // waits for the usage event, which follows it
		for event, err := range httpjson.Server(e).Stream(ctx, generateRoute, body) {
			if err != nil {
				return err
			}
			for _, choice := range event.Get("choices").Items() {
				chunk, err := DecodeChoice(choice)
				switch {
				case err != nil:
					return fmt.Errorf("%s: %w", generateRoute, err)
				case chunk.FinishReason == "stop" || chunk.FinishReason == "length":
					last = &chunk
				case chunk.FinishReason != "":
					return fmt.Errorf("%s gave up with the finish reason %q", generateRoute, chunk.FinishReason)
				case !emit(chunk):
					return nil
				}
			}
			cached, ok := event.Get("usage").Get("prompt_tokens_details").Get("cached_tokens").Int()
			if ok && last != nil {
				last.Cached = &cached
			}
		}
		if last == nil {
			return errors.New(generateRoute + " ended without a finish reason")
		}
		emit(*last)
		return nil
	})
}

// DecodeChoice reads one choice of an answer or an event of vLLM's generate route.
func DecodeChoice(choice chat.Value) (Chunk, error) {
	if choice.Kind() != chat.KindObject {
		return Chunk{}, errors.New("a choice must be an object with an array token_ids")
	}
	ids, err := openai.TokenIDs(choice, "token_ids")
	if err != nil {
		return Chunk{}, err
	}
	chunk := Chunk{IDs: ids, FinishReason: choice.Get("finish_reason").Text()}
	for _, entry := range choice.Get("logprobs").Get("content").Items() {
		if logprob, err := strconv.ParseFloat(entry.Get("logprob").String(), 64); err == nil {
			chunk.Logprobs = append(chunk.Logprobs, logprob)
		}
	}
	if len(chunk.Logprobs) != len(chunk.IDs) {
		chunk.Logprobs = nil
	}
	return chunk, nil
}
