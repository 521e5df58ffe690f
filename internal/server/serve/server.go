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
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/server/engine"
	"github.com/tokenzero/tokenzero/internal/server/serve/internal/responses"
	"github.com/tokenzero/tokenzero/internal/wire/httpjson"
	"github.com/tokenzero/tokenzero/internal/wire/sse"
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
	*http.ServeMux
	options   Options
	names     []string
	started   time.Time
	sessions  *transcript.Store
	responses *responses.Store
	slots     chan struct{}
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
	options.StrictLevel = cmp.Or(options.StrictLevel, family.StrictAuto)
	options.MaxModelLen = cmp.Or(options.MaxModelLen, 1<<18)
	sessions, err := transcript.New(options.Model, options.Sessions)
	if err != nil {
		return nil, err
	}
	name := options.Model.Name()
	s := &Server{
		ServeMux: http.NewServeMux(), options: options, started: time.Now(), sessions: sessions,
		names:     slices.Concat(options.Names, []string{name, path.Base(name)}),
		responses: &responses.Store{MaxCount: cmp.Or(options.MaxStoredResponses, 1024), MaxBytes: 256 << 20},
		slots:     make(chan struct{}, cmp.Or(options.MaxConcurrent, 512)),
	}
	s.addRoutes()
	return s, nil
}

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

// Post is [frontend.HTTP.Post] without a socket: it returns a route's answer, or the data of each event.
func (s *Server) Post(ctx context.Context, route string, body chat.Value) (answers []chat.Value, err error) {
	w := httptest.NewRecorder()
	s.ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodPost, route, strings.NewReader(body.String())))
	if whole, err := chat.Parse(w.Body.Bytes()); err == nil {
		answers = []chat.Value{whole}
	}
	for event := range sse.Read(w.Body) {
		if string(event.Data) == sse.Done {
			break
		}
		answer, err := chat.Parse(event.Data)
		if err != nil {
			return nil, err
		}
		answers = append(answers, answer)
	}
	switch failure := httpjson.ErrorMessage(lo.LastOrEmpty(answers)); {
	case w.Code == http.StatusBadRequest:
		return nil, fmt.Errorf("%w: %s", frontend.ErrRefused, failure)
	case failure != "":
		return nil, errors.New(failure)
	}
	return answers, nil
}
