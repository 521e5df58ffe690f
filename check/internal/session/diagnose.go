package session

import (
	"errors"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/corpus"
	"github.com/tokenzero/tokenzero/check/internal/memo"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// SkippedInputs returns a job for each, so that it is not passed over in silence.
func (s *Session) SkippedInputs() []Job {
	jobs := make([]Job, len(s.Corpus.Unusable))
	for i, u := range s.Corpus.Unusable {
		jobs[i] = Job{Name: u.Name, Tools: u.Tools, Run: func(*Trial) error { return u.Reason }}
	}
	return jobs
}

// Diagnose returns a job for each example. A symptom is reported only on the
// simplest example that shows it, so one bug is one finding. Its trigger
// names that example's change, so two bugs with one symptom stay apart.
func (s *Session) Diagnose(examples []*corpus.Example, judge func(*Session, *corpus.Example) ([]outcome.Symptom, error)) []Job {
	examples = s.affordable(examples)
	d := &diagnosis{examples: examples, judge: func(e *corpus.Example) ([]outcome.Symptom, error) { return judge(s, e) }}
	jobs := make([]Job, len(examples))
	for i, e := range examples {
		jobs[i] = Job{Name: e.Name, Example: e, Tools: s.userToolsOf(e), Run: func(t *Trial) error { return d.run(t, e) }}
	}
	return jobs
}

// userToolsOf names the user's tools that an example calls.
func (s *Session) userToolsOf(e *corpus.Example) (names []string) {
	for _, call := range e.Message.ToolCalls {
		called, _ := e.Request.Tool(call.Name)
		if !slices.Contains(names, call.Name) && slices.ContainsFunc(s.Corpus.UserTools, func(tool chat.Tool) bool {
			return tool.Name == called.Name && tool.Description == called.Description && tool.Parameters.String() == called.Parameters.String()
		}) {
			names = append(names, call.Name)
		}
	}
	return names
}

type diagnosis struct {
	examples []*corpus.Example
	judge    func(*corpus.Example) ([]outcome.Symptom, error)
	judged   memo.Map[*corpus.Example, []outcome.Symptom]
}

func (d *diagnosis) once(e *corpus.Example) ([]outcome.Symptom, error) {
	return d.judged.Get(e, func() ([]outcome.Symptom, error) { return d.judge(e) })
}

// showing returns the examples that have a like symptom or fault: e's ancestors, the simplest first, and e.
func (d *diagnosis) showing(e *corpus.Example, symptom outcome.Symptom) []*corpus.Example {
	return append(slices.DeleteFunc(e.Ancestors(), func(a *corpus.Example) bool {
		if !slices.Contains(d.examples, a) {
			return true
		}
		found, err := d.once(a)
		f, stopped := errors.AsType[*outcome.Fault](err)
		return !slices.ContainsFunc(found, symptom.Resembles) && (!stopped || f.Kind() != symptom.Kind())
	}), e)
}

func (d *diagnosis) run(t *Trial, e *corpus.Example) error {
	if e.Recorded != nil {
		t.Notef("recorded generation")
	}
	found, err := d.once(e)
	if f, stopped := errors.AsType[*outcome.Fault](err); stopped {
		t.Change = d.showing(e, outcome.Symptom{Finding: f.Finding})[0].Change
	}
	for _, s := range found {
		showing := d.showing(e, s)
		// A case that the user left out reports nothing, so it cannot stand in for this one.
		reporter := showing[slices.IndexFunc(showing, func(a *corpus.Example) bool {
			return a == e || t.Keeps(t.Result.Check, strings.Replace(t.Name, e.Name, a.Name, 1))
		})]
		f := cause.With(s.Finding, showing[0].Change)
		if reporter == e {
			t.Report(s.Generation, f)
			continue
		}
		t.Result.SharedCauses = append(t.Result.SharedCauses, f.Kind())
		if s.Severity == finding.Error && err == nil {
			err = outcome.Skipf("the simpler case %s fails in the same way", reporter.Name)
		}
	}
	return err
}
