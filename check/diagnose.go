package check

import (
	"errors"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/finding"
)

// symptom is a finding whose cause does not yet name an aspect, with the generation that shows it.
type symptom struct {
	finding.Finding
	generation *generation
}

func symptoms(g *generation, findings ...finding.Finding) []symptom {
	all := make([]symptom, len(findings))
	for i, f := range findings {
		all[i] = symptom{f, g}
	}
	return all
}

// withAspect ends an error's cause with the aspect that brings it about.
func withAspect(f finding.Finding, aspect string) finding.Finding {
	if f.Severity == finding.Error && aspect != "" {
		f.Cause += "-with-" + aspect
	}
	return f
}

// diagnose returns a job for each example. A symptom is reported only on the
// simplest example that shows it, so one bug is one finding. An error's cause
// names that example's aspect, so two bugs with one symptom stay apart.
func diagnose(examples []*example, judge func(*example) ([]symptom, error)) []job {
	d := &diagnosis{examples: examples, judge: judge}
	jobs := make([]job, len(examples))
	for i, e := range examples {
		jobs[i] = job{e.name, func(t *trial) error { return d.run(t, e) }}
	}
	return jobs
}

type diagnosis struct {
	examples []*example
	judge    func(*example) ([]symptom, error)
	judged   memo[*example, []symptom]
}

func (d *diagnosis) once(e *example) ([]symptom, error) {
	return d.judged.get(e, func() ([]symptom, error) { return d.judge(e) })
}

// showing returns the examples that have a symptom or fault with this cause: e's ancestors, the simplest first, and e.
func (d *diagnosis) showing(e *example, cause string) []*example {
	return append(slices.DeleteFunc(e.ancestors(), func(a *example) bool {
		if !slices.Contains(d.examples, a) {
			return true
		}
		found, err := d.once(a)
		f, stopped := errors.AsType[*fault](err)
		return !slices.ContainsFunc(found, func(s symptom) bool { return s.Cause == cause }) && (!stopped || f.Cause != cause)
	}), e)
}

func (d *diagnosis) run(t *trial, e *example) error {
	if e.recorded != nil {
		t.notef("recorded generation")
	}
	found, err := d.once(e)
	if f, stopped := errors.AsType[*fault](err); stopped {
		t.aspect = d.showing(e, f.Cause)[0].aspect
	}
	for _, s := range found {
		showing := d.showing(e, s.Cause)
		// A case that the user left out reports nothing, so it cannot stand in for this one.
		reporter := showing[slices.IndexFunc(showing, func(a *example) bool {
			return a == e || t.keeps(t.result.Check, strings.Replace(t.variant, e.name, a.name, 1))
		})]
		if reporter == e {
			t.report(s.generation, withAspect(s.Finding, showing[0].aspect))
		} else if s.Severity == finding.Error && err == nil {
			err = skipf("the simpler case %s fails in the same way", reporter.name)
		}
	}
	return err
}
