package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tokenzero/tokenzero/finding"
)

// Run runs the checks and returns a result for each check and case, in an
// order that does not depend on timing. It returns an error, and no results,
// if the checks could not run: the front end is down, answers nonsense or
// serves another model, or the model's files are broken.
func Run(ctx context.Context, options Options) ([]finding.Result, error) {
	checks, err := selected(options.Only)
	if err != nil {
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	s, err := newSession(ctx, options)
	if err != nil {
		return nil, err
	}
	defer s.close()
	trials := s.plan(checks)
	if len(trials) == 0 {
		return nil, errors.New("no case matches the selection")
	}

	var progress sync.Mutex
	done := 0
	group.SetLimit(cmp.Or(options.Jobs, runtime.GOMAXPROCS(0)))
	for _, t := range trials {
		group.Go(func() error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			if err := t.settle(t.run(t)); err != nil {
				return err
			}
			progress.Lock()
			defer progress.Unlock()
			if done++; options.Progress != nil {
				options.Progress(done, len(trials))
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return results(trials), nil
}

// plan returns the trials to run. A check that cannot list its cases gets one trial, which says why.
func (s *session) plan(checks []Check) []*trial {
	var trials []*trial
	positions := map[string]int{} // all checks of a case fall in one shard, so that the shards' counts add up
	for _, c := range checks {
		jobs, err := c.plan(s)
		if err == nil && len(jobs) == 0 {
			err = skipf("the check has no case for this model")
		}
		if err != nil {
			jobs = []job{{"all", func(*trial) error { return err }}}
		}
		for _, j := range jobs {
			if !s.keeps(c.Name, j.variant) {
				continue
			}
			if _, seen := positions[j.variant]; !seen {
				positions[j.variant] = len(positions)
			}
			if shards := s.options.Shards; shards == 0 || positions[j.variant]%shards == s.options.Shard-1 {
				trials = append(trials, &trial{session: s, job: j, result: finding.Result{Check: c.Name, Model: s.name, Case: s.name + "/" + j.variant}})
			}
		}
	}
	return trials
}

func (s *session) keeps(check, variant string) bool {
	return s.options.Keep == nil || s.options.Keep(check, s.name+"/"+variant)
}

// results collects the trials' results. A fault that stops cases before they
// can judge, such as a 500, stands once: the other cases that it stops are skipped.
func results(trials []*trial) []finding.Result {
	type key struct{ cause, message string }
	owners := map[key]*trial{}
	for _, t := range trials {
		if f := t.stopped; f != nil {
			k, home := key{f.Cause, f.Message}, f.home()
			if owner := owners[k]; owner == nil || owner.result.Check != home && t.result.Check == home {
				owners[k] = t
			}
		}
	}
	all := make([]finding.Result, len(trials))
	for i, t := range trials {
		if f := t.stopped; f != nil {
			if owner := owners[key{f.Cause, f.Message}]; owner != t {
				t.result.Skipped = fmt.Sprintf("stopped by the %s that %s reports for %s", f.Cause, owner.result.Check, owner.result.Case)
			} else if t.report(f.generation, withAspect(f.Finding, t.aspect)); f.Severity != finding.Error {
				t.result.Skipped = f.Message
			}
		}
		if t.result.Failed() {
			t.result.Skipped = ""
		}
		t.result.Notes = append(t.result.Notes, t.notes...)
		all[i] = t.result
	}
	return all
}

// home returns the check that reports a fault if it meets it: the plainest one that makes the failed call.
func (f *fault) home() string {
	if f.generation == nil {
		return "template"
	}
	return [...]string{renderStep: "template", derenderStep: "values", streamStep: "chunking"}[f.generation.step]
}
