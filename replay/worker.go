package replay

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/replay/internal/worker"
)

// Limits bound a worker's child processes. A zero field takes its default.
type Limits struct {
	Time   time.Duration // for one compile or walk; 20 s by default
	Memory int64         // resident bytes of one child; 2 GiB by default
}

// A Worker runs XGrammar in child processes, where a hang, an out-of-memory or
// a crash is a [*Failure] of that one call and everything else goes on working.
// Any number of compilers may share one.
//
// A child is the running program, started again. It turns into a worker before
// main is reached, so a program or test needs no set-up. Children never outlive
// their parent.
type Worker struct{ pool *worker.Pool }

// NewWorker returns a worker that starts children as needed. When ctx ends,
// they are killed and calls return the context's error.
func NewWorker(ctx context.Context, limits Limits) *Worker {
	return &Worker{worker.NewPool(ctx, cmp.Or(limits.Time, 20*time.Second), cmp.Or(limits.Memory, 2<<30))}
}

// Close ends the children and waits for them.
func (w *Worker) Close() { w.pool.Close() }

// A Failure is an error for which the grammar is to blame, and so belongs in a
// report. Any other error means that the work could not be done.
type Failure struct {
	Cause   string // "does-not-compile", "timeout", "out-of-memory" or "crash"
	Message string
}

func (f *Failure) Error() string { return f.Message }

// Finding returns the failure as a finding, without check or case.
func (f *Failure) Finding() finding.Finding {
	return finding.Finding{
		Severity: finding.Error, Cause: f.Cause, Blame: finding.Server, Message: f.Message,
		Timing: f.Cause == cause.Timeout.Name || f.Cause == cause.OutOfMemory.Name,
	}
}

func public(err error) error {
	if f, ok := errors.AsType[*worker.Failure](err); ok {
		cause.Fired((*Failure)(f).Finding())
		return (*Failure)(f)
	}
	return err
}
