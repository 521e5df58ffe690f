package engine

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
)

// Playback answers each request with the IDs of the case that fits it best. It
// honours max_tokens, gives each token the log probability 0, and applies no grammar.
type Playback struct {
	Cases []cases.Case
	// ChunkSizes are the numbers of tokens in each chunk, repeated as needed.
	// A size of 0 takes all that is left. The default is one token a chunk.
	ChunkSizes []int
}

// Generate implements [Engine].
func (p Playback) Generate(ctx context.Context, request Request) iter.Seq2[Chunk, error] {
	return generator(func(emit func(Chunk) bool) error {
		c, err := p.pick(request)
		if err != nil {
			return err
		}
		ids, finish := c.IDs, "length"
		if limit, ok := request.Sampling.Get("max_tokens").Int(); ok && limit < len(ids) {
			ids = ids[:max(limit, 0)]
		}
		if len(ids) > 0 && slices.Contains(request.StopIDs, ids[len(ids)-1]) {
			finish = "stop"
		}
		for step := 0; ctx.Err() == nil; step++ {
			size := p.chunkSize(step, len(ids))
			chunk := Chunk{IDs: ids[:size:size]}
			if request.Sampling.Get("logprobs").Given() {
				chunk.Logprobs = make([]float64, size)
			}
			ids = ids[size:]
			if len(ids) == 0 {
				chunk.FinishReason = finish
			}
			if !emit(chunk) || len(ids) == 0 {
				return nil
			}
		}
		return ctx.Err()
	})
}

func (p Playback) chunkSize(step, left int) int {
	size := 1
	if len(p.ChunkSizes) > 0 {
		size = p.ChunkSizes[step%len(p.ChunkSizes)]
	}
	if size <= 0 {
		return left
	}
	return min(size, left)
}

// pick returns the first of the cases that fit best. A lone case answers everything.
func (p Playback) pick(request Request) (cases.Case, error) {
	if len(p.Cases) == 1 {
		return p.Cases[0], nil
	}
	var best cases.Case
	var bestFit []int
	for _, c := range p.Cases {
		if f := fit(c, request); slices.Compare(f, bestFit) > 0 {
			best, bestFit = c, f
		}
	}
	if bestFit == nil {
		return best, fmt.Errorf("%w: none of the %d cases being played back fits the tool choice %q",
			frontend.ErrRefused, len(p.Cases), request.Chat.Mode())
	}
	return best, nil
}

// fit ranks a case as an answer, weightiest reason first. It is nil if the tool choice forbids the case.
func fit(c cases.Case, request Request) []int {
	asked := request.Chat
	mode := asked.Mode()
	if c.Request == nil || c.Message == nil { // vLLM's cases show their tool choice only in their names
		return []int{0, 0, 0, 0, 0, rank(strings.Contains(c.Variant, string(mode)))}
	}
	calls := c.Message.ToolCalls
	if mode != chat.Auto && (len(calls) == 0) != (mode == chat.None) {
		return nil
	}
	forbidden := func(call chat.ToolCall) bool {
		_, declared := asked.Tool(call.Name)
		return !declared || mode == chat.Named && call.Name != asked.ToolChoice.Name
	}
	answersResult := len(asked.Messages) > 0 && asked.Messages[len(asked.Messages)-1].Role == "tool"
	sameMessages := slices.EqualFunc(c.Request.Messages, asked.Messages, sameMessage)
	return []int{
		rank(sameMessages && c.Request.Mode() == mode && sameState(*c.Request, asked)),
		rank(c.Request.ResponseSchema().Given() == asked.ResponseSchema().Given()),
		// In another state, such as with thinking off, the same tokens would mean something else.
		rank(sameState(*c.Request, asked) || tokens.CommonSuffix(c.PromptTail, request.PromptIDs) >= 2),
		rank((len(calls) == 0) == (answersResult || mode == chat.None)), // so that a client's tool loop ends
		rank(!slices.ContainsFunc(calls, forbidden) && (asked.Parallel() || len(calls) <= 1)),
		rank(c.Request.Mode() == mode),
		tokens.CommonSuffix(c.PromptTail, request.PromptIDs),
	}
}

// sameState reports whether two requests leave the model in the same state, such as thinking or not.
func sameState(a, b chat.Request) bool {
	return a.TemplateArgs.Equal(b.TemplateArgs) && a.ContinueFinalMessage == b.ContinueFinalMessage
}

func sameMessage(a, b chat.Message) bool {
	return a.Role == b.Role && a.ContentText() == b.ContentText()
}

func rank(good bool) int {
	if good {
		return 1
	}
	return 0
}
