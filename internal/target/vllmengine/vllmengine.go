// Package vllmengine stands in for the engine of a vLLM front end, in Rust or in
// Python. It sees the prompt and grammar of each request that the real routes
// make, chooses the output and its chunks, and reads what those routes return.
package vllmengine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"sync/atomic"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/bridge/rendering"
	"github.com/tokenzero/tokenzero/internal/target/script"
	"github.com/tokenzero/tokenzero/internal/wire/httpjson"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
	"github.com/tokenzero/tokenzero/model"
)

// FrontEnd is a vLLM server whose engine we are. It is a [frontend.Renderer], a [script.Player] and a [script.Host].
type FrontEnd struct {
	model   *model.Model
	link    atomic.Pointer[link]
	options frontend.HTTPOptions
	server  *frontend.HTTP
	keys    atomic.Int64
	merges  bool // the front end joins outputs that wait in its queue, as Python's does

	// Guard, if it is set before the first request, watches over each one.
	Guard frontend.Guard
	// Farewell tells the user what becomes of the server after [FrontEnd.Close], and how to start it again.
	Farewell string
}

// Open connects to a front end's handshake address, and waits for its server to
// come up. Each of these steps may take twice the timeout of one request.
func Open(ctx context.Context, m *model.Model, address string, options frontend.HTTPOptions) (*FrontEnd, error) {
	server := httpjson.Server{URL: options.URL, APIKey: options.APIKey}
	if err := server.Check(); err != nil { // before the handshake, which a front end makes only once
		return nil, err
	}
	l, err := connect(ctx, address, 2*options.Timeout)
	if err != nil {
		return nil, err
	}
	f := &FrontEnd{model: m, options: options}
	f.link.Store(l)
	listed, err := f.awaitServer(l)
	if err == nil {
		f.server, err = frontend.NewHTTP(ctx, m, options)
	}
	if err == nil {
		err = f.learnMerging(ctx)
	}
	if err != nil {
		f.Close()
		return nil, fmt.Errorf("%w; the front end has now lost its engine, so start it anew", err)
	}
	f.Farewell = farewell(listed, options.URL, address)
	return f, nil
}

// Rejoin makes us the engine of the same server, after it was started again with a new handshake address.
func (f *FrontEnd) Rejoin(ctx context.Context, address string) error {
	f.Close()
	l, err := connect(ctx, address, 2*f.options.Timeout)
	if err != nil {
		return err
	}
	f.link.Store(l)
	_, err = f.awaitServer(l)
	return err
}

// Close leaves the front end without an engine.
func (f *FrontEnd) Close() { f.link.Load().close() }

// awaitServer returns the model's entry in /v1/models, which is served only after the handshake.
func (f *FrontEnd) awaitServer(l *link) (listed chat.Value, err error) {
	server, patience := httpjson.Server{URL: f.options.URL, APIKey: f.options.APIKey}, 2*f.options.Timeout
	answers := func(ctx context.Context) bool {
		listed, err = server.Model(ctx, f.model.Name(), f.options.ServedModel)
		return !errors.Is(err, httpjson.ErrConnection) // frontend.NewHTTP explains any other error
	}
	if keepTrying(l.ctx, patience, answers) {
		return listed, nil
	}
	silent := fmt.Errorf("it took the handshake, but %s did not answer within %v", server.URL, patience)
	return listed, cmp.Or(context.Cause(l.ctx), l.misunderstood(silent))
}

func farewell(listed chat.Value, serverURL, address string) string {
	if listed.Get("owned_by").Text() != "vllm-frontend-rs" {
		return "vLLM's front end takes one engine in its life: stop `vllm serve` and start it again before the next run"
	}
	server, _ := url.Parse(serverURL) // Open has checked both
	host, port, _ := net.SplitHostPort(address)
	folder := httpjson.ShellWord(cmp.Or(listed.Get("root").Text(), "MODEL_FOLDER"))
	return fmt.Sprintf("vllm-rs exits when its engine goes, which is now. "+
		"Start it again, with any other flags that you gave it: "+
		"vllm-rs serve %s --served-model-name %s --host %s --port %s --data-parallel-size-local 0 "+
		"--handshake-host %s --handshake-port %s --language-model-only",
		folder, httpjson.ShellWord(listed.Get("id").Text()), server.Hostname(), cmp.Or(server.Port(), "80"), host, port)
}

// Render implements [frontend.Renderer]: it sends a chat request, and ends the generation before its first token.
func (f *FrontEnd) Render(ctx context.Context, chatRequest chat.Request) (frontend.Rendered, error) {
	var asked atomic.Pointer[request]
	// A stream, so that no parser is asked for the whole of an output that is empty.
	endAtOnce := func(_ context.Context, r request, send sender) {
		asked.Store(&r)
		send([][]int{nil}, "length")
	}
	_, err := f.post(ctx, openai.ChatRoute, chatRequest.Value().With("stream", chat.Bool(true)), nil, endAtOnce)
	if r := asked.Load(); r != nil && !errors.Is(err, frontend.ErrUnavailable) {
		return f.rendered(*r)
	}
	return frontend.Rendered{}, err
}

func (f *FrontEnd) rendered(r request) (frontend.Rendered, error) {
	rendered, err := rendering.DecodeVLLM(r.rendered, r.stopIDs)
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		err = f.link.Load().misunderstood(err)
	}
	return frontend.Rendered(rendered), err
}

// keyPattern finds our key in a request's ID, to which each route adds its own prefix and suffix.
var keyPattern = regexp.MustCompile(`tokenzero\d+k`)

// post sends a body to a route, and has generate answer each request that this makes of the engine.
func (f *FrontEnd) post(
	ctx context.Context, route string, body chat.Value, onEvent func(chat.Value), generate generator,
) (events []chat.Value, err error) {
	err = f.Guard.Do(ctx, func(ctx context.Context) (err error) {
		events, err = f.postOnce(ctx, route, body, onEvent, generate)
		return err
	})
	return events, err
}

func (f *FrontEnd) postOnce(
	ctx context.Context, route string, body chat.Value, onEvent func(chat.Value), generate generator,
) ([]chat.Value, error) {
	l := f.link.Load()
	key := fmt.Sprintf("tokenzero%dk", f.keys.Add(1))
	var reached atomic.Bool
	l.expected.Store(key, generator(func(ctx context.Context, r request, send sender) {
		reached.Store(true)
		generate(ctx, r, send)
	}))
	defer l.expected.Delete(key)
	if route == openai.ResponsesRoute { // Python ignores the header here
		body = body.With("request_id", chat.String(key))
	}
	ctx, cancel := context.WithCancel(httpjson.WithTrace(ctx, httpjson.Trace{RequestID: key, Event: onEvent}))
	defer cancel()
	defer context.AfterFunc(l.ctx, cancel)()
	events, err := f.server.Post(ctx, route, body)
	generates := slices.Contains([]string{openai.ChatRoute, openai.ResponsesRoute, openai.MessagesRoute}, route)
	if err == nil && generates && !reached.Load() {
		const message = "%s answered, yet this engine got no request with its ID; is --url the same front end?"
		err = l.misunderstood(fmt.Errorf(message, route))
	}
	return events, cmp.Or(context.Cause(l.ctx), err)
}

var (
	_ script.Player = (*FrontEnd)(nil)
	_ script.Host   = (*FrontEnd)(nil)
)
