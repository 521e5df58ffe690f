// Package engine generates tokens from tokens: by playing cases back, or
// through llama.cpp's server or vLLM's.
package engine

import (
	"context"
	"fmt"
	"iter"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/wire/httpjson"
)

// Engine continues a prompt. It may be used from several goroutines at once.
type Engine interface {
	// Generate yields chunks up to one with a finish reason, or up to an error.
	// It stops when ctx ends or the caller leaves the loop. The error wraps
	// [frontend.ErrRefused] if the request is at fault, as when it asks for
	// something that the engine cannot do.
	Generate(ctx context.Context, request Request) iter.Seq2[Chunk, error]
}

// Func is a function that is an [Engine].
type Func func(ctx context.Context, request Request) iter.Seq2[Chunk, error]

// Generate calls f.
func (f Func) Generate(ctx context.Context, request Request) iter.Seq2[Chunk, error] {
	return f(ctx, request)
}

// Request is one generation to run.
type Request struct {
	frontend.Rendered
	// Sampling is an object under the names of vLLM's sampling_params, such as
	// max_tokens and temperature. The member logprobs asks for log probabilities.
	Sampling chat.Value
	// Chat is the request that was rendered.
	Chat chat.Request
}

// Chunk is the tokens of one step.
type Chunk struct {
	IDs          []int     // the stop token included
	Logprobs     []float64 // one for each ID, or nil where they are not known exactly
	FinishReason string    // "stop" or "length" on the last chunk
	Cached       *int      // on any one chunk: how many prompt tokens the engine reused, if it says
}

// generator turns a function that emits chunks and returns an error into an
// iterator. emit reports whether the caller wants more.
func generator(run func(emit func(Chunk) bool) error) iter.Seq2[Chunk, error] {
	return func(yield func(Chunk, error) bool) {
		err := run(func(c Chunk) bool { return yield(c, nil) })
		if httpjson.Refused(err) {
			err = fmt.Errorf("%w: %w", frontend.ErrRefused, err)
		}
		if err != nil {
			yield(Chunk{}, err)
		}
	}
}
