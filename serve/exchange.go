package serve

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/sse"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/transcript"
)

// clientPatience is how long a client may take to send a request, or to accept one write.
const clientPatience = time.Minute

type object = map[string]any

// exchange is one request and its answer, whole or as events.
type exchange struct {
	writer  http.ResponseWriter
	request *http.Request
	// ctx ends when the client leaves, or stops taking events.
	ctx    context.Context
	cancel context.CancelFunc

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
	err := h(x)
	if err == nil {
		return
	}
	switch failure := classify(err); {
	case !x.streaming:
		value := failure.value()
		if strings.HasSuffix(r.URL.Path, "render") { // in vLLM's protocol the code is the status
			value["code"] = failure.status
		}
		x.write(failure.status, object{"error": value})
	case x.onFailure != nil:
		x.onFailure(failure)
	default: // no [DONE] follows, so that no client takes this for a clean finish
		x.send("", object{"error": failure.value()})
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

// send writes an event. The first one commits the status 200.
func (x *exchange) send(name string, v any) { x.sendEvent(sse.Event{Name: name, Data: encode(v)}) }

func (x *exchange) sendEvent(event sse.Event) {
	if !x.streaming {
		x.streaming = true
		x.writer.Header().Set("Content-Type", "text/event-stream")
		x.writer.Header().Set("Cache-Control", "no-cache")
	}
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

// apiError is an error in OpenAI's shape.
type apiError struct {
	status  int
	code    string
	message string
}

func (e *apiError) Error() string { return e.message }

// paramPattern finds the member that a message begins with.
var paramPattern = regexp.MustCompile(`^([a-z_]+(?:\.[a-z_]+|\[\d+\])*): `)

func (e *apiError) value() object {
	v := object{"message": e.message, "type": "server_error", "param": nil, "code": e.code}
	if e.status < http.StatusInternalServerError {
		v["type"] = "invalid_request_error"
		if param := paramPattern.FindStringSubmatch(e.message); param != nil {
			v["param"] = param[1]
		}
	}
	return v
}

func invalid(format string, args ...any) error {
	return &apiError{http.StatusBadRequest, "invalid_value", fmt.Sprintf(format, args...)}
}

func classify(err error) *apiError {
	if known, ok := errors.AsType[*apiError](err); ok {
		return known
	}
	for _, blamesRequest := range []error{frontend.ErrRefused, model.ErrRefused, transcript.ErrSessionID, transcript.ErrReturnReasoning} {
		if errors.Is(err, blamesRequest) {
			return &apiError{http.StatusBadRequest, "invalid_value", err.Error()}
		}
	}
	if errors.Is(err, context.Canceled) { // if the client is there to read this, it did not cancel
		return &apiError{http.StatusServiceUnavailable, "shutting_down", "the server is shutting down"}
	}
	return &apiError{http.StatusInternalServerError, "internal_error", err.Error()}
}
