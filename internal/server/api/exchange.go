package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/wire/sse"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/transcript"
)

type object = map[string]any

// Exchange is one request's way back to its client, who gets one whole answer or events.
type Exchange struct {
	Context context.Context // ends when the client leaves
	Path    string
	Session string // as a header names it; session_id in the body wins
	Whole   func(status int, body []byte)
	Event   func(sse.Event) // the first one commits the status 200

	streaming bool
	// onFailure, if set, ends a stream in the route's own way.
	onFailure func(*Error)
}

// Fail tells the client of an error: by the status or, once events have gone out, by a last event.
func (x *Exchange) Fail(err error) {
	switch failure := classify(err); {
	case !x.streaming:
		value := failure.value()
		if strings.HasSuffix(x.Path, "render") { // in vLLM's protocol the code is the status
			value["code"] = failure.Status
		}
		x.Whole(failure.Status, encode(object{"error": value}))
	case x.onFailure != nil:
		x.onFailure(failure)
	default: // no [DONE] follows, so that no client takes this for a clean finish
		x.send("", object{"error": failure.value()})
	}
}

// answer sends a whole answer. Its error is always nil: a client that has left cannot be told.
func (x *Exchange) answer(v any) error {
	x.Whole(http.StatusOK, encode(v))
	return nil
}

func (x *Exchange) send(name string, v any) {
	x.streaming = true
	x.Event(sse.Event{Name: name, Data: encode(v)})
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

// Error is an error in OpenAI's shape.
type Error struct {
	Status  int
	Code    string
	Message string
}

func (e *Error) Error() string { return e.Message }

// paramPattern finds the member that a message begins with.
var paramPattern = regexp.MustCompile(`^([a-z_]+(?:\.[a-z_]+|\[\d+\])*): `)

func (e *Error) value() object {
	v := object{"message": e.Message, "type": "server_error", "param": nil, "code": e.Code}
	if e.Status < http.StatusInternalServerError {
		v["type"] = "invalid_request_error"
		if param := paramPattern.FindStringSubmatch(e.Message); param != nil {
			v["param"] = param[1]
		}
	}
	return v
}

// Invalid returns the error for a request that is at fault.
func Invalid(format string, args ...any) error {
	return &Error{http.StatusBadRequest, "invalid_value", fmt.Sprintf(format, args...)}
}

func classify(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	refusals := []error{frontend.ErrRefused, model.ErrRefused, transcript.ErrSessionID, transcript.ErrReturnReasoning}
	for _, blamesRequest := range refusals {
		if errors.Is(err, blamesRequest) {
			return &Error{http.StatusBadRequest, "invalid_value", err.Error()}
		}
	}
	if errors.Is(err, context.Canceled) { // if the client is there to read this, it did not cancel
		return &Error{http.StatusServiceUnavailable, "shutting_down", "the server is shutting down"}
	}
	return &Error{http.StatusInternalServerError, "internal_error", err.Error()}
}
