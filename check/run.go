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
	"fmt"
	"path"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/session"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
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
	if err := options.validate(); err != nil {
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	s, err := open(ctx, options)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	// On a server with only a real model, the few cases that can run must not pass for the rest.
	if err := s.Target.Idle(); err != nil && slices.ContainsFunc(checks, func(c Check) bool { return c.unmet(s.Target) != nil }) {
		return nil, err
	}
	trials := plan(s, checks, options)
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
			start := time.Now()
			if err := t.Record(t.Run(t.Trial)); err != nil {
				return err
			}
			t.check.cover(s, t.Trial)
			t.finished, t.took = true, time.Since(start)
			progress.Lock()
			defer progress.Unlock()
			if done++; options.Progress != nil {
				options.Progress(done, len(trials))
			}
			return nil
		})
	}
	if err = group.Wait(); err != nil && done == 0 {
		return nil, err
	}
	for _, t := range trials {
		if !t.finished && !t.Result.Failed() {
			t.Result.Skipped = "the run ended before this case did"
			t.check.cover(s, t.Trial)
		}
		if options.Timed != nil {
			options.Timed(t.took)
		}
	}
	return results(trials), err
}

// planned is a trial with what the runner knows about it.
type planned struct {
	*session.Trial
	check    Check
	finished bool
	took     time.Duration
}

func open(ctx context.Context, o Options) (*session.Session, error) {
	return session.Open(ctx, session.Options{
		Model: o.Model, FrontEnd: o.FrontEnd, Worker: o.Worker, Tools: o.Tools, Cases: o.Cases, Seed: o.Seed, Effort: o.Effort, Timeout: o.Timeout,
		Keeps: func(check, name string) bool {
			return o.Keep == nil || o.Keep(check, path.Base(o.Model.Name())+"/"+name)
		},
	})
}

// plan returns the trials to run. A check that cannot list its cases gets one trial, which says why.
func plan(s *session.Session, checks []Check, options Options) []*planned {
	var trials []*planned
	noCalls := whyNoCalls(s)
	name := path.Base(s.Model.Name())
	positions := map[string]int{} // all checks of a case fall in one shard, so that the shards' counts add up
	for _, c := range checks {
		view := s.Only(c.declared())
		if c.planHidden != nil && s.Target.Hidden() {
			c.plan = c.planHidden
		}
		jobs, err := c.plan(view)
		if err == nil && len(jobs) == 0 {
			err = outcome.Skipf("the check has no case for this model")
		}
		if err != nil {
			jobs = []session.Job{{Name: "all"}}
		}
		err = cmp.Or(c.unmet(view.Target), err)
		if noCalls != nil && c.layer != "" { // whatever else passes, the report must say that no call was seen
			jobs = slices.Insert(jobs, 0, session.Job{Name: "tool-calls", Run: func(t *session.Trial) error {
				t.Result.Layers = []string{c.layer}
				return noCalls
			}})
		}
		for _, j := range jobs {
			if !s.Keeps(c.Name, j.Name) {
				continue
			}
			if err != nil {
				j.Run = func(*session.Trial) error { return err }
			}
			if _, seen := positions[j.Name]; !seen {
				positions[j.Name] = len(positions)
			}
			if options.Shards == 0 || positions[j.Name]%options.Shards == options.Shard-1 {
				result := finding.Result{Check: c.Name, Model: name, Case: name + "/" + j.Name, Tools: j.Tools}
				trials = append(trials, &planned{Trial: &session.Trial{Session: view, Job: j, Result: result}, check: c})
			}
		}
	}
	return trials
}

// results collects the trials' results. A fault that stops cases before they
// can judge, such as a 500, stands once: the other cases that it stops are skipped.
func results(trials []*planned) []finding.Result {
	type key struct{ cause, message string }
	owners := map[key]*planned{}
	for _, t := range trials {
		if f := t.Stopped; f != nil {
			k, home := key{f.Cause, f.Message}, home(f)
			if owner := owners[k]; owner == nil || owner.Result.Check != home && t.Result.Check == home {
				owners[k] = t
			}
		}
	}
	all := make([]finding.Result, len(trials))
	for i, t := range trials {
		if f := t.Stopped; f != nil {
			if owner := owners[key{f.Cause, f.Message}]; owner != t {
				t.Result.Skipped = fmt.Sprintf("stopped by the %s that %s reports for %s", f.Cause, owner.Result.Check, owner.Result.Case)
				t.Result.SharedCauses = append(t.Result.SharedCauses, cause.With(f.Finding, owner.Change).Kind())
			} else if t.ReportFault(); f.Severity != finding.Error {
				t.Result.Skipped = f.Message
			}
		}
		if t.Result.Failed() {
			t.Result.Skipped = ""
		}
		t.Result.Notes = append(t.Result.Notes, "full vocabulary")
		if fidelity := t.Model.Fidelity(); fidelity != "original" {
			t.Result.Notes = append(t.Result.Notes, fidelity+" tokenizer")
		}
		cause.Fired(t.Result.Findings...)
		all[i] = t.Result
	}
	return all
}

// home returns the check that reports a fault if it meets it: the plainest one that makes the failed call.
func home(f *outcome.Fault) string {
	if f.Generation == nil {
		return "template"
	}
	return [...]string{generation.RenderStep: "template", generation.DerenderStep: "values", generation.StreamStep: "chunking"}[f.Generation.Step]
}
