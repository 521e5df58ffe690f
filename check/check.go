package check

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/session"
	"github.com/tokenzero/tokenzero/check/internal/target"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/replay"
)

// Check is one kind of question that is put to a front end.
type Check struct {
	Name string
	Doc  string // one line

	// plan lists the check's cases. It should be cheap: the work belongs in the jobs.
	plan func(*session.Session) ([]session.Job, error)
	// planHidden, if set, takes its place on a server that runs a puppet, where the grammar can only be tried.
	planHidden func(*session.Session) ([]session.Job, error)
	// needs must all be met, each by any one of its abilities, or every case is skipped.
	needs []target.Ability
	// uses are put to use if the front end has them. The check sees no others.
	uses target.Ability
	// layer is the part of the front end that the check tries. Its examples with a tool call count towards coverage.
	layer string
	// onlyCalls says that every case counts, because each is about a tool call.
	onlyCalls bool
}

// Needs says what a front end must offer for the check to run, such as "parser or stream".
func (c Check) Needs() string {
	var all []string
	for _, anyOf := range c.needs {
		all = append(all, anyOf.String())
	}
	return strings.Join(all, "; ")
}

// declared returns every ability that the check may use.
func (c Check) declared() target.Ability {
	all := c.uses
	for _, anyOf := range c.needs {
		all |= anyOf
	}
	return all
}

// unmet returns the skip for the first of the check's needs that the front end does not meet, or nil.
func (c Check) unmet(t *target.Target) error {
	for _, anyOf := range c.needs {
		if err := t.Need(anyOf); err != nil {
			return err
		}
	}
	return nil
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
	// Timed, if set, is called at the end with the time that each result took, in their order.
	Timed func(time.Duration)
}

func (o Options) validate() error {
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
