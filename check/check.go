// Package check tests a front end against a model's own chat template,
// tokenizer and the real XGrammar.
//
// [Run] takes any front end: ours, a server, a child process, or a value of
// your own that implements either half of the interface in package frontend.
// Package checktest does the same from a *testing.T. docs/checks.md describes
// each check.
package check

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/replay"
)

// Check is one kind of question that is put to a front end.
type Check struct {
	Name string
	Doc  string // one line

	// plan lists the check's cases. It should be cheap: the work belongs in the jobs.
	plan func(*session) ([]job, error)
}

// job is one check on one case. Its run reports findings to the trial, and
// returns an error only if it could not judge; see [trial.settle].
type job struct {
	variant string
	run     func(*trial) error
}

// Options say what to check and how hard. Only Model and FrontEnd are required.
type Options struct {
	Model *model.Model
	// FrontEnd implements any of frontend.Renderer, frontend.Derenderer and
	// frontend.Streamer. Checks that need a part that it lacks are skipped.
	FrontEnd any
	// Worker runs XGrammar in child processes, where a hang or a crash is a
	// finding. With nil, XGrammar runs in this process.
	Worker *replay.Worker

	Tools []chat.Tool  // join the corpus, with generated arguments
	Cases []cases.Case // real generations of Model that join the corpus; each needs its request

	Only []string                          // the checks to run; empty means all
	Keep func(check, caseName string) bool // the cases to run; nil means all. It is called concurrently.
	// If Shards is set, only part Shard of that many runs, counted from 1.
	Shard, Shards int

	Seed    uint64        // the same seed gives the same results
	Effort  int           // multiplies the seeded work; 0 means 1
	Jobs    int           // cases that run at once; 0 means one for each CPU
	Timeout time.Duration // after which a call to the front end has hung; 0 means two minutes

	// Progress, if set, is called after each case, from one goroutine at a time.
	Progress func(done, total int)
}

func (o Options) validate() error {
	switch o.FrontEnd.(type) {
	case frontend.Renderer, frontend.Derenderer, frontend.Streamer:
	default:
		return fmt.Errorf("the front end, a %T, is no frontend.Renderer, Derenderer or Streamer", o.FrontEnd)
	}
	if o.Model == nil {
		return errors.New("the checks need a model")
	}
	if o.Effort < 0 || o.Jobs < 0 || o.Timeout < 0 {
		return errors.New("effort, jobs and timeout cannot be negative")
	}
	if o.Shards != 0 && (o.Shard < 1 || o.Shard > o.Shards) {
		return fmt.Errorf("there is no shard %d of %d", o.Shard, o.Shards)
	}
	return nil
}

// selected returns the checks with these names, in the order of [All].
func selected(names []string) ([]Check, error) {
	checks := All()
	var known []string
	for _, c := range checks {
		known = append(known, c.Name)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("no check is called %q; the checks are %s", name, strings.Join(known, ", "))
		}
	}
	return slices.DeleteFunc(checks, func(c Check) bool {
		return len(names) > 0 && !slices.Contains(names, c.Name)
	}), nil
}
