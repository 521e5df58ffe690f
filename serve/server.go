// Package serve is the reference front end: OpenAI's chat and Responses APIs,
// batch chat, and vLLM's render and derender routes, in front of any
// token-in, token-out engine.
//
// Every route passes through one pipeline, so none can skip a step that another
// takes. docs/serve.md describes the routes.
package serve

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/engine"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/serve/internal/responses"
	"github.com/tokenzero/tokenzero/transcript"
)

// Options configure a [Server]. Only Model and Engine are required.
type Options struct {
	Model  *model.Model
	Engine engine.Engine
	// Names are what requests may call the model, beside its own name. The first is the one that is listed.
	Names []string
	// StrictLevel is how far grammars constrain tools. The default is vLLM's, [family.StrictAuto].
	StrictLevel family.StrictLevel
	Sessions    transcript.Options

	MaxBodyBytes       int           // of a request; the default is 16 MiB
	MaxConcurrent      int           // requests at once, beyond which the answer is 429; the default is 512
	MaxModelLen        int           // tokens of a prompt and its generation; the default is 262144
	MaxStoredResponses int           // kept for previous_response_id, in at most 256 MiB; the default is 1024
	DrainTimeout       time.Duration // that [Server.Serve] gives running requests; the default is 30 seconds
}

// Server is an [http.Handler] that serves one model.
type Server struct {
	options   Options
	names     []string
	started   time.Time
	routes    *http.ServeMux
	slots     chan struct{}
	sessions  *transcript.Store
	responses *responses.Store
}

// New returns a server. The caller keeps the model open for as long as it runs.
func New(options Options) (*Server, error) {
	if options.Model == nil || options.Engine == nil {
		return nil, errors.New("a server needs a model and an engine")
	}
	if min(options.MaxBodyBytes, options.MaxConcurrent, options.MaxModelLen, options.MaxStoredResponses) < 0 {
		return nil, errors.New("a limit cannot be negative")
	}
	options.StrictLevel = cmp.Or(options.StrictLevel, family.StrictAuto)
	options.MaxBodyBytes = cmp.Or(options.MaxBodyBytes, 16<<20)
	options.MaxModelLen = cmp.Or(options.MaxModelLen, 1<<18)
	sessions, err := transcript.New(options.Model, options.Sessions)
	if err != nil {
		return nil, err
	}
	name := options.Model.Name()
	s := &Server{
		options:   options,
		names:     append(append([]string{}, options.Names...), name, path.Base(name)),
		started:   time.Now(),
		routes:    http.NewServeMux(),
		slots:     make(chan struct{}, cmp.Or(options.MaxConcurrent, 512)),
		sessions:  sessions,
		responses: &responses.Store{MaxCount: cmp.Or(options.MaxStoredResponses, 1024), MaxBytes: 256 << 20},
	}
	s.route("GET /health", func(x *exchange) error { return x.answer(object{"status": "ok"}) })
	s.route("GET /v1/models", s.listModels)
	s.route("POST /v1/chat/completions", s.withBody(s.chat))
	s.route("POST /v1/chat/completions/batch", s.withBody(s.batch))
	s.route("POST /v1/chat/completions/render", s.withBody(s.render))
	s.route("POST /v1/chat/completions/derender", s.withBody(s.derender))
	s.route("POST /v1/responses", s.withBody(s.respond))
	s.route("POST /v1/sessions/{id}/reset", s.clearSession("reset"))
	s.route("DELETE /v1/sessions/{id}", s.clearSession("deleted"))
	s.routes.Handle("/", handler(func(x *exchange) error {
		return &apiError{http.StatusNotFound, "not_found", "there is no route " + x.request.URL.Path}
	}))
	return s, nil
}

func (s *Server) route(pattern string, h handler) {
	s.routes.Handle(pattern, h)
	method, route, _ := strings.Cut(pattern, " ")
	s.routes.Handle(route, handler(func(x *exchange) error {
		x.writer.Header().Set("Allow", method)
		return &apiError{http.StatusMethodNotAllowed, "method_not_allowed", "this route takes " + method}
	}))
}

// ServeHTTP implements [http.Handler].
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.routes.ServeHTTP(w, r) }

// Serve answers on a listener until ctx ends, and then drains: it takes no new
// request and lets the running ones finish. Any that outlast the timeout end in an error.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	running, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	server := &http.Server{
		Handler: s, ReadHeaderTimeout: clientPatience, IdleTimeout: 2 * clientPatience,
		BaseContext: func(net.Listener) context.Context { return running },
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	timeout := cmp.Or(s.options.DrainTimeout, 30*time.Second)
	defer time.AfterFunc(timeout, abort).Stop()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout+2*time.Second) // for the error events
	defer cancel()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}

// withBody admits a request, reads its JSON object and checks the model that it names.
func (s *Server) withBody(next func(*exchange, chat.Value) error) handler {
	return func(x *exchange) error {
		select {
		case s.slots <- struct{}{}:
			defer func() { <-s.slots }()
		default:
			x.writer.Header().Set("Retry-After", "1")
			return &apiError{http.StatusTooManyRequests, "rate_limit_exceeded", "too many requests are running; try again"}
		}
		body, err := x.readBody(s.options.MaxBodyBytes)
		if err != nil {
			return err
		}
		if err := s.checkModel(body); err != nil {
			return err
		}
		return next(x, body)
	}
}

func (s *Server) listModels(x *exchange) error {
	return x.answer(object{"object": "list", "data": []object{{
		"id": s.names[0], "object": "model", "created": s.started.Unix(), "owned_by": "tokenzero",
		"root": s.options.Model.Name(), "max_model_len": s.options.MaxModelLen,
	}}})
}

func (s *Server) clearSession(outcome string) handler {
	return func(x *exchange) error {
		id := x.request.PathValue("id")
		if err := s.sessions.Clear(id); err != nil {
			return err
		}
		return x.answer(object{"id": id, "object": "session", outcome: true})
	}
}
