package check

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/replay"
)

// trial is a job while it runs. It belongs to one goroutine.
type trial struct {
	*session
	job
	result  finding.Result
	stopped *fault
	aspect  string // of the simplest example that the fault stops, if that is known
}

// report records a finding, with a reproduction of g, which may be nil. Parts
// of the reproduction that the finding has already are kept.
func (t *trial) report(g *generation, f finding.Finding) {
	f.Check, f.Case = t.result.Check, t.result.Case
	if g != nil {
		f.Repro = t.reproduce(t.variant, g, f.Repro)
	}
	t.result.Findings = append(t.result.Findings, f)
}

// notef says what the result is worth.
func (t *trial) notef(format string, args ...any) {
	t.result.Notes = append(t.result.Notes, fmt.Sprintf(format, args...))
}

// detailf says what the trial measured.
func (t *trial) detailf(format string, args ...any) {
	t.result.Details = append(t.result.Details, fmt.Sprintf(format, args...))
}

// random returns a source that depends on the seed, the check and the case alone.
func (t *trial) random() *rand.Rand { return t.randomFor(t.result.Check + " " + t.variant) }

// randomFor returns a source that depends on the seed and a name alone.
func (s *session) randomFor(name string) *rand.Rand {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(name))
	return rand.New(rand.NewPCG(s.seed, hash.Sum64()))
}

// settle turns the error of a job into a skip or a finding. What it returns ends the run.
func (t *trial) settle(err error) error {
	if err == nil {
		return nil
	}
	if t.ctx.Err() != nil {
		return context.Cause(t.ctx)
	}
	if errors.Is(err, frontend.ErrUnavailable) {
		return err
	}
	if reason, ok := errors.AsType[skip](err); ok {
		t.result.Skipped = string(reason)
	} else if f, ok := errors.AsType[*fault](err); ok {
		t.stopped = f
	} else if f, ok := errors.AsType[*replay.Failure](err); ok {
		t.stopped = &fault{Finding: f.Finding()}
	} else {
		return fmt.Errorf("%s, %s: %w", t.result.Check, t.result.Case, err)
	}
	return nil
}

// skip is the reason why a case cannot be judged.
type skip string

func (s skip) Error() string { return string(s) }

func skipf(format string, args ...any) error { return skip(fmt.Sprintf(format, args...)) }

func isSkip(err error) bool {
	_, ok := errors.AsType[skip](err)
	return ok
}

// fault is a finding that stops a case before it can judge: the front end
// failed on its input, or its grammar did not compile.
type fault struct {
	finding.Finding
	generation *generation
	err        error
}

func (f *fault) Error() string { return f.Message }
func (f *fault) Unwrap() error { return f.err }

func errorf(cause, format string, args ...any) finding.Finding {
	return finding.Finding{Severity: finding.Error, Cause: cause, Message: fmt.Sprintf(format, args...)}
}

func warningf(cause, format string, args ...any) finding.Finding {
	return finding.Finding{Severity: finding.Warning, Cause: cause, Message: fmt.Sprintf(format, args...)}
}
