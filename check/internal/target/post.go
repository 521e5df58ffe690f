package target

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/engine"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/httpjson"
	"github.com/tokenzero/tokenzero/internal/sse"
	"github.com/tokenzero/tokenzero/serve"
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
	server, err := serve.New(serve.Options{Model: t.builtin.Model, Engine: script, StrictLevel: family.StrictAuto})
	return InProcess{server}, err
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

// InProcess posts to a handler without a socket.
type InProcess struct{ Handler http.Handler }

func (p InProcess) Post(ctx context.Context, route string, body chat.Value) ([]chat.Value, error) {
	w := httptest.NewRecorder()
	p.Handler.ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodPost, route, strings.NewReader(body.String())))
	events := [][]byte{w.Body.Bytes()}
	if w.Code == http.StatusOK && body.Get("stream").True() {
		events = nil
		for event := range sse.Read(bytes.NewReader(w.Body.Bytes())) {
			if string(event.Data) != sse.Done {
				events = append(events, event.Data)
			}
		}
	}
	answers := make([]chat.Value, len(events))
	for i, data := range events {
		var err error
		if answers[i], err = chat.Parse(data); err != nil {
			return nil, err
		}
		if message := httpjson.ErrorMessage(answers[i]); w.Code == http.StatusBadRequest {
			return nil, fmt.Errorf("%w: %s", frontend.ErrRefused, message)
		} else if message != "" {
			return nil, errors.New(message)
		}
	}
	return answers, nil
}
