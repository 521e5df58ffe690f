package worker

import (
	"cmp"
	"context"
	"encoding/gob"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"time"

	"github.com/tokenzero/tokenzero/cgo/xgrammar"
	"github.com/tokenzero/tokenzero/internal/base/proc"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// A Pool starts children on demand and keeps idle ones. It is safe for concurrent use.
type Pool struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	timeout time.Duration
	memory  int64
	running sync.WaitGroup

	mu   sync.Mutex
	idle []*child
}

// NewPool returns a pool whose children get timeout of CPU time for each request and memory
// bytes in all, and are killed when ctx ends.
func NewPool(ctx context.Context, timeout time.Duration, memory int64) *Pool {
	ctx, cancel := context.WithCancelCause(ctx)
	return &Pool{ctx: ctx, cancel: cancel, timeout: timeout, memory: memory}
}

// Close kills the children and waits until they are gone.
func (p *Pool) Close() {
	p.mu.Lock()
	p.cancel(xgrammar.ErrClosed)
	p.mu.Unlock()
	p.running.Wait()
}

func (p *Pool) put(c *child) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, c)
}

func (p *Pool) take() (*child, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return nil, context.Cause(p.ctx)
	}
	for n := len(p.idle); n > 0; n-- {
		c := p.idle[n-1]
		p.idle = p.idle[:n-1]
		select {
		case <-c.Exited(): // Its death is not the next grammar's fault.
		default:
			return c, nil
		}
	}
	c, err := p.start()
	if err != nil {
		return nil, fmt.Errorf("starting the XGrammar worker: %w", err)
	}
	return c, nil
}

type child struct {
	*proc.Process
	pool *Pool
	in   *gob.Encoder
	out  *gob.Decoder
}

// mallocTuning has glibc keep freed memory at hand: a fifth of XGrammar's compile goes to small allocations.
const mallocTuning = "GLIBC_TUNABLES=glibc.malloc.tcache_count=4096:glibc.malloc.top_pad=16777216:" +
	"glibc.malloc.trim_threshold=67108864:glibc.malloc.mmap_threshold=33554432"

func (p *Pool) start() (*child, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, strconv.FormatInt(p.memory, 10), p.timeout.String())
	cmd.Args[0] = childName
	cmd.Env = append([]string{mallocTuning}, os.Environ()...) // the user's own setting wins
	process, err := proc.StartPiped(p.ctx, cmd)
	if err != nil {
		return nil, err
	}
	p.running.Go(func() {
		<-process.Exited()
		process.Stop() // for its pipes
	})
	return &child{process, p, gob.NewEncoder(process.Stdin), gob.NewDecoder(process.Stdout)}, nil
}

// call runs one request. After an error the child is gone.
func (c *child) call(req Request) (resp Response, err error) {
	// The child ends itself when its CPU time is up. This is for one that is stopped or deadlocked.
	timeout := time.Minute + 30*min(req.Op.limit(c.pool.timeout), 24*time.Hour)
	timer := time.AfterFunc(timeout, c.Stop)
	if err = c.in.Encode(req); err == nil {
		err = c.out.Decode(&resp)
	}
	inTime := timer.Stop()
	if err == nil && inTime {
		return resp, nil
	}
	// A dying child closes its pipes before it has a status, so let it finish.
	c.EndsWithin(time.Second)
	c.Stop()
	if !inTime && c.pool.ctx.Err() == nil {
		message := fmt.Sprintf("XGrammar was still %s after %v", req.Op.doing(), timeout)
		return resp, &Failure{cause.Timeout.Name, message}
	}
	return resp, c.death(req.Op)
}

func (c *child) death(op Op) error {
	if c.pool.ctx.Err() != nil {
		return context.Cause(c.pool.ctx)
	}
	switch c.State().ExitCode() {
	case exitTime:
		message := fmt.Sprintf("XGrammar was still %s after %v of CPU time", op.doing(), op.limit(c.pool.timeout))
		return &Failure{cause.Timeout.Name, message}
	case exitMemory:
		message := fmt.Sprintf("XGrammar needed more than %d MB while %s", c.pool.memory>>20, op.doing())
		return &Failure{cause.OutOfMemory.Name, message}
	}
	reason := cmp.Or(c.Log.FirstLine(), c.State().String())
	return &Failure{cause.Crash.Name, fmt.Sprintf("XGrammar crashed while %s: %s", op.doing(), reason)}
}
