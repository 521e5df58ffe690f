package frontend

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"time"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/base/proc"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
)

const maxLineBytes = 64 << 20

var errNotProtocol = errors.New("want one JSON object on each line of stdout, and logs on stderr")

// child is one running copy of an adapter.
type child struct {
	*proc.Process
	lines *bufio.Scanner
}

func startChild(ctx context.Context, command string) (*child, error) {
	process, err := proc.StartPiped(ctx, exec.Command("/bin/sh", "-c", command))
	if err != nil {
		return nil, err
	}
	c := &child{process, bufio.NewScanner(process.Stdout)}
	c.lines.Buffer(nil, maxLineBytes)
	return c, nil
}

// ask sends a line and reads one. After an error, the caller stops the child.
func (c *child) ask(ctx context.Context, question chat.Value, timeout time.Duration) (chat.Value, error) {
	go func() { // a child that does not read must not block us
		_, _ = io.WriteString(c.Stdin, safetext.JSON(question.String())+"\n") // one that has died shows in the read
	}()
	read := make(chan bool, 1)
	go func() { read <- c.lines.Scan() }()
	select {
	case ok := <-read:
		if !ok {
			return chat.Value{}, c.lastWords()
		}
	case <-time.After(timeout):
		return chat.Value{}, hang(timeout)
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
	c.dismiss()
	message := "the process ended with " + c.State().String()
	if words := c.Log.Tail(20); words != "" {
		message += ": " + safetext.Line(safetext.Tail(words, 250))
	}
	return errors.New(message)
}

// dismiss lets the child leave by itself, as it should when stdin ends, before it stops it.
func (c *child) dismiss() {
	c.Stdin.Close()
	c.EndsWithin(time.Second)
	c.Stop()
}
