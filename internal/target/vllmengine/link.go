package vllmengine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/go-zeromq/zmq4"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/tokenzero/tokenzero/frontend"
)

// retryPause is the time between two tries to reach a front end that is starting.
const retryPause = 100 * time.Millisecond

// link is the engine's end of the sockets to a front end.
type link struct {
	address string
	// ctx ends, with the cause, when the front end leaves or cannot be understood.
	ctx  context.Context
	fail context.CancelCauseFunc

	outputs  []zmq4.Socket // one for each API server
	expected sync.Map      // the key in a request's ID → its generator
	running  sync.Map      // a request's ID → the context.CancelFunc that aborts it
}

// A generator answers one request through send, until ctx ends with an abort.
type generator func(ctx context.Context, r request, send sender)

// A sender delivers an output for each chunk. The finish reason goes with the last, and is "" while more are to come.
type sender func(chunks [][]int, finishReason string)

// connect joins a front end as its only engine.
func connect(ctx context.Context, address string, patience time.Duration) (*link, error) {
	if _, port, err := net.SplitHostPort(address); err != nil || port == "" || strings.Contains(address, "/") {
		return nil, fmt.Errorf("--vllm-engine wants HOST:PORT, such as 127.0.0.1:8401, got %q", address)
	}
	if !keepTrying(ctx, patience, func(ctx context.Context) bool { return Listens(ctx, address) == nil }) {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("%w: no front end waited for an engine at %s within %v; start one of "+
			"vLLM %s with --data-parallel-size-local 0 and that --data-parallel-rpc-port, anew for each run",
			frontend.ErrUnavailable, address, patience, Version))
	}
	l := &link{address: address}
	l.ctx, l.fail = context.WithCancelCause(ctx)
	done := make(chan error, 1)
	go func() { done <- l.handshake() }() // the library waits for a silent peer without limit
	var err error
	select {
	case err = <-done:
	case <-time.After(patience):
		err = fmt.Errorf("no answer within %v", patience)
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		l.close()
		const advice = "a front end takes one engine in its life, so start it anew"
		return nil, l.misunderstood(fmt.Errorf("the handshake failed: %w; %s", err, advice))
	}
	return l, nil
}

// keepTrying calls try until it succeeds, and reports whether that was before patience ran out or ctx ended.
func keepTrying(ctx context.Context, patience time.Duration, try func(context.Context) bool) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for !try(ctx) {
		select {
		case <-time.After(retryPause):
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// Listens returns nil if something takes connections at an address.
func Listens(ctx context.Context, address string) error {
	connection, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	return connection.Close()
}

func (l *link) handshake() error {
	control, err := l.dial(zmq4.NewDealer, "tcp://"+l.address)
	if err != nil {
		return err
	}
	if err := send(control, greeting("HELLO")); err != nil {
		return err
	}
	answer, err := control.Recv()
	if err != nil {
		return err
	}
	var invited invitation
	err = msgpack.Unmarshal(answer.Bytes(), &invited)
	inputs, outputs := invited.Addresses.Inputs, invited.Addresses.Outputs
	if err != nil || len(inputs) == 0 || len(inputs) != len(outputs) {
		return errors.New("the answer to HELLO names no input and output addresses")
	}
	for _, address := range outputs {
		output, err := l.dial(zmq4.NewPush, address)
		if err != nil {
			return err
		}
		l.outputs = append(l.outputs, output)
	}
	for _, address := range inputs {
		input, err := l.dial(zmq4.NewDealer, address)
		if err != nil {
			return err
		}
		if err := send(input, readiness); err != nil {
			return err
		}
		go l.listen(input)
	}
	return send(control, greeting("READY"))
}

// dial opens a socket that lasts as long as the link. Its identity is the engine's index, 0, in two bytes.
func (l *link) dial(open func(context.Context, ...zmq4.Option) zmq4.Socket, address string) (zmq4.Socket, error) {
	socket := open(l.ctx, zmq4.WithID(zmq4.SocketIdentity{0, 0}), zmq4.WithLogger(log.New(io.Discard, "", 0)))
	context.AfterFunc(l.ctx, func() { _ = socket.Close() }) // nothing is left to send by then
	return socket, socket.Dial(address)
}

func send(socket zmq4.Socket, message any) error {
	data, err := msgpack.Marshal(message)
	if err != nil {
		return err
	}
	return socket.Send(zmq4.NewMsg(data))
}

func (l *link) listen(input zmq4.Socket) {
	for l.ctx.Err() == nil {
		if message, err := input.Recv(); err != nil {
			l.fail(l.misunderstood(errors.New("it closed the connection to its engine, and its log should say why")))
		} else if err := l.receive(message.Frames); err != nil {
			l.fail(l.misunderstood(err))
		}
	}
}

func (l *link) receive(frames [][]byte) error {
	if len(frames) < 2 {
		return errors.New("a message is not a type and a body")
	}
	switch kind, frames := string(frames[0]), frames[1:]; kind {
	case addRequest:
		r, err := decodeRequest(frames)
		if err == nil {
			l.start(r)
		}
		return err
	case abortRequests:
		var ids []string
		err := msgpack.Unmarshal(frames[0], &ids)
		for _, id := range ids {
			if abort, ok := l.running.Load(id); ok {
				abort.(context.CancelFunc)()
			}
		}
		return err
	case callUtility:
		client, answer, err := answerUtility(frames[0])
		if err == nil {
			l.reply(client, answer)
		}
		return err
	default:
		return fmt.Errorf("a message has the unknown type %q", kind)
	}
}

// start runs a request's generator. Another client's request has none, and is aborted so that it does not wait.
func (l *link) start(r request) {
	generate, ours := l.expected.Load(keyPattern.FindString(r.id))
	if !ours {
		l.reply(r.client, r.outputs([][]int{nil}, "abort"))
		return
	}
	ctx, abort := context.WithCancel(l.ctx)
	l.running.Store(r.id, abort)
	go func() {
		defer l.running.Delete(r.id)
		defer abort()
		generate.(generator)(ctx, r, func(chunks [][]int, finishReason string) {
			if ctx.Err() == nil {
				l.reply(r.client, r.outputs(chunks, finishReason))
			}
		})
	}()
}

func (l *link) reply(client int, message []any) {
	if client < 0 || client >= len(l.outputs) {
		l.fail(l.misunderstood(fmt.Errorf("a message comes from API server %d of %d", client, len(l.outputs))))
	} else if err := send(l.outputs[client], message); err != nil {
		l.fail(l.misunderstood(fmt.Errorf("it takes no more output: %w", err)))
	}
}

// misunderstood returns the error that ends a run. The protocol has no version number, so a change shows only in this
// way.
func (l *link) misunderstood(err error) error {
	return fmt.Errorf("%w: the front end at %s: %s (tokenzero speaks the engine protocol of vLLM %s)",
		frontend.ErrUnavailable, l.address, err.Error(), Version)
}

func (l *link) close() { l.fail(fmt.Errorf("%w: the engine is closed", frontend.ErrUnavailable)) }
