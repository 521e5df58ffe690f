package check

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/httpjson"
	"github.com/tokenzero/tokenzero/internal/safetext"
	"github.com/tokenzero/tokenzero/internal/sse"
	"github.com/tokenzero/tokenzero/serve"
)

const (
	chatRoute      = "/v1/chat/completions"
	batchRoute     = "/v1/chat/completions/batch"
	responsesRoute = "/v1/responses"

	// liveTokens bounds what a real model writes for one request.
	liveTokens = 512
)

// poster is a front end that also generates, as a server does.
type poster interface {
	Post(ctx context.Context, route string, body chat.Value) ([]chat.Value, error)
}

// routes reaches the routes that generate. The checks cannot choose what a
// server's model writes, so they judge whatever it is. The built-in front end is
// package serve, in this process, before a model that follows [session.script].
type routes struct {
	*session
	poster func() (poster, error)
}

func (s *session) routes() routes {
	return routes{s, sync.OnceValues(func() (poster, error) {
		switch f := s.frontEnd.(type) {
		case poster:
			return f, nil
		case frontend.Builtin:
			server, err := serve.New(serve.Options{Model: f.Model, Engine: s.scriptedModel(), StrictLevel: family.StrictAuto})
			return inProcess{server}, err
		}
		return nil, skipf("the front end does not generate: it is no server")
	})}
}

// refusal is the skip for a request that a server turned down.
type refusal struct{ skip }

func (r refusal) Unwrap() error { return r.skip }

func isRefusal(err error) bool {
	_, ok := errors.AsType[refusal](err)
	return ok
}

// post returns a route's answer, or its events. Servers differ in what they
// take, and real models are slow, so a refusal and a timeout are skips.
func (r routes) post(route string, body chat.Value) ([]chat.Value, error) {
	p, err := r.poster()
	if err != nil {
		return nil, err
	}
	answers, err := call(r.session, func(ctx context.Context) ([]chat.Value, error) { return p.Post(ctx, route, body) })
	switch {
	case err == nil && len(answers) == 0:
		err = errors.New("it sent no event")
	case err == nil || errors.Is(err, frontend.ErrUnavailable):
		return answers, err
	}
	text := safetext.Head(err.Error(), 400)
	switch {
	case errors.Is(err, errors.ErrUnsupported):
		return nil, skipf("%s", text)
	case errors.Is(err, context.DeadlineExceeded):
		return nil, skipf("%s did not finish generating: %s", route, text)
	case errors.Is(err, frontend.ErrRefused):
		return nil, refusal{skip(text)}
	}
	return nil, &fault{Finding: r.about(route, body, errorf("route-fails", "%s fails on valid input: %s", route, text)), err: err}
}

// about returns f with the request that shows it.
func (r routes) about(route string, body chat.Value, f finding.Finding) finding.Finding {
	f.Repro = &finding.Repro{Request: body}
	if c, ok := r.frontEnd.(interface {
		PostCommand(string, chat.Value) string
	}); ok {
		f.Repro.Command = c.PostCommand(route, body)
	}
	return f
}

// inProcess posts to a handler without a socket.
type inProcess struct{ handler http.Handler }

func (p inProcess) Post(ctx context.Context, route string, body chat.Value) ([]chat.Value, error) {
	w := httptest.NewRecorder()
	p.handler.ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodPost, route, strings.NewReader(body.String())))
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
