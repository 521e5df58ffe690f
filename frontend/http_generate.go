package frontend

import (
	"context"

	"github.com/tokenzero/tokenzero/chat"
)

// Post sends a body to one of the routes that generate, such as /v1/responses,
// under the server's name for the model. It returns the answer or, if the body
// asks for a stream, the data of each event.
// It is low level: the checks of those routes use it.
func (h *HTTP) Post(ctx context.Context, route string, body chat.Value) ([]chat.Value, error) {
	body = body.With("model", chat.String(h.served))
	if body.Get("stream").True() {
		return h.events(ctx, route, body)
	}
	answer, err := h.post(ctx, route, body)
	return []chat.Value{answer}, err
}

// Get returns the answer of a route that takes no body. It is low level, as Post is.
func (h *HTTP) Get(ctx context.Context, route string) (chat.Value, error) {
	return h.post(ctx, route, chat.Value{})
}

// PostCommand returns the curl line that does what Post does.
// It is low level: checks use it for their reproductions.
func (h *HTTP) PostCommand(route string, body chat.Value) string {
	return h.server.Curl(route, body.With("model", chat.String(h.served)))
}
