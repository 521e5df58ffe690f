package pass

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/replay"
)

// Job is one check on one case. Run reports findings to the trial, and
// returns an error only if it could not judge; see [Trial.Record].
type Job struct {
	Name string
	Run  func(*Trial) error
	// Tier says which runs take the job. A fault that a core job meets is an everyday one.
	Tier corpus.Tier
	// Kind, if set, is shared by jobs that put the same strain on a front end; see [Budget.Select].
	Kind string
	// Example is what the job judges, if that is one example of the corpus.
	Example *corpus.Example
	// Tools names the user's tools that the job stands for. Each gets a row in the report.
	Tools []string
}

// Trial is a job while it runs. It belongs to one goroutine.
type Trial struct {
	*Pass
	Job
	Result  finding.Result
	Stopped *outcome.Fault
	Trigger string // that of the simplest example that the fault stops, if that is known
	// Planned holds the names of the check's jobs that the budget affords: true for those that the user has selected
	// too.
	Planned map[string]bool
}

// Report records a finding, with a reproduction of g, which may be nil. Parts
// of the reproduction that the finding has already are kept.
func (t *Trial) Report(g *generation.Generation, f finding.Finding) {
	t.record(g, f, t.evidence(g, f))
}

// ReportFault records the fault that stopped the trial.
func (t *Trial) ReportFault() {
	t.record(t.Stopped.Generation, cause.With(t.Stopped.Finding, t.Trigger), chat.Value{})
}

func (t *Trial) record(g *generation.Generation, f finding.Finding, evidence chat.Value) {
	f.Check, f.Case = t.Result.Check, t.Result.Case
	if t.Example != nil {
		f.Text = t.Example.Text
	}
	if g != nil {
		f = g.Mark(f)
		f.Repro = t.reproduce(t.Name, g, f.Repro, evidence)
	}
	t.Result.Findings = append(t.Result.Findings, f)
}

// Notef says what the result is worth.
func (t *Trial) Notef(format string, args ...any) {
	t.Result.Notes = append(t.Result.Notes, fmt.Sprintf(format, args...))
}

// Detailf says what the trial measured.
func (t *Trial) Detailf(format string, args ...any) {
	t.Result.Details = append(t.Result.Details, fmt.Sprintf(format, args...))
}

// Random returns a source that depends on the seed, the check and the case alone.
func (t *Trial) Random() *rand.Rand { return t.RandomFor(t.Result.Check + " " + t.Name) }

// Record turns the error of a job into a skip or a finding. What it returns ends the run.
func (t *Trial) Record(err error) error {
	if err == nil {
		return nil
	}
	if t.Ctx.Err() != nil {
		return context.Cause(t.Ctx)
	}
	if errors.Is(err, frontend.ErrUnavailable) {
		return err
	}
	if skip, ok := errors.AsType[outcome.Skip](err); ok {
		t.Result.Skipped, t.Result.SkipKind = skip.Reason, skip.Kind
	} else if f, ok := errors.AsType[*outcome.Fault](err); ok {
		t.Stopped = f
	} else if f, ok := errors.AsType[*replay.Failure](err); ok {
		t.Stopped = &outcome.Fault{Finding: f.Finding()}
	} else {
		return fmt.Errorf("%s, %s: %w", t.Result.Check, t.Result.Case, err)
	}
	return nil
}
