// Package frontend defines the interface that every check tests, and its
// implementations: ours, a server over HTTP, and a child process.
//
// A front end renders a request and derenders the tokens that the model wrote.
// It may offer only one half, by implementing only [Renderer] or only
// [Derenderer], or by returning an error that wraps [errors.ErrUnsupported].
// Methods may be called from several goroutines at once.
package frontend

import (
	"context"
	"errors"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
)

// Any error that wraps neither of these nor [errors.ErrUnsupported] is the
// front end's fault on that one input, such as a 500 or a hang, and becomes a finding.
var (
	// ErrRefused means that the front end turned the request down on purpose, as with a 400.
	ErrRefused = errors.New("request refused")
	// ErrUnavailable means that the front end is down or answers nonsense, so no check can run.
	ErrUnavailable = errors.New("front end unavailable")
)

// Renderer turns a request into what an engine needs.
type Renderer interface {
	Render(ctx context.Context, request chat.Request) (Rendered, error)
}

// Rendered is a request ready for the engine.
type Rendered struct {
	PromptIDs []int
	// Grammar is nil when the generation is unconstrained. Its coverage says how the engine applies it.
	Grammar *grammar.Grammar
	// ReasoningEnded is true when a grammar applies from the first token, false
	// when it waits for reasoning to close, and nil without a reasoning parser.
	ReasoningEnded *bool
	// StopIDs end the generation. Nil means the model's own stop set.
	StopIDs []int
	// SkipSpecialTokens says that special tokens are dropped before the output is parsed.
	SkipSpecialTokens bool
}

// Output is a finished generation.
type Output struct {
	Request         chat.Request
	PromptIDs       []int  // as the caller knows them: all, a tail, or none
	EnginePromptIDs []int  // as the engine reported them, usually none; these win in a whole parse
	IDs             []int  // with the stop token, if there was one
	FinishReason    string // the engine's: "stop" or "length"
}

// Derenderer parses a whole generation.
type Derenderer interface {
	Derender(ctx context.Context, output Output) (Reply, error)
}

// Reply is what the client of a whole response gets.
type Reply struct {
	Message      chat.Message
	FinishReason string // "stop", "length" or "tool_calls"
}

// Streamer parses a generation as it arrives.
type Streamer interface {
	// DerenderStream delivers output.IDs in chunks of the given positive
	// lengths, which add up to all of them, with the finish reason on the last.
	DerenderStream(ctx context.Context, output Output, chunkLengths []int) (Stream, error)
}

// Stream is what the client of a streamed response gets.
type Stream struct {
	Deltas       []chat.Delta
	FinishReason string
	// Problems says what is wrong with the stream as it was sent, such as a
	// delta without an index. It may be left empty.
	Problems []string
}

// Reply returns the stream as a client adds it up.
func (s Stream) Reply() Reply { return Reply{chat.Join(s.Deltas), s.FinishReason} }
