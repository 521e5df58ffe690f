// Package proc supervises child processes. Each runs in a process group of its own, which
// ends with it, with its context, and with this program, even if that is killed.
package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// A Process is a running command and all that it has started. It is safe for concurrent use.
type Process struct {
	// Log holds the start and the end of its stderr, and of its stdout unless that is a pipe.
	Log Log
	// Stdin and Stdout are set by [StartPiped]. [Process.Stop] closes them.
	Stdin, Stdout *os.File

	cmd    *exec.Cmd
	exited chan struct{}
}

// Start runs cmd until it exits, ctx ends or [Process.Stop] is called. Then its whole group is ended.
func Start(ctx context.Context, cmd *exec.Cmd) (*Process, error) {
	p := &Process{cmd: cmd, exited: make(chan struct{})}
	return p, p.start(ctx)
}

// StartPiped is [Start] for a child that is spoken to on its stdin and stdout.
func StartPiped(ctx context.Context, cmd *exec.Cmd) (*Process, error) {
	p := &Process{cmd: cmd, exited: make(chan struct{})}
	theirStdin, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirStdin.Close()
	stdout, theirStdout, err := os.Pipe() // not StdoutPipe, which Wait would close under the last answer
	if err != nil {
		return nil, errors.Join(err, stdin.Close())
	}
	defer theirStdout.Close()
	p.Stdin, p.Stdout, cmd.Stdin, cmd.Stdout = stdin, stdout, theirStdin, theirStdout
	if err := p.start(ctx); err != nil {
		return nil, errors.Join(err, stdin.Close(), stdout.Close())
	}
	return p, nil
}

func (p *Process) start(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	log, theirLog, err := os.Pipe()
	if err != nil {
		return err
	}
	defer theirLog.Close()
	p.cmd.Stderr = theirLog
	if p.cmd.Stdout == nil {
		p.cmd.Stdout = theirLog
	}
	// In a group of its own, the child also misses Ctrl-C, which would look like a crash.
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	line, err := startLifeline()
	if err != nil {
		return errors.Join(err, log.Close())
	}
	if err := p.cmd.Start(); err != nil {
		line.release()
		return errors.Join(err, log.Close())
	}
	line.tie(p.cmd.Process.Pid)
	go p.watch(ctx, log, line)
	return nil
}

func (p *Process) watch(ctx context.Context, log *os.File, line *lifeline) {
	drained := make(chan struct{})
	go func() {
		_, _ = io.Copy(&p.Log, log) // it ends when no process has the pipe any more
		close(drained)
	}()
	forget := context.AfterFunc(ctx, p.terminate)
	_ = p.cmd.Wait() // State tells
	forget()
	_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL) // whatever it left running, if anything
	select {
	case <-drained:
	case <-time.After(grace):
	}
	_ = log.Close()
	line.release()
	close(p.exited)
}

// grace is the time between SIGTERM and SIGKILL. A container's client passes on only the first.
const grace = time.Second

func (p *Process) terminate() {
	p.signal(syscall.SIGTERM)
	if !p.EndsWithin(grace) {
		p.signal(syscall.SIGKILL)
	}
}

func (p *Process) signal(signal syscall.Signal) {
	if !p.EndsWithin(0) { // its number may be another's by now
		_ = syscall.Kill(-p.cmd.Process.Pid, signal)
	}
}

// Stop ends the process and its group, and waits until they are gone. Stopping twice is safe.
func (p *Process) Stop() {
	p.terminate()
	<-p.exited
	if p.Stdin != nil {
		_, _ = p.Stdin.Close(), p.Stdout.Close()
	}
}

// Exited is closed once the process and its group are gone.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// EndsWithin reports whether the process is gone, now or after waiting this long.
func (p *Process) EndsWithin(patience time.Duration) bool {
	select {
	case <-p.exited:
		return true
	default:
	}
	select {
	case <-p.exited:
		return true
	case <-time.After(patience):
		return false
	}
}

// State waits for the end of the process, and says how it ended.
func (p *Process) State() *os.ProcessState {
	<-p.exited
	return p.cmd.ProcessState
}

// Await calls ready until that returns nil. It fails if the process ends first, or patience runs out.
func (p *Process) Await(ctx context.Context, patience time.Duration, ready func(context.Context) error) error {
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	go func() {
		select {
		case <-p.exited:
			cancel()
		case <-waiting.Done():
		}
	}()
	for {
		err := ready(waiting)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case p.EndsWithin(100 * time.Millisecond):
			return fmt.Errorf("it ended with %s", p.State())
		case waiting.Err() != nil:
			return fmt.Errorf("it was not ready after %v: %s", patience, err.Error())
		}
	}
}
