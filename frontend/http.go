package frontend

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/base/worded"
	"github.com/tokenzero/tokenzero/internal/bridge/rendering"
	"github.com/tokenzero/tokenzero/internal/wire/httpjson"
	"github.com/tokenzero/tokenzero/model"
)

const defaultTimeout = 30 * time.Second

// HTTP is a server that speaks vLLM's render and derender protocol, or either half of it.
type HTTP struct {
	server   httpjson.Server
	timeout  time.Duration
	slots    chan struct{}
	guard    Guard
	served   string // the server's name for the model
	stopIDs  []int
	missing  sync.Map                                  // the routes that it lacks; true for one only switched off
	chunks   *lru.Cache[[sha256.Size]byte, chat.Value] // answers to the steps of streams, by a hash of the body
	answered sync.Map                                  // the routes that have answered, and so cannot be missing
}

// HTTPOptions say how to reach a server. Only URL is required.
type HTTPOptions struct {
	URL         string        // with or without /v1
	APIKey      string        // never part of an error or a command
	ServedModel string        // the server's name for the model; "" takes it from /v1/models
	Timeout     time.Duration // for each HTTP request; 0 means 30 seconds
	Concurrency int           // HTTP requests at once; 0 means 8
	Guard       Guard         // set by whoever has started the server
}

// A Guard runs one exchange with a server. It may send it to a copy of the server, or start the server again and
// repeat it.
type Guard func(ctx context.Context, exchange func(context.Context) error) error

// Do runs the exchange under g, which may be nil.
func (g Guard) Do(ctx context.Context, exchange func(context.Context) error) error {
	if g == nil {
		return exchange(ctx)
	}
	return g(ctx, exchange)
}

// NewHTTP returns the front end of a server that serves m, after making sure that it is up.
func NewHTTP(ctx context.Context, m *model.Model, options HTTPOptions) (*HTTP, error) {
	h := &HTTP{
		server:  httpjson.Server{URL: options.URL, APIKey: options.APIKey},
		timeout: cmp.Or(max(options.Timeout, 0), defaultTimeout),
		slots:   make(chan struct{}, cmp.Or(max(options.Concurrency, 0), 8)), guard: options.Guard,
		stopIDs: rendering.VLLMStopIDs(m),
	}
	h.chunks, _ = lru.New[[sha256.Size]byte, chat.Value](keptChunks) // it fails only for a size below 1
	if err := h.server.Check(); err != nil {
		return nil, err
	}
	var listed chat.Value
	passing := func(err error) bool { return httpjson.Passing(err) || dropped(err) }
	err := h.patiently(ctx, passing, func(ctx context.Context) (err error) {
		listed, err = h.server.Model(ctx, m.Name(), options.ServedModel)
		return err
	})
	switch {
	case missingRoute(err) && options.ServedModel != "":
		h.served = options.ServedModel
	case missingRoute(err):
		return nil, h.unavailable(fmt.Errorf("%w; if the URL is right, name the model with --served-model", err))
	case errors.Is(err, context.DeadlineExceeded):
		return nil, h.unavailable(hang(h.timeout))
	case err != nil:
		return nil, h.unavailable(err)
	default:
		h.served = listed.Get("id").Text()
	}
	return h, nil
}

// named returns a request as it is sent, under the server's name for the model.
func (h *HTTP) named(request chat.Request) chat.Value {
	request.Model = h.served
	return request.Value()
}

// post returns a route's JSON answer.
func (h *HTTP) post(ctx context.Context, route string, body chat.Value) (answer chat.Value, err error) {
	err = h.exchange(ctx, usage(route, body), func(ctx context.Context) (err error) {
		answer, err = h.server.Call(ctx, route, body)
		return err
	})
	return answer, err
}

// usage names a way to use a route. A server may offer one and answer 404 or 501 to another.
func usage(route string, body chat.Value) string {
	for _, member := range []string{"previous_response_id", "stream"} {
		if v := body.Get(member); v.Given() && !v.Equal(chat.Bool(false)) {
			return route + " with " + member
		}
	}
	return route
}

// events returns the data of a route's server-sent events.
func (h *HTTP) events(ctx context.Context, route string, body chat.Value) (all []chat.Value, err error) {
	const maxEvents = 1 << 20
	err = h.exchange(ctx, usage(route, body), func(ctx context.Context) error {
		all = nil
		for event, err := range h.server.Stream(ctx, route, body) {
			if err != nil {
				return err
			}
			if observe := httpjson.TraceOf(ctx).Event; observe != nil {
				observe(event)
			}
			all = append(all, event)
			if len(all) > maxEvents {
				return fmt.Errorf("%s %w: more than %d events", route, httpjson.ErrNonsense, maxEvents)
			}
		}
		return nil
	})
	return all, err
}

// exchange runs one request, and says what its failure means for a run. It
// tries again after a failure that a sound server may have.
func (h *HTTP) exchange(ctx context.Context, route string, send func(context.Context) error) error {
	if h.lacks(route) {
		return h.noRoute(route)
	}
	select {
	case h.slots <- struct{}{}:
		defer func() { <-h.slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	drops := 0
	passing := func(err error) bool {
		if httpjson.Passing(err) || !dropped(err) {
			return httpjson.Passing(err)
		}
		// An idle connection may close just then. But if the server answers other
		// requests and drops this one three times, waiting will not help.
		drops++
		return drops < 3 || h.down(ctx)
	}
	err := h.patiently(ctx, passing, send)
	if missingRoute(err) && !h.hasAnswered(route) { // one stray 404 must not switch a route off for the whole run
		err = h.patiently(ctx, passing, send)
	}
	if err == nil {
		h.answered.Store(route, true)
	}
	if err == nil || ctx.Err() != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return h.classify(ctx, route, err)
}

// patiently gives each attempt the whole timeout.
func (h *HTTP) patiently(ctx context.Context, passing func(error) bool, send func(context.Context) error) error {
	retry := httpjson.Patient
	retry.Passing = passing
	return retry.Do(ctx, func() error {
		return h.guard.Do(ctx, func(ctx context.Context) error {
			attempt, cancel := context.WithTimeout(ctx, h.timeout)
			defer cancel()
			return send(attempt)
		})
	})
}

func (h *HTTP) classify(ctx context.Context, route string, err error) error {
	switch code := status(err); {
	case httpjson.Refused(err):
		return refused(err)
	case missingRoute(err) && h.hasAnswered(route):
		return fmt.Errorf("%s, though the route has answered other requests", err.Error())
	case missingRoute(err):
		h.missing.Store(route, httpjson.Disabled(err))
		return h.noRoute(route)
	case errors.Is(err, httpjson.ErrNonsense), code != 0 && code != http.StatusInternalServerError:
		return h.unavailable(err)
	case errors.Is(err, context.DeadlineExceeded):
		return hang(h.timeout)
	case dropped(err) && h.down(ctx):
		return h.unavailable(err)
	case dropped(err): // this input is to blame, since the server outlived it
		return fmt.Errorf("%s dropped the connection without an answer", route)
	}
	return err
}

func (h *HTTP) down(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, h.timeout)
	defer cancel()
	_, err := h.server.Model(ctx, h.served, "")
	return err != nil && !missingRoute(err)
}

func (h *HTTP) hasAnswered(route string) bool {
	_, answered := h.answered.Load(route)
	return answered
}

func (h *HTTP) lacks(route string) bool {
	_, missing := h.missing.Load(route)
	return missing
}

func (h *HTTP) noRoute(route string) error {
	if (route == renderRoute || route == derenderRoute) && h.lacks(renderRoute) && h.lacks(derenderRoute) {
		return h.unavailable(fmt.Errorf("it has neither %s nor %s; "+
			"start vLLM with `launch render`, or `serve --enable-scale-out`", renderRoute, derenderRoute))
	}
	if disabled, _ := h.missing.Load(route); disabled == true {
		route += "; vLLM serves it only with --enable-scale-out"
	}
	return worded.Unsupported("the server has no route %s", route)
}

// unavailable hides the kind of err, so that nothing takes it for a finding.
func (h *HTTP) unavailable(err error) error {
	return fmt.Errorf("%w: %s: %s", ErrUnavailable, h.server.URL, err.Error())
}

// nonsense is the error for an answer that is JSON, but not the route's.
func (h *HTTP) nonsense(route, what string) error {
	return h.unavailable(fmt.Errorf("%s %w: %s", route, httpjson.ErrNonsense, h.server.Quote(what)))
}

func status(err error) int {
	if e, ok := errors.AsType[*httpjson.StatusError](err); ok {
		return e.Status
	}
	return 0
}

// missingRoute tells the 404 for a route from vLLM's 404 for a model.
func missingRoute(err error) bool {
	code := status(err)
	return code == http.StatusNotFound && !strings.Contains(err.Error(), "does not exist") ||
		code == http.StatusMethodNotAllowed || code == http.StatusNotImplemented || httpjson.Disabled(err)
}

func dropped(err error) bool {
	return errors.Is(err, httpjson.ErrConnection) &&
		!errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, context.Canceled)
}
