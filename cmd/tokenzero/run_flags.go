package main

import (
	"context"
	"runtime"
	"time"

	"github.com/tokenzero/tokenzero/check"
	"github.com/tokenzero/tokenzero/internal/target/launch"
	"github.com/tokenzero/tokenzero/model"
)

// runFlags are embedded by the commands that run the checks on a front end.
type runFlags struct {
	modelFlags
	frontendFlags
	corpusFlags
	workerFlags

	Tier string `enum:"core,default,full" default:"default" help:"The cases to run: core is what agents do every day, default adds rarer ones, and full streams and cuts off each in every way, and times the grammar."`
}

// openRun opens the model, the front end and XGrammar's worker, and fills in the options that follow from the flags.
// The caller closes the target. A server's puppet is made long enough for the recordings and the logs.
func (f *runFlags) openRun(
	ctx context.Context, o *check.Options, logs trafficFlags,
) (t *target, notes []string, err error) {
	o.Tier = f.Tier
	o.Timeout = max(2*time.Minute, 4*f.Timeout) // a stream is many requests, and they queue
	if f.line.server != nil {
		o.Timeout += 2 * launch.StartTimeout // a call may have to wait until the server has started again, twice
	}
	if f.asksServer() && o.Jobs == 0 {
		o.Jobs = max(runtime.GOMAXPROCS(0), f.Concurrency, 8)
	}
	tools, err := f.readTools()
	if err != nil {
		return nil, nil, err
	}
	t, err = f.openTarget(ctx, f.modelFlags, func(m *model.Model) (err error) {
		o.Cases, err = f.readCases(m)
		if f.line.server != nil {
			f.puppetTokens = logs.longestOutput(ctx, m, o.Cases)
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	if o.Worker, err = f.start(ctx); err != nil {
		t.close()
		return nil, nil, err
	}
	t.closers = append(t.closers, o.Worker.Close)
	o.Model, o.FrontEnd, o.Tools = t.model, t.frontEnd, tools.Tools
	return t, tools.Notes, nil
}
