package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/target/vllmengine"
	"github.com/tokenzero/tokenzero/model"
)

// engineFlags make tokenzero the engine of the server at --url.
type engineFlags struct {
	VLLMEngine *string `name:"vllm-engine" placeholder:"HOST:PORT" help:"Stand in for the engine of the vLLM front end at --url, which waits for one at this handshake address."`
}

// openEngine is openFrontend for a run that may have --vllm-engine.
func (e engineFlags) openEngine(ctx context.Context, f frontendFlags, m *model.Model) (frontEnd any, closeFrontend func(), err error) {
	switch {
	case e.VLLMEngine == nil:
		return f.openFrontend(ctx, m)
	case f.URL == nil:
		return nil, nil, errors.New("--vllm-engine needs --url, where the same front end serves its routes")
	}
	if err := f.validate(); err != nil {
		return nil, nil, err
	}
	server, err := vllmengine.Open(ctx, m, *e.VLLMEngine, f.httpOptions())
	if err != nil {
		return nil, nil, err
	}
	return server, func() {
		server.Close()
		fmt.Fprintln(os.Stderr, server.Farewell)
	}, nil
}

// addCommands gives each finding the line that plays its case alone, since curl cannot script an engine.
func (e engineFlags) addCommands(results []finding.Result, args []string) {
	if e.VLLMEngine == nil {
		return
	}
	for _, result := range results {
		for i, f := range result.Findings {
			var repro finding.Repro
			if f.Repro != nil {
				repro = *f.Repro
			}
			repro.Command = "tokenzero " + rerunArguments(args, f)
			result.Findings[i].Repro = &repro
		}
	}
}
