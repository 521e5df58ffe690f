package main

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/wire/httpjson"
	"github.com/tokenzero/tokenzero/model"
)

// frontendFlags choose the front end under test: a server, a child process, or by default ours.
type frontendFlags struct {
	// These are pointers so that an empty one, as from an unset shell variable, does not test our own front end and pass.
	URL     *string `xor:"frontend" placeholder:"U" help:"Your server: one that runs a puppet, or has vLLM's render or derender route. An API key is read from TOKENZERO_API_KEY."`
	Adapter *string `xor:"frontend" placeholder:"CMD" help:"A shell command that speaks the adapter protocol on stdin and stdout."`

	ServedModel     string             `placeholder:"NAME" help:"The server's name for the model. The default comes from /v1/models."`
	ToolStrictLevel family.StrictLevel `default:"parameter" placeholder:"LEVEL" help:"How much the front end constrains tools that are not strict: auto, function or parameter. A server has its own setting, which this only notes in a snapshot."`
	Timeout         time.Duration      `default:"30s" help:"Time that a server or an adapter may take for one answer."`
	Concurrency     int                `placeholder:"N" help:"Requests to a server at once (8 by default), or copies of an adapter (2)."`
}

func (f frontendFlags) validate() error {
	switch {
	case f.Timeout <= 0:
		return errors.New("--timeout must be above zero")
	case f.Concurrency < 0 || f.Concurrency > 1024:
		return errors.New("--concurrency must be from 1 to 1024")
	}
	return nil
}

func (f frontendFlags) httpOptions() frontend.HTTPOptions {
	return frontend.HTTPOptions{
		URL: *f.URL, APIKey: os.Getenv(httpjson.APIKeyVariable), ServedModel: f.ServedModel, Timeout: f.Timeout, Concurrency: f.Concurrency,
	}
}

// openFrontend returns the front end, and the function that the caller closes it with.
func (f frontendFlags) openFrontend(ctx context.Context, m *model.Model) (frontEnd any, closeFrontend func(), err error) {
	switch err := f.validate(); {
	case err != nil:
		return nil, nil, err
	case f.URL != nil:
		server, err := frontend.NewHTTP(ctx, m, f.httpOptions())
		return server, func() {}, err
	case f.ServedModel != "":
		return nil, nil, errors.New("--served-model needs --url")
	case f.Adapter != nil && *f.Adapter == "":
		return nil, nil, errors.New("--adapter is empty")
	case f.Adapter != nil:
		adapter, err := frontend.NewAdapter(ctx, m, frontend.AdapterOptions{
			Command: *f.Adapter, StrictLevel: f.ToolStrictLevel, Timeout: f.Timeout, Concurrency: f.Concurrency,
		})
		return adapter, adapter.Close, err
	}
	return frontend.Builtin{Model: m, StrictLevel: f.ToolStrictLevel}, func() {}, nil
}

// frontendName is how a report names the front end. It leaves out an adapter's command, which may hold a secret.
func (f frontendFlags) frontendName() string {
	switch {
	case f.URL != nil:
		return *f.URL
	case f.Adapter != nil:
		return "adapter"
	}
	return "built-in"
}
