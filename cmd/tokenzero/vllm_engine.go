package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/httpjson"
	"github.com/tokenzero/tokenzero/internal/vllmengine"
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

// notRepeated are the flags that choose cases or write files, each of which takes a value.
var notRepeated = []string{"--only", "--run", "--shard", "--require", "--format", "--repro", "--known", "--write-known"}

// addCommands gives each finding the line that plays its case alone, since curl cannot script an engine.
func (e engineFlags) addCommands(results []finding.Result, args []string) {
	if e.VLLMEngine == nil {
		return
	}
	words := []string{"tokenzero"}
	for i := 0; i < len(args); i++ {
		if name, _, hasValue := strings.Cut(args[i], "="); !slices.Contains(notRepeated, name) {
			words = append(words, shellWord(args[i]))
		} else if !hasValue {
			i++
		}
	}
	for _, result := range results {
		for i, f := range result.Findings {
			var repro finding.Repro
			if f.Repro != nil {
				repro = *f.Repro
			}
			repro.Command = fmt.Sprintf("%s --only %s --run %s", strings.Join(words, " "), f.Check, shellWord("^"+regexp.QuoteMeta(f.Case)+"$"))
			result.Findings[i].Repro = &repro
		}
	}
}

var plainWord = regexp.MustCompile(`^[\w./:=,@-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return httpjson.ShellWord(text)
}
