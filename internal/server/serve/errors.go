package serve

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"

	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/transcript"
)

// apiError is an error in OpenAI's shape.
type apiError struct {
	Status  int
	Code    string
	Message string
}

func (e *apiError) Error() string { return e.Message }

// paramPattern finds the member that a message begins with.
var paramPattern = regexp.MustCompile(`^([a-z_]+(?:\.[a-z_]+|\[\d+\])*): `)

func (e *apiError) value() object {
	v := object{"message": e.Message, "type": "server_error", "param": nil, "code": e.Code}
	if e.Status < http.StatusInternalServerError {
		v["type"] = "invalid_request_error"
		if param := paramPattern.FindStringSubmatch(e.Message); param != nil {
			v["param"] = param[1]
		}
	}
	return v
}

// invalid returns the error for a request that is at fault.
func invalid(format string, args ...any) error {
	return &apiError{http.StatusBadRequest, "invalid_value", fmt.Sprintf(format, args...)}
}

func classify(err error) *apiError {
	if known, ok := errors.AsType[*apiError](err); ok {
		return known
	}
	refusals := []error{frontend.ErrRefused, model.ErrRefused, transcript.ErrSessionID, transcript.ErrReturnReasoning}
	for _, blamesRequest := range refusals {
		if errors.Is(err, blamesRequest) {
			return &apiError{http.StatusBadRequest, "invalid_value", err.Error()}
		}
	}
	if errors.Is(err, context.Canceled) { // if the client is there to read this, it did not cancel
		return &apiError{http.StatusServiceUnavailable, "shutting_down", "the server is shutting down"}
	}
	return &apiError{http.StatusInternalServerError, "internal_error", err.Error()}
}
