package main

import (
	"context"
	"errors"
	"time"

	"github.com/tokenzero/tokenzero/replay"
)

// workerFlags limit the child processes in which grammars compile and run.
type workerFlags struct {
	GrammarTimeout time.Duration `default:"20s" help:"CPU time that XGrammar may take to compile one grammar, or to check one output."`
	GrammarMemory  int32         `default:"2048" help:"Megabytes that an XGrammar process may use."`
}

// start returns the worker, which the caller closes.
func (f workerFlags) start(ctx context.Context) (*replay.Worker, error) {
	if f.GrammarTimeout <= 0 || f.GrammarMemory <= 0 {
		return nil, errors.New("--grammar-timeout and --grammar-memory must be above zero")
	}
	return replay.NewWorker(ctx, replay.Limits{Time: f.GrammarTimeout, Memory: int64(f.GrammarMemory) << 20}), nil
}
