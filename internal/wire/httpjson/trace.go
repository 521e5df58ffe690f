package httpjson

import (
	"context"

	"github.com/tokenzero/tokenzero/chat"
)

// Trace lets a caller follow one request through the layers that send it, as net/http/httptrace does.
type Trace struct {
	RequestID string           // is sent as X-Request-Id
	Event     func(chat.Value) // is called with each event of a stream as it arrives
	URL       string           // takes the place of the server's, for a request that goes to a copy of it
}

type traceKey struct{}

// WithTrace returns a context whose requests use trace.
func WithTrace(ctx context.Context, trace Trace) context.Context {
	return context.WithValue(ctx, traceKey{}, trace)
}

// TraceOf returns the trace of a context, or the zero one.
func TraceOf(ctx context.Context) Trace {
	trace, _ := ctx.Value(traceKey{}).(Trace)
	return trace
}
