// Package script is the seam for a server whose output we can choose while its
// real routes do the rest: one that runs a puppet, or one whose engine we stand in for.
package script

import (
	"context"
	"errors"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/server/engine"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

// Script is a request, and the tokens that the model is to answer it with.
type Script struct {
	Request chat.Request
	IDs     []int // with the stop token, unless Cut
	Cut     bool  // the token limit ends the answer after IDs

	Route  string // openai.ChatRoute, ResponsesRoute or MessagesRoute
	Stream bool
	// ChunkLengths divide IDs for a stream. Nil leaves the borders to the server.
	ChunkLengths []int
}

// Played is what came of a script.
type Played struct {
	openai.Answer              // what the client got
	Body          chat.Value   // as it was sent
	Events        []chat.Value // the whole answer, or the data of each event

	// Followed is false if the model wrote something else, because the server's
	// grammar forbade a token. That is never the parser's fault.
	Followed bool
	Written  []int // what the model wrote, if known
	// Chunked is true if the server is known to have read the chunks of ChunkLengths one by one.
	Chunked bool
	// Rendered is what the route gave to the engine, if the player is the engine. Such a player
	// follows every script, so it is for the caller to ask whether this grammar allows it.
	Rendered *frontend.Rendered
}

// Player plays scripts on a server, from several goroutines at once.
type Player interface {
	// Play returns the errors of package frontend: ErrRefused, ErrUnavailable, or one that wraps
	// [errors.ErrUnsupported] for a route that is missing or a script that cannot be played.
	Play(ctx context.Context, script Script) (Played, error)
	// Command returns the shell line that plays a script again.
	Command(script Script) string
	// SetsChunks reports whether Play heeds ChunkLengths.
	SetsChunks() bool
}

// ErrUndecided is wrapped by the error for a script that was played, if nobody can tell what came of it.
var ErrUndecided = errors.New("the puppet could not be steered")

// ErrNotFollowed is what a [NotFollowed] wraps.
var ErrNotFollowed = errors.New("the server's grammar kept the model from writing this output")

// NotFollowed stands for a [Played] that was not followed, where only a message or an error can be returned.
type NotFollowed struct{ Written []int }

func (*NotFollowed) Error() string { return ErrNotFollowed.Error() }
func (*NotFollowed) Unwrap() error { return ErrNotFollowed }

// Poster sends a body to a route, as [frontend.HTTP] does.
type Poster interface {
	Post(ctx context.Context, route string, body chat.Value) ([]chat.Value, error)
}

// PostFunc is a function that is a [Poster].
type PostFunc func(ctx context.Context, route string, body chat.Value) ([]chat.Value, error)

// Post calls f.
func (f PostFunc) Post(ctx context.Context, route string, body chat.Value) ([]chat.Value, error) {
	return f(ctx, route, body)
}

// Host is a server that can be put before a model of ours, and so answers requests that no [Script] describes.
type Host interface {
	Before(model engine.Engine) Poster
}

// Body returns the script's request as its route takes it, bounded by a number of tokens.
// The error wraps [errors.ErrUnsupported] if the route cannot say what the request says.
func (s Script) Body(dialect openai.Dialect, maxTokens int) (chat.Value, error) {
	return openai.Body(s.Route, s.Request, openai.Delivery{Dialect: dialect, Stream: s.Stream, MaxTokens: maxTokens})
}

// Send posts a body on the script's route and reads the answer. The player fills in the rest.
func (s Script) Send(ctx context.Context, server Poster, body chat.Value) (Played, error) {
	events, err := server.Post(ctx, s.Route, body)
	if err != nil {
		return Played{Body: body}, err
	}
	answer, err := openai.Read(s.Route, s.Stream, events)
	return Played{Answer: answer, Body: body, Events: events}, err
}
