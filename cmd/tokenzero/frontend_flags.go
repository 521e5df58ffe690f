package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/target/launch"
	"github.com/tokenzero/tokenzero/internal/target/vllmengine"
	"github.com/tokenzero/tokenzero/internal/wire/httpjson"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/report"
)

// frontendFlags choose the front end under test: a server's command or URL, a child process, or by default ours.
type frontendFlags struct {
	// These are pointers so that an empty one, as from an unset shell
	// variable, does not test our own front end and pass.
	URL        *string `xor:"frontend" placeholder:"U" help:"A running server. It must serve a model from 'tokenzero puppet', or have vLLM's render or derender route. An API key is read from TOKENZERO_API_KEY."`
	Adapter    *string `xor:"frontend" placeholder:"CMD" help:"Check your own parser or grammar builder: a shell command that answers lines of JSON, as docs/your-code.md describes."`
	VLLMEngine *string `name:"vllm-engine" placeholder:"HOST:PORT" help:"For a vLLM at --url that was started without an engine: its handshake address. tokenzero then acts as the engine."`

	Like string `placeholder:"FILE.gguf" help:"The GGUF file that you serve. The chat template in its header is checked in place of the model's."`

	ServedModel     string             `placeholder:"NAME" help:"The server's name for the model. The default comes from /v1/models."`
	ToolStrictLevel family.StrictLevel `default:"parameter" placeholder:"LEVEL" help:"What our own grammar, or an adapter's, enforces for tools without strict: parameter (the whole schema), function (the name) or auto (as little as the request allows). A server has its own setting."`
	Timeout         time.Duration      `default:"30s" help:"Time that a server or an adapter may take for one answer."`
	Concurrency     int                `placeholder:"N" help:"Requests to a server at once (8 by default), or copies of an adapter (2)."`

	line   commandLine
	checks bool // the command is check, which holds a given template against the model's own

	puppetTokens int // the longest output that the puppet of a command must write
}

// BeforeApply is kong's hook. A server's command may name the model.
func (f *frontendFlags) BeforeApply(ctx *kong.Context, line commandLine) error {
	f.line, f.checks = line, ctx.Selected().Name == "check"
	if line.server != nil {
		allowNoModel(ctx)
	}
	return nil
}

// asksServer reports whether the front end is reached over HTTP.
func (f *frontendFlags) asksServer() bool { return f.URL != nil || f.line.server != nil }

func (f *frontendFlags) validate() error {
	switch {
	case f.Timeout <= 0:
		return errors.New("--timeout must be above zero")
	case f.Concurrency < 0 || f.Concurrency > 1024:
		return errors.New("--concurrency must be from 1 to 1024")
	case f.line.server != nil && (f.URL != nil || f.Adapter != nil || f.VLLMEngine != nil):
		return errors.New("a server's command takes no --url, --adapter or --vllm-engine")
	case f.VLLMEngine != nil && f.URL == nil:
		return errors.New("--vllm-engine needs --url, where the same front end serves its routes")
	case f.ServedModel != "" && !f.asksServer():
		return errors.New("--served-model needs --url")
	case f.Adapter != nil && *f.Adapter == "":
		return errors.New("--adapter is empty")
	}
	return nil
}

// A target is a model, and the front end that is asked about it.
type target struct {
	model    *model.Model
	frontEnd any
	name     string // for a report; never an adapter's command, which may hold a secret
	url      string // of a server

	command *launch.Command // nil without one
	server  *launch.Server  // set once that has started
	closers []func()
}

// openTarget opens the model and then the front end, which it starts if there is a command. The caller
// closes the target. Between the two it calls ready, if that is not nil, so that bad input is refused early.
// A server that does not start is a [notStarted].
func (f *frontendFlags) openTarget(
	ctx context.Context, mf modelFlags, ready func(*model.Model) error,
) (*target, error) {
	if err := f.validate(); err != nil {
		return nil, err
	}
	t := &target{}
	mf.isEdit = f.checks
	err := t.readCommand(f.line.server, &mf)
	if err == nil && f.Like != "" {
		err = mf.takeTemplateOf(f.Like)
	}
	if err == nil {
		t.model, err = mf.open(ctx)
	}
	if err != nil {
		return nil, err
	}
	t.closers = append(t.closers, t.model.Close)
	if ready != nil {
		err = ready(t.model)
	}
	if err == nil {
		err = f.connect(ctx, t)
	}
	if err != nil {
		t.close()
		return nil, err
	}
	return t, nil
}

// readCommand takes from a server's command what the flags leave open.
func (t *target) readCommand(words []string, mf *modelFlags) (err error) {
	if words == nil {
		return nil
	}
	if t.command, err = launch.Parse(words); err != nil {
		return err
	}
	mf.Model = cmp.Or(mf.Model, t.command.Model)
	if mf.Model == "" {
		return errors.New("the command does not say which model on the hub it serves; " +
			"name that, or its folder, with --model")
	}
	mf.template = t.command.Template
	if mf.ChatTemplate != "" && filepath.Ext(mf.ChatTemplate) != ".json" {
		// No server reads a chat_template.json. The puppet has the template that is in it.
		t.command.UseTemplate(mf.ChatTemplate)
	}
	return nil
}

// notStarted is the error of a server's command that did not come to serve.
type notStarted struct{ error }

func (e notStarted) Unwrap() error { return e.error }

func (f *frontendFlags) connect(ctx context.Context, t *target) (err error) {
	options := frontend.HTTPOptions{
		APIKey: os.Getenv(httpjson.APIKeyVariable), ServedModel: f.ServedModel,
		Timeout: f.Timeout, Concurrency: f.Concurrency,
	}
	if f.URL != nil {
		options.URL, t.url, t.name = *f.URL, *f.URL, *f.URL
	}
	switch {
	case t.command != nil:
		return t.start(ctx, launch.Options{HTTP: options, Tokens: f.puppetTokens, Log: os.Stderr})
	case f.VLLMEngine != nil:
		engine, err := vllmengine.Open(ctx, t.model, *f.VLLMEngine, options)
		if err != nil {
			return err
		}
		farewell := func() { fmt.Fprintln(os.Stderr, engine.Farewell) }
		t.frontEnd = engine
		t.closers = append(t.closers, farewell, engine.Close)
	case f.URL != nil:
		t.frontEnd, err = frontend.NewHTTP(ctx, t.model, options)
	case f.Adapter != nil:
		adapter, err := frontend.NewAdapter(ctx, t.model, frontend.AdapterOptions{
			Command: *f.Adapter, StrictLevel: f.ToolStrictLevel, Timeout: f.Timeout, Concurrency: f.Concurrency,
		})
		if err != nil {
			return err
		}
		t.frontEnd = adapter
		t.name = "adapter"
		t.closers = append(t.closers, adapter.Close)
	default:
		t.frontEnd, t.name = frontend.Builtin{Model: t.model, StrictLevel: f.ToolStrictLevel}, "built-in"
	}
	return err
}

func (t *target) start(ctx context.Context, options launch.Options) (err error) {
	// Otherwise a reader that leaves, as head does, would skip our cleanup.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if t.server, err = t.command.Start(ctx, t.model, options); err != nil {
		return notStarted{err}
	}
	t.frontEnd, t.url, t.name = t.server.FrontEnd, t.server.URL, t.about().String()
	t.closers = append(t.closers, t.server.Close)
	return nil
}

// about returns nil unless we have started the server.
func (t *target) about() *report.Server {
	if t.server == nil {
		return nil
	}
	return t.server.About()
}

func (t *target) close() {
	for _, closer := range slices.Backward(t.closers) {
		closer()
	}
}
