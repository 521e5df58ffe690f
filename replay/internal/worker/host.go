// Package worker runs XGrammar on request, in this process or in a child that
// is killed when it takes too much time or memory.
//
// A [Host] owns the native objects. A [Lane] is the way to one host: it knows
// how each object was made, and makes it again after a child has died. A [Pool]
// keeps children for reuse.
package worker

import (
	"fmt"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tokenzero/tokenzero/cgo/xgrammar"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
)

// An Op is what a request asks of its target.
type Op uint8

// The operations, with their target and the fields that they read.
const (
	NewVocab   Op = iota // none: Data, Ends
	Compile              // vocabulary: Data, Eager
	Walk                 // grammar: Stops, IDs, Ends; matcher: IDs, Ends
	NewMatcher           // grammar: Stops, and IDs to accept at once
	Feed                 // matcher: IDs
	Try                  // matcher: IDs, Ends
	Mask                 // matcher
	Rollback             // matcher: N
	Describe             // matcher: Data
	Trace                // matcher: IDs
)

// A Request is one operation on one object.
type Request struct {
	Op               Op
	Data             []byte
	IDs, Ends, Stops []int32
	N                int
	Eager            bool
	Timed            bool // measure CPU time

	// Set by the lane.
	Target, New uint64
	Free        []uint64
	FreeAll     bool
}

// A Response holds the fields that the operation gives.
type Response struct {
	Err        string
	Verdicts   []xgrammar.Verdict
	Mask       []byte
	Accepted   int
	Terminated bool
	Choices    Choices
	Steps      []Step
	Views      []View
	CPU        time.Duration
}

type handle interface{ Close() }

// A Host owns native objects and runs requests on them. It is safe for concurrent use.
type Host struct{ objects sync.Map }

// Do runs a request.
func (h *Host) Do(req Request) Response {
	h.free(req.Free, req.FreeAll)
	var resp Response
	var start time.Duration
	if req.Timed {
		// The thread's own clock is deaf to whatever else the machine is doing.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		start = threadTime()
	}
	made, err := h.run(req, &resp)
	if req.Timed {
		resp.CPU = threadTime() - start
	}
	if err != nil {
		return Response{Err: err.Error()}
	}
	if made != nil {
		h.objects.Store(req.New, made)
	}
	return resp
}

func (h *Host) free(ids []uint64, all bool) {
	if all {
		h.objects.Range(func(id, _ any) bool {
			ids = append(ids, id.(uint64))
			return true
		})
	}
	for _, id := range ids {
		if object, ok := h.objects.LoadAndDelete(id); ok {
			object.(handle).Close()
		}
	}
}

func (h *Host) run(req Request, resp *Response) (handle, error) {
	if req.Op == NewVocab {
		return xgrammar.NewVocab(req.Data, req.Ends)
	}
	object, _ := h.objects.Load(req.Target)
	switch target := object.(type) {
	case *xgrammar.Vocab:
		return target.Compile(req.Data, req.Eager)
	case *xgrammar.Grammar:
		m, err := target.NewMatcher(req.Stops)
		if err != nil {
			return nil, err
		}
		if req.Op == Walk {
			resp.Verdicts, err = m.Walk(req.IDs, req.Ends)
		} else if _, err = feed(m, req.IDs); err == nil {
			return m, nil
		}
		m.Close()
		return nil, err
	case *xgrammar.Matcher:
		err := step(target, req, resp)
		resp.Terminated = target.Terminated()
		return nil, err
	}
	return nil, xgrammar.ErrClosed
}

func step(m *xgrammar.Matcher, req Request, resp *Response) (err error) {
	switch req.Op {
	case Feed:
		resp.Accepted, err = feed(m, req.IDs)
	case Walk:
		resp.Verdicts, err = m.Walk(req.IDs, req.Ends)
	case Try:
		resp.Verdicts, err = try(m, req.IDs, req.Ends)
	case Mask:
		resp.Mask, err = m.Mask()
	case Rollback:
		err = m.Rollback(req.N)
	case Describe:
		resp.Choices, err = describe(m, req.Data)
	case Trace:
		err = trace(m, req.IDs, resp)
	default:
		err = fmt.Errorf("operation %d does not apply to a matcher", req.Op)
	}
	return err
}

// feed accepts tokens up to the first that is refused.
func feed(m *xgrammar.Matcher, ids []int32) (int, error) {
	for i, id := range ids {
		if ok, err := m.Accept(id); !ok {
			return i, err
		}
	}
	return len(ids), nil
}

// try is Matcher.Walk without masks.
func try(m *xgrammar.Matcher, ids, ends []int32) ([]xgrammar.Verdict, error) {
	verdicts := make([]xgrammar.Verdict, len(ends))
	var held []int32
	start := int32(0)
	for i, end := range ends {
		walk := ids[start:end]
		shared := tokens.CommonPrefix(held, walk)
		if err := m.Rollback(len(held) - shared); err != nil {
			return nil, err
		}
		fed, err := feed(m, walk[shared:])
		if err != nil {
			return nil, err
		}
		held, start = walk[:shared+fed], end
		ended := outcome(len(held) == len(walk), m.Terminated())
		verdicts[i] = xgrammar.Verdict{Outcome: ended, Index: int32(len(held))}
	}
	return verdicts, m.Rollback(len(held))
}

func outcome(allPassed, terminated bool) xgrammar.Outcome {
	switch {
	case allPassed && terminated:
		return xgrammar.Accepted
	case allPassed:
		return xgrammar.Unterminated
	case terminated:
		return xgrammar.AfterStop
	}
	return xgrammar.Rejected
}

func threadTime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now) // Linux and macOS both have this clock.
	return time.Duration(now.Nano())
}
