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
	"time"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/internal/server/api"
	"github.com/tokenzero/tokenzero/internal/server/engine"
	"github.com/tokenzero/tokenzero/model"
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
	options Options
	routes  *http.ServeMux
	slots   chan struct{}
}

// New returns a server. The caller keeps the model open for as long as it runs.
func New(options Options) (*Server, error) {
	if options.Model == nil || options.Engine == nil {
		return nil, errors.New("a server needs a model and an engine")
	}
	if min(options.MaxBodyBytes, options.MaxConcurrent, options.MaxModelLen, options.MaxStoredResponses) < 0 {
		return nil, errors.New("a limit cannot be negative")
	}
	options.MaxBodyBytes = cmp.Or(options.MaxBodyBytes, 16<<20)
	answers, err := api.New(api.Options{
		Model: options.Model, Engine: options.Engine, Names: options.Names, StrictLevel: options.StrictLevel,
		Sessions: options.Sessions, MaxModelLen: options.MaxModelLen, MaxStoredResponses: options.MaxStoredResponses,
	})
	if err != nil {
		return nil, err
	}
	s := &Server{
		options: options, routes: http.NewServeMux(), slots: make(chan struct{}, cmp.Or(options.MaxConcurrent, 512)),
	}
	for _, route := range answers.Routes() {
		s.routes.Handle(route.Method+" "+route.Path, handler(func(x *exchange) error { return s.run(x, route) }))
		s.routes.Handle(route.Path, handler(func(x *exchange) error {
			x.writer.Header().Set("Allow", route.Method)
			return &api.Error{
				Status: http.StatusMethodNotAllowed, Code: "method_not_allowed",
				Message: "this route takes " + route.Method,
			}
		}))
	}
	s.routes.Handle("/", handler(func(x *exchange) error { return api.NoRoute(x.Path) }))
	return s, nil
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

// run admits a request and reads its JSON object, if the route takes one.
func (s *Server) run(x *exchange, route api.Route) error {
	if !route.TakesBody {
		return route.Answer(&x.Exchange, chat.Object().With("id", chat.String(x.request.PathValue("id"))))
	}
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
	default:
		x.writer.Header().Set("Retry-After", "1")
		return &api.Error{
			Status: http.StatusTooManyRequests, Code: "rate_limit_exceeded",
			Message: "too many requests are running; try again",
		}
	}
	body, err := x.readBody(s.options.MaxBodyBytes)
	if err != nil {
		return err
	}
	return route.Answer(&x.Exchange, body)
}
