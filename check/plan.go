package check

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/corpus"
)

// planned is a trial with what the runner knows about it.
type planned struct {
	*pass.Trial
	check    *pass.Check
	finished bool
	took     time.Duration
}

const thinnedNote = "each output is slow here, so beyond the core cases only one of each kind ran; --tier full runs all"

// plan returns the trials to run.
func (r *runner) plan(checks []*pass.Check) []*planned {
	var trials []*planned
	o, model := r.options, path.Base(r.Model.Name())
	positions := map[string]int{} // all checks of a case fall in one shard, so that the shards' counts add up
	for _, c := range checks {
		view := r.For(c)
		jobs, thinned := r.budget.Select(r.jobsOf(c, view), c.Cost(view.Target))
		selected := map[string]bool{}
		for _, j := range jobs {
			result := finding.Result{Check: c.Name, Model: model, Case: model + "/" + j.Name, Tools: j.Tools}
			result.Private = strings.Contains(j.Name, string(corpus.Recorded)+"/")
			selected[j.Name] = o.Keep == nil || o.Keep(c.Name, result.Case)
			if !selected[j.Name] {
				continue
			}
			if _, seen := positions[j.Name]; !seen {
				positions[j.Name] = len(positions)
			}
			if thinned {
				result.Notes = []string{thinnedNote}
			}
			if o.Shards == 0 || positions[j.Name]%o.Shards == o.Shard-1 {
				trial := &pass.Trial{Pass: view, Job: j, Result: result, Planned: selected}
				trials = append(trials, &planned{Trial: trial, check: c})
			}
		}
	}
	return trials
}

// jobsOf returns a check's jobs of every tier. A check that cannot list its cases gets one job, which says why.
func (r *runner) jobsOf(c *pass.Check, view *pass.Pass) []pass.Job {
	jobs, err := c.Plan(view)
	if err == nil && len(jobs) == 0 {
		err = outcome.Skipf("the check has no case for this model")
	}
	if err != nil {
		jobs = []pass.Job{{Name: "all"}}
	}
	// Whatever else passes, the report must say that no call was seen.
	if noCalls := whyNoCalls(r.Pass); noCalls != nil && c.Layer != "" {
		jobs = slices.Insert(jobs, 0, pass.Job{Name: "tool-calls", Run: func(t *pass.Trial) error {
			t.Result.Layers = []string{c.Layer}
			return noCalls
		}})
	}
	if err := cmp.Or(c.Unmet(view.Target), err); err != nil {
		for i := range jobs {
			jobs[i].Run = func(*pass.Trial) error { return err }
		}
	}
	return jobs
}
