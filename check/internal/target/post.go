package target

import (
	"context"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/server/engine"
	"github.com/tokenzero/tokenzero/internal/target/script"
)

// Routes returns the routes that generate. A server has its own model, unless
// we are its engine: then it gets the given one, as the built-in front end does.
func (t *Target) Routes(model engine.Engine) (script.Poster, error) {
	if err := t.Need(Generates); err != nil {
		return nil, err
	}
	return t.routes(model)
}

// Post sends a body to one of the routes, and turns a panic or a hang into an error.
func (t *Target) Post(routes script.Poster, route string, body chat.Value) ([]chat.Value, error) {
	return call(t, func(ctx context.Context) ([]chat.Value, error) { return routes.Post(ctx, route, body) })
}

// PostCommand returns the shell line that repeats a Post, or "" if there is none.
func (t *Target) PostCommand(route string, body chat.Value) string {
	if c, ok := t.commands.(interface {
		PostCommand(string, chat.Value) string
	}); ok {
		return c.PostCommand(route, body)
	}
	return ""
}
