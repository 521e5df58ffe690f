// Package check tests a front end against a model's own chat template,
// tokenizer and the real XGrammar.
//
// [Run] takes any front end: ours, a server, a child process, or a value of
// your own that implements either half of the interface in package frontend.
// Package checktest does the same from a *testing.T. docs/checks.md describes
// each check.
package check

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/check/internal/target"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/snapshot"
)

// Run runs the checks and returns a result for each check and case, in an
// order that does not depend on timing. It returns an error if the checks
// could not run: the front end is down, answers nonsense or serves another model,
// or the model's files are broken. If that happens on the way, or ctx ends, it also
// returns the results so far, in which the remaining cases are skipped.
func Run(ctx context.Context, options Options) ([]finding.Result, error) {
	checks, err := selected(options.Only)
	if err != nil {
		return nil, err
	}
	if deployed := deployedModel(ctx, options); deployed != nil {
		defer deployed.Close()
		options.Model = deployed
	}
	group, ctx := errgroup.WithContext(ctx)
	r, err := open(ctx, options, nil)
	if err != nil {
		return nil, err
	}
	defer r.Target.Close()
	return r.run(group, checks, r.plan(checks))
}

func (r *runner) run(group *errgroup.Group, checks []*pass.Check, trials []*planned) ([]finding.Result, error) {
	// On a server with only a real model, the few cases that can run must not pass for the rest.
	unmet := func(c *pass.Check) bool { return c.Unmet(r.Target) != nil }
	if err := r.Target.Idle(); err != nil && slices.ContainsFunc(checks, unmet) {
		return nil, err
	}
	if len(trials) == 0 {
		return nil, errors.New("no case matches the selection")
	}
	err := r.execute(group, trials)
	if err != nil && !slices.ContainsFunc(trials, func(t *planned) bool { return t.finished }) {
		return nil, err
	}
	return r.results(trials), err
}

// runner plans and runs the cases of one run.
type runner struct {
	*pass.Pass
	options Options
	budget  pass.Budget
}

// open resolves the front end and builds the corpus. The recorder may be nil. The caller closes the target.
func open(ctx context.Context, o Options, recorder *snapshot.Recorder) (*runner, error) {
	tier, err := corpus.ParseTier(o.Tier)
	if err = cmp.Or(o.validate(), err); err != nil {
		return nil, err
	}
	c, err := corpus.New(o.Model)
	if err != nil {
		return nil, err
	}
	t, err := target.Open(ctx, o.FrontEnd, c, target.Options{Worker: o.Worker, Timeout: o.Timeout, Recorder: recorder})
	if err != nil {
		t.Close()
		return nil, err
	}
	budget := pass.Budget{Tier: tier, Effort: max(o.Effort, 1)}
	addUserTools(c, t, o, budget)
	c.AddRecordings(o.Cases)
	return &runner{pass.New(ctx, t, c, o.Seed, budget), o, budget}, nil
}

// execute runs the trials, the core tier first, so that a run that is cut short has seen what matters most.
func (r *runner) execute(group *errgroup.Group, trials []*planned) error {
	var progress sync.Mutex
	done := 0
	group.SetLimit(r.jobs())
	byTier := func(a, b *planned) int { return cmp.Compare(a.Tier, b.Tier) }
	for _, t := range slices.SortedStableFunc(slices.Values(trials), byTier) {
		group.Go(func() error {
			if r.Ctx.Err() != nil {
				return context.Cause(r.Ctx)
			}
			start := time.Now()
			if err := t.Record(t.Run(t.Trial)); err != nil {
				return err
			}
			t.cover(r.Pass)
			t.finished, t.took = true, time.Since(start)
			progress.Lock()
			defer progress.Unlock()
			done++
			if r.options.Progress != nil {
				r.options.Progress(done, len(trials))
			}
			return nil
		})
	}
	return group.Wait()
}

func (r *runner) jobs() int { return cmp.Or(r.options.Jobs, runtime.GOMAXPROCS(0)) }
