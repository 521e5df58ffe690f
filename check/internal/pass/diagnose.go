package pass

import (
	"errors"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/base/memo"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// UnusableInputs returns a job for each input of the user's that gave no example, so that none is passed over in
// silence.
func (p *Pass) UnusableInputs() []Job {
	jobs := make([]Job, len(p.Corpus.Unusable))
	for i, u := range p.Corpus.Unusable {
		jobs[i] = Job{Name: u.Name, Tools: u.Tools, Run: func(*Trial) error { return outcome.Skipf("%s", u.Reason) }}
	}
	return jobs
}

// A Source builds the case for an example before a check sees it, as the methods of [writer.Writer] do.
type Source func(*corpus.Example) (*generation.Generation, error)

// Diagnose returns a job for each example, with its tier and kind. A symptom is reported only on the simplest example
// that shows it, so one bug is one finding. That example gives the trigger, so two bugs with one symptom stay apart.
func (p *Pass) Diagnose(
	examples []*corpus.Example, source Source, examine func(*Pass, *generation.Generation) ([]outcome.Symptom, error),
) []Job {
	d := &diagnosis{examine: func(e *corpus.Example) ([]outcome.Symptom, error) {
		g, err := source(e)
		var found []outcome.Symptom
		if err == nil {
			found, err = examine(p, g)
		}
		if e.Refusable && errors.Is(err, frontend.ErrRefused) {
			err = outcome.Skipf("the front end turns down this request, which is not quite valid")
		}
		return found, err
	}}
	jobs := make([]Job, len(examples))
	for i, e := range examples {
		jobs[i] = Job{Name: e.Name, Tier: e.Tier, Kind: e.Kind, Example: e, Tools: e.Tools, Run: d.run}
	}
	return jobs
}

type diagnosis struct {
	examine  func(*corpus.Example) ([]outcome.Symptom, error)
	examined memo.Map[*corpus.Example, []outcome.Symptom]
}

func (d *diagnosis) once(e *corpus.Example) ([]outcome.Symptom, error) {
	return d.examined.Get(e, func() ([]outcome.Symptom, error) { return d.examine(e) })
}

// jobOf returns the name of the job that does for another example what t does for its own.
func (t *Trial) jobOf(e *corpus.Example) string {
	return strings.Replace(t.Name, t.Example.Name, e.Name, 1)
}

// showing returns the examples that have a like symptom or fault: those of the run that are simpler than t's,
// the simplest first, and t's own.
func (d *diagnosis) showing(t *Trial, symptom outcome.Symptom) []*corpus.Example {
	simpler := slices.DeleteFunc(t.Example.Ancestors(), func(a *corpus.Example) bool {
		if _, planned := t.Planned[t.jobOf(a)]; !planned {
			return true
		}
		found, err := d.once(a)
		f, stopped := errors.AsType[*outcome.Fault](err)
		return !slices.ContainsFunc(found, symptom.Resembles) && (!stopped || f.Kind() != symptom.Kind())
	})
	return append(simpler, t.Example)
}

func (d *diagnosis) run(t *Trial) error {
	if t.Example.Recorded != nil {
		t.Notef("recorded generation")
	}
	found, err := d.once(t.Example)
	if f, stopped := errors.AsType[*outcome.Fault](err); stopped {
		t.Trigger = d.showing(t, outcome.Symptom{Finding: f.Finding})[0].Trigger
	}
	for _, s := range found {
		showing := d.showing(t, s)
		f := cause.With(s.Generation.Mark(s.Finding), showing[0].Trigger)
		// A case that the user left out reports nothing, so it cannot stand in for this one.
		reporter := showing[slices.IndexFunc(showing, func(a *corpus.Example) bool { return t.Planned[t.jobOf(a)] })]
		if reporter == t.Example {
			t.Report(s.Generation, f)
			continue
		}
		t.Result.SharedCauses = append(t.Result.SharedCauses, f.Kind())
		if s.Severity == finding.Error && err == nil {
			err = outcome.Coveredf("the simpler case %s fails in the same way", reporter.Name)
		}
	}
	return err
}
