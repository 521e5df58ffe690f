package worker

import (
	"errors"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tokenzero/tokenzero/cgo/xgrammar"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// A Failure is XGrammar's failure on the input, as opposed to ours.
type Failure struct {
	Cause   string
	Message string
}

func (f *Failure) Error() string { return f.Message }

var lastID atomic.Uint64

// An Object is a vocabulary, grammar or matcher, which may or may not exist in a host.
type Object struct {
	id     uint64
	parent *Object
	recipe func() Request
	freed  atomic.Bool
}

// NewObject returns the object that recipe's request makes from parent, which is nil for a vocabulary.
func NewObject(parent *Object, recipe func() Request) *Object {
	return &Object{id: lastID.Add(1), parent: parent, recipe: recipe}
}

// A Lane leads to one host. It is safe for concurrent use. A child gets one
// request at a time, so that its death has exactly one culprit.
type Lane struct {
	pool  *Pool // nil: the host is local
	local Host
	busy  atomic.Int32

	mu     sync.Mutex
	child  *child
	exists map[uint64]bool // nil once closed
	unused []uint64        // objects to free along with the next request
}

// NewLane returns a lane to a child of the pool, or, with nil, to a host in this process.
func NewLane(pool *Pool) *Lane { return &Lane{pool: pool, exists: map[uint64]bool{}} }

// Busy returns the number of calls that are running or waiting.
func (l *Lane) Busy() int { return int(l.busy.Load()) }

// Make creates an object now. Objects are otherwise made on first use.
func (l *Lane) Make(o *Object) (Response, error) {
	req := o.recipe()
	req.New = o.id
	return l.Call(o.parent, req)
}

// Call runs a request on an object.
func (l *Lane) Call(o *Object, req Request) (Response, error) {
	l.busy.Add(1)
	defer l.busy.Add(-1)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.exists == nil || o.freed.Load() {
		return Response{}, xgrammar.ErrClosed
	}
	resp, err := l.attempt(o, req)
	// The child may have been killed from outside. A grammar that kills it does so again.
	failure, failed := errors.AsType[*Failure](err)
	if failed && failure.Cause == cause.Crash.Name && l.pool != nil && l.child == nil {
		return l.attempt(o, req)
	}
	return resp, err
}

func (l *Lane) attempt(o *Object, req Request) (Response, error) {
	if err := l.ensure(o); err != nil {
		return Response{}, err
	}
	req.Target = o.id
	return l.send(req, true)
}

func (l *Lane) ensure(o *Object) error {
	if l.exists[o.id] {
		return nil
	}
	req := o.recipe()
	req.New = o.id
	if o.parent != nil {
		if err := l.ensure(o.parent); err != nil {
			return err
		}
		req.Target = o.parent.id
	}
	_, err := l.send(req, false)
	return err
}

// send is called with the lock held. With overlap, a local host runs without it.
func (l *Lane) send(req Request, overlap bool) (resp Response, err error) {
	switch {
	case l.pool != nil:
		resp, err = l.sendToChild(req)
	case overlap:
		l.mu.Unlock()
		resp = l.local.Do(req)
		l.mu.Lock()
	default:
		resp = l.local.Do(req)
	}
	switch {
	case err != nil:
		return resp, err
	case l.exists == nil: // closed meanwhile
		l.local.free(nil, true)
		return resp, xgrammar.ErrClosed
	case resp.Err != "":
		return resp, classify(req.Op, resp.Err)
	case req.New != 0:
		l.exists[req.New] = true
	}
	return resp, nil
}

func (l *Lane) sendToChild(req Request) (resp Response, err error) {
	if l.child == nil {
		if l.child, err = l.pool.take(); err != nil {
			return resp, err
		}
		req.FreeAll = true // what its last lane left
	}
	req.Free, l.unused = l.unused, nil
	if resp, err = l.child.call(req); err != nil {
		l.child = nil
		clear(l.exists)
	}
	return resp, err
}

func classify(op Op, message string) error {
	message = strings.Join(strings.Fields(message), " ")
	switch {
	case strings.Contains(message, "std::bad_alloc"):
		return &Failure{cause.OutOfMemory.Name, "XGrammar ran out of memory while " + op.doing()}
	case op == Compile:
		return &Failure{cause.DoesNotCompile.Name, "XGrammar cannot compile the grammar: " + message}
	}
	return &Failure{cause.Crash.Name, "XGrammar failed while " + op.doing() + ": " + message}
}

func (op Op) doing() string {
	switch op {
	case NewVocab:
		return "loading the vocabulary"
	case Compile:
		return "compiling the grammar"
	}
	return "matching tokens"
}

// Free releases an object. Freeing twice is safe.
func (l *Lane) Free(o *Object) {
	o.freed.Store(true)
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.exists[o.id] {
		return
	}
	delete(l.exists, o.id)
	if l.pool == nil {
		l.local.free([]uint64{o.id}, false)
	} else {
		l.unused = append(l.unused, o.id)
	}
}

// Close releases all objects, and hands the child back to the pool.
func (l *Lane) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.local.free(nil, true)
	if l.child != nil {
		l.pool.put(l.child)
	}
	l.child, l.exists = nil, nil
}
