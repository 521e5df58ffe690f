package worker

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/tokenzero/tokenzero/cgo/xgrammar"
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
		case <-c.gone: // Its death is not the next grammar's fault.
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
	pool   *Pool
	cmd    *exec.Cmd
	in     *gob.Encoder
	out    *gob.Decoder
	stderr firstLine
	gone   chan struct{}
}

// mallocTuning has glibc keep freed memory at hand: a fifth of XGrammar's compile goes to small allocations.
const mallocTuning = "GLIBC_TUNABLES=glibc.malloc.tcache_count=4096:glibc.malloc.top_pad=16777216:" +
	"glibc.malloc.trim_threshold=67108864:glibc.malloc.mmap_threshold=33554432"

func (p *Pool) start() (*child, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	c := &child{pool: p, cmd: exec.CommandContext(p.ctx, self, strconv.FormatInt(p.memory, 10), p.timeout.String()), gone: make(chan struct{})}
	c.cmd.Args[0] = childName
	c.cmd.Env = append([]string{mallocTuning}, os.Environ()...) // the user's own setting wins
	c.cmd.Stderr = &c.stderr
	// In a group of its own, the child misses Ctrl-C, which would look like a crash.
	c.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	theirLifeline, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirLifeline.Close()
	c.cmd.ExtraFiles = []*os.File{theirLifeline}
	if err := c.connect(); err != nil {
		lifeline.Close()
		return nil, err
	}
	p.running.Go(func() {
		_ = c.cmd.Wait() // death reads the status.
		lifeline.Close()
		close(c.gone)
	})
	return c, nil
}

func (c *child) connect() error {
	in, err := c.cmd.StdinPipe()
	if err != nil {
		return err
	}
	out, err := c.cmd.StdoutPipe()
	if err != nil {
		return err
	}
	c.in, c.out = gob.NewEncoder(in), gob.NewDecoder(out)
	return c.cmd.Start()
}

// call runs one request. After an error the child is gone.
func (c *child) call(req Request) (resp Response, err error) {
	// The child ends itself when its CPU time is up. This is for one that is stopped or deadlocked.
	timeout := time.Minute + 30*min(req.Op.limit(c.pool.timeout), 24*time.Hour)
	kill := func() { _ = c.cmd.Process.Kill() }
	timer := time.AfterFunc(timeout, kill)
	if err = c.in.Encode(req); err == nil {
		err = c.out.Decode(&resp)
	}
	inTime := timer.Stop()
	if err == nil && inTime {
		return resp, nil
	}
	// A dying child closes its pipes before it has a status, so let it finish.
	defer time.AfterFunc(time.Second, kill).Stop()
	<-c.gone
	if !inTime && c.pool.ctx.Err() == nil {
		return resp, &Failure{cause.Timeout.Name, fmt.Sprintf("XGrammar was still %s after %v", req.Op.doing(), timeout)}
	}
	return resp, c.death(req.Op)
}

func (c *child) death(op Op) error {
	if c.pool.ctx.Err() != nil {
		return context.Cause(c.pool.ctx)
	}
	switch c.cmd.ProcessState.ExitCode() {
	case exitTime:
		return &Failure{cause.Timeout.Name, fmt.Sprintf("XGrammar was still %s after %v of CPU time", op.doing(), op.limit(c.pool.timeout))}
	case exitMemory:
		return &Failure{cause.OutOfMemory.Name, fmt.Sprintf("XGrammar needed more than %d MB while %s", c.pool.memory>>20, op.doing())}
	}
	reason, _, _ := bytes.Cut(c.stderr, []byte("\n"))
	if len(reason) == 0 {
		reason = []byte(c.cmd.ProcessState.String())
	}
	return &Failure{cause.Crash.Name, fmt.Sprintf("XGrammar crashed while %s: %s", op.doing(), reason)}
}

// firstLine keeps the start of what is written to it.
type firstLine []byte

func (f *firstLine) Write(p []byte) (int, error) {
	*f = append(*f, p[:min(len(p), 200-len(*f))]...)
	return len(p), nil
}
