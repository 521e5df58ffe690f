package frontend

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
)

const maxLineBytes = 64 << 20

var errNotProtocol = errors.New("want one JSON object on each line of stdout, and logs on stderr")

// child is one running copy of an adapter, in a process group of its own.
type child struct {
	stdin  io.WriteCloser
	stdout *os.File
	lines  *bufio.Scanner
	cancel context.CancelFunc

	exited chan struct{}
	state  *os.ProcessState // these two may be read once it has exited
	stderr tail
}

func startChild(ctx context.Context, command string) (*child, error) {
	stdout, childStdout, err := os.Pipe() // not StdoutPipe, which Wait would close under the last answer
	if err != nil {
		return nil, err
	}
	defer childStdout.Close()
	c := &child{stdout: stdout, lines: bufio.NewScanner(stdout), exited: make(chan struct{})}
	c.lines.Buffer(nil, maxLineBytes)
	ctx, c.cancel = context.WithCancel(ctx)

	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", command)
	killGroup := func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Stdout, cmd.Stderr, cmd.Cancel, cmd.WaitDelay = childStdout, &c.stderr, killGroup, 200*time.Millisecond
	if c.stdin, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		c.cancel()
		return nil, errors.Join(err, stdout.Close())
	}
	go func() {
		_ = cmd.Wait()  // the state tells
		_ = killGroup() // whatever it left running, if anything
		c.state = cmd.ProcessState
		close(c.exited)
	}()
	return c, nil
}

// ask sends a line and reads one. After an error, the caller kills the child.
func (c *child) ask(ctx context.Context, question chat.Value, timeout time.Duration) (chat.Value, error) {
	go func() { // a child that does not read must not block us
		_, _ = io.WriteString(c.stdin, safetext.JSON(question.String())+"\n") // one that has died shows in the read
	}()
	read := make(chan bool, 1)
	go func() { read <- c.lines.Scan() }()
	select {
	case ok := <-read:
		if !ok {
			return chat.Value{}, c.lastWords()
		}
	case <-time.After(timeout):
		return chat.Value{}, hang{timeout}
	case <-ctx.Done():
		return chat.Value{}, ctx.Err()
	}
	answer, err := chat.Parse(c.lines.Bytes())
	if err != nil || answer.Kind() != chat.KindObject {
		return chat.Value{}, fmt.Errorf("%w, got: %s", errNotProtocol, quote(c.lines.Text()))
	}
	return answer, nil
}

// lastWords says why stdout ended.
func (c *child) lastWords() error {
	if errors.Is(c.lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("%w, got a line above the limit of %d MB", errNotProtocol, maxLineBytes>>20)
	}
	c.stop()
	message := "the process ended with " + c.state.String()
	if words := strings.TrimSpace(string(c.stderr)); words != "" {
		message += ": " + safetext.Line(safetext.Tail(words, 250))
	}
	return errors.New(message)
}

// stop lets the child leave by itself, as it should when stdin ends, before it kills it.
func (c *child) stop() {
	c.stdin.Close()
	select {
	case <-c.exited:
	case <-time.After(time.Second):
	}
	c.kill()
}

func (c *child) kill() {
	c.cancel()
	<-c.exited
	c.stdout.Close()
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const limit = 4096
	if *t = append(*t, p...); len(*t) > limit {
		*t = bytes.Clone((*t)[len(*t)-limit:])
	}
	return len(p), nil
}
