package frontend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/base/worded"
	"github.com/tokenzero/tokenzero/model"
)

// protocolVersion rises only when an adapter written for the last one would break.
const protocolVersion = 1

// leastStartTime lets a program start under a time-out that is meant for its answers.
const leastStartTime = 10 * time.Second

// Adapter is a program, in any language, that answers each line of JSON on its
// stdin with one on its stdout. docs/your-code.md gives the protocol.
//
// A child that hangs or dies fails that one call, and the next call starts another.
type Adapter struct {
	model   *model.Model
	options AdapterOptions
	ops     []string // that the program offers

	ctx    context.Context // ends with Close, and takes every child with it
	cancel context.CancelFunc
	slots  chan *child // idle children; nil for one that is yet to start
	close  sync.Once
}

// AdapterOptions say how to run an adapter. Only Command is required.
type AdapterOptions struct {
	Command     string             // a line for sh
	StrictLevel family.StrictLevel // passed on to the program
	Timeout     time.Duration      // for each answer; 0 means 30 seconds
	Concurrency int                // copies of the program, each with one call at a time; 0 means 2
}

// NewAdapter starts the program and asks what it offers for m. The caller
// closes the adapter. Its children also end when ctx does.
func NewAdapter(ctx context.Context, m *model.Model, options AdapterOptions) (*Adapter, error) {
	options.Timeout = cmp.Or(max(options.Timeout, 0), defaultTimeout)
	a := &Adapter{model: m, options: options, slots: make(chan *child, cmp.Or(max(options.Concurrency, 0), 2))}
	a.ctx, a.cancel = context.WithCancel(ctx)
	first, ops, err := a.start(ctx)
	if err != nil {
		a.cancel()
		return nil, err
	}
	a.ops = ops
	a.slots <- first
	for len(a.slots) < cap(a.slots) {
		a.slots <- nil
	}
	return a, nil
}

// Close ends every child, and whatever they started. Closing twice is safe.
func (a *Adapter) Close() {
	a.close.Do(func() {
		// An idle child may leave by itself. One that is busy would keep us waiting.
		grace := time.AfterFunc(time.Second, a.cancel)
		defer grace.Stop()
		for range cap(a.slots) {
			if c := <-a.slots; c != nil {
				c.dismiss()
			}
		}
		a.cancel()
	})
}

func (a *Adapter) start(ctx context.Context) (*child, []string, error) {
	c, err := startChild(a.ctx, a.options.Command)
	if err != nil {
		return nil, nil, a.unavailable(err)
	}
	hello := operation("hello").
		With("protocol", chat.Int(protocolVersion)).
		With("model", chat.String(a.model.Name())).
		With("model_folder", chat.String(a.model.Folder())).
		With("tool_strict_level", chat.String(string(cmp.Or(a.options.StrictLevel, family.StrictParameter))))
	answer, err := c.ask(ctx, hello, max(a.options.Timeout, leastStartTime))
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("%w; it must flush stdout after each line", err)
	}
	var ops []string
	for _, op := range answer.Get("ops").Items() {
		ops = append(ops, op.Text())
	}
	if err = cmp.Or(err, failure(answer)); err == nil && !slices.ContainsFunc(ops, knownOp) {
		err = fmt.Errorf(`want "ops" with any of render, derender and stream, got %s`, quote(answer.String()))
	}
	if err != nil {
		c.Stop()
		return nil, nil, cmp.Or(ctx.Err(), a.unavailable(fmt.Errorf("hello: %w", err)))
	}
	return c, ops, nil
}

func knownOp(op string) bool { return op == "render" || op == "derender" || op == "stream" }

func operation(name string) chat.Value { return chat.Value{}.With("op", chat.String(name)) }

// ask puts a question to an idle child.
func (a *Adapter) ask(ctx context.Context, question chat.Value) (answer chat.Value, err error) {
	var c *child
	select {
	case c = <-a.slots:
		defer func() { a.slots <- c }()
	case <-ctx.Done():
		return answer, ctx.Err()
	case <-a.ctx.Done():
		return answer, a.unavailable(errors.New("it is closed"))
	}
	if c == nil {
		if c, _, err = a.start(ctx); err != nil {
			return answer, err
		}
	}
	if answer, err = c.ask(ctx, question, a.options.Timeout); err == nil {
		return answer, failure(answer)
	}
	c.Stop()
	c = nil
	switch {
	case ctx.Err() != nil:
		err = ctx.Err()
	case a.ctx.Err() != nil:
		err = a.unavailable(errors.New("it is closed"))
	case errors.Is(err, errNotProtocol):
		err = a.unavailable(err)
	}
	return answer, err
}

// failure returns the error that an answer stands for, if any.
func failure(answer chat.Value) error {
	words := func(key string) string { return quote(cmp.Or(answer.Get(key).Text(), answer.Get(key).String())) }
	switch {
	case answer.Get("error").Given():
		return errors.New(words("error"))
	case answer.Get("refused").Given():
		return fmt.Errorf("%w: %s", ErrRefused, words("refused"))
	case answer.Get("unsupported").Given():
		return worded.Unsupported("%s", words("unsupported"))
	}
	return nil
}

// unavailable hides the kind of err, so that a start that hangs is not taken for a finding. It
// leaves out the command, which may hold a secret.
func (a *Adapter) unavailable(err error) error {
	return fmt.Errorf("%w: the adapter: %s", ErrUnavailable, err.Error())
}

func quote(text string) string { return safetext.Line(safetext.Head(strings.TrimSpace(text), 300)) }
