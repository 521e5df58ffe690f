package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/server/api"
	"github.com/tokenzero/tokenzero/internal/wire/sse"
)

// clientPatience is how long a client may take to send a request, or to accept one write.
const clientPatience = time.Minute

// exchange carries one request and its answer over HTTP.
type exchange struct {
	api.Exchange
	writer  http.ResponseWriter
	request *http.Request
	cancel  context.CancelFunc // for a client that stops taking events
}

// handler answers through the exchange, or returns an error for the client.
type handler func(*exchange) error

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	x := &exchange{writer: w, request: r, cancel: cancel}
	x.Exchange = api.Exchange{
		Context: ctx,
		Path:    r.URL.Path,
		Whole:   x.writeWhole,
		Event:   x.writeEvent,
		Session: cmp.Or(
			r.Header.Get("X-ExecuTorch-Session-ID"),
			r.Header.Get("session_id"),
			r.Header.Get("x-session-affinity"),
		),
	}
	if err := h(x); err != nil {
		x.Fail(err)
	}
}

func (x *exchange) readBody(limit int) (chat.Value, error) {
	control := http.NewResponseController(x.writer)
	_ = control.SetReadDeadline(time.Now().Add(clientPatience)) // not every writer has deadlines
	data, err := io.ReadAll(http.MaxBytesReader(x.writer, x.request.Body, int64(limit)))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		message := fmt.Sprintf("the body is larger than the limit of %d bytes", limit)
		return chat.Value{}, &api.Error{
			Status: http.StatusRequestEntityTooLarge, Code: "request_too_large", Message: message,
		}
	} else if err != nil {
		return chat.Value{}, api.Invalid("cannot read the body: %v", err)
	}
	_ = control.SetReadDeadline(time.Time{})
	body, err := chat.Parse(data)
	if err != nil {
		return body, api.Invalid("the body is not JSON; %v", err)
	} else if body.Kind() != chat.KindObject {
		return body, api.Invalid("the body must be a JSON object, got %s", body.Kind())
	}
	return body, nil
}

func (x *exchange) writeWhole(status int, body []byte) {
	_ = http.NewResponseController(x.writer).SetWriteDeadline(time.Now().Add(clientPatience))
	x.writer.Header().Set("Content-Type", "application/json")
	x.writer.WriteHeader(status)
	_, _ = x.writer.Write(append(body, '\n'))
}

func (x *exchange) writeEvent(event sse.Event) {
	x.writer.Header().Set("Content-Type", "text/event-stream")
	x.writer.Header().Set("Cache-Control", "no-cache")
	control := http.NewResponseController(x.writer)
	_ = control.SetWriteDeadline(time.Now().Add(clientPatience))
	if sse.Write(x.writer, event) != nil {
		x.cancel()
	}
	_ = control.Flush() // the next write reports a failure
}
