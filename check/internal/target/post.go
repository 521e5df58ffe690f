package target

import (
	"context"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/engine"
	"github.com/tokenzero/tokenzero/internal/api"
)

// Poster is a front end that also generates, as a server does.
type Poster interface {
	Post(ctx context.Context, route string, body chat.Value) ([]chat.Value, error)
}

// Routes returns the routes that generate. A server has its own model; the built-in front end gets script for one.
func (t *Target) Routes(script engine.Engine) (Poster, error) {
	if err := t.Need(Generates); err != nil || t.poster != nil {
		return t.poster, err
	}
	return api.New(api.Options{Model: t.builtin.Model, Engine: script})
}

// Post sends a body to one of the routes, and turns a panic or a hang into an error.
func (t *Target) Post(routes Poster, route string, body chat.Value) ([]chat.Value, error) {
	return call(t, func(ctx context.Context) ([]chat.Value, error) { return routes.Post(ctx, route, body) })
}

// PostCommand returns the shell line that repeats a Post, or "" if there is none.
func (t *Target) PostCommand(route string, body chat.Value) string {
	if c, ok := t.poster.(interface {
		PostCommand(string, chat.Value) string
	}); ok {
		return c.PostCommand(route, body)
	}
	return ""
}
