package serve

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/wire/sse"
)

type object = map[string]any

// clientPatience is how long a client may take to send a request, or to accept one write.
const clientPatience = time.Minute

// exchange is one request, and the way back to its client, who gets one whole answer or events.
type exchange struct {
	writer  http.ResponseWriter
	request *http.Request
	ctx     context.Context    // ends when the client leaves
	cancel  context.CancelFunc // for a client that stops taking events

	streaming bool
	// onFailure, if set, ends a stream in the route's own way.
	onFailure func(*apiError)
}

// handler answers through the exchange, or returns an error for the client.
type handler func(*exchange) error

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := &exchange{writer: w, request: r}
	x.ctx, x.cancel = context.WithCancel(r.Context())
	defer x.cancel()
	if err := h(x); err != nil {
		x.fail(err)
	}
}

func (x *exchange) readBody(limit int) (chat.Value, error) {
	control := http.NewResponseController(x.writer)
	_ = control.SetReadDeadline(time.Now().Add(clientPatience)) // not every writer has deadlines
	data, err := io.ReadAll(http.MaxBytesReader(x.writer, x.request.Body, int64(limit)))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		message := fmt.Sprintf("the body is larger than the limit of %d bytes", limit)
		return chat.Value{}, &apiError{http.StatusRequestEntityTooLarge, "request_too_large", message}
	} else if err != nil {
		return chat.Value{}, invalid("cannot read the body: %v", err)
	}
	_ = control.SetReadDeadline(time.Time{})
	body, err := chat.Parse(data)
	if err != nil {
		return body, invalid("the body is not JSON; %v", err)
	} else if body.Kind() != chat.KindObject {
		return body, invalid("the body must be a JSON object, got %s", body.Kind())
	}
	return body, nil
}

// fail tells the client of an error: by the status or, once events have gone out, by a last event.
func (x *exchange) fail(err error) {
	switch failure := classify(err); {
	case !x.streaming:
		value := failure.value()
		if strings.HasSuffix(x.request.URL.Path, "render") { // in vLLM's protocol the code is the status
			value["code"] = failure.Status
		}
		x.write(failure.Status, object{"error": value})
	case x.onFailure != nil:
		x.onFailure(failure)
	default: // no [DONE] follows, so that no client takes this for a clean finish
		x.send("", object{"error": failure.value()})
	}
}

// answer sends a whole answer. Its error is always nil: a client that has left cannot be told.
func (x *exchange) answer(v any) error {
	x.write(http.StatusOK, v)
	return nil
}

func (x *exchange) write(status int, v any) {
	_ = http.NewResponseController(x.writer).SetWriteDeadline(time.Now().Add(clientPatience))
	x.writer.Header().Set("Content-Type", "application/json")
	x.writer.WriteHeader(status)
	_, _ = x.writer.Write(append(encode(v), '\n'))
}

func (x *exchange) send(name string, v any) { x.event(sse.Event{Name: name, Data: encode(v)}) }

// event sends one event. The first commits the status 200.
func (x *exchange) event(event sse.Event) {
	x.streaming = true
	x.writer.Header().Set("Content-Type", "text/event-stream")
	x.writer.Header().Set("Cache-Control", "no-cache")
	control := http.NewResponseController(x.writer)
	_ = control.SetWriteDeadline(time.Now().Add(clientPatience))
	if sse.Write(x.writer, event) != nil {
		x.cancel()
	}
	_ = control.Flush() // the next write reports a failure
}

func encode(v any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false) // markers should be readable
	if err := encoder.Encode(v); err != nil {
		panic(err) // only our own values get here
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}
