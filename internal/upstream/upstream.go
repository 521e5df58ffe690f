// Package upstream sends JSON to an inference server and reads JSON or events
// back. Answers are bounded, and no error holds the API key.
package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/safetext"
	"github.com/tokenzero/tokenzero/internal/sse"
)

const maxAnswerBytes = 64 << 20

// Server is an inference server. Its URL may end in /v1, as clients write it.
type Server struct {
	URL    string
	APIKey string
}

// StatusError is an answer other than 200. It is [frontend.ErrRefused] if the status blames the request's body.
type StatusError struct {
	Route   string
	Status  int
	Message string
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("%s answered %d: %s", e.Route, e.Status, e.Message)
}

// Is implements [errors.Is].
func (e *StatusError) Is(target error) bool {
	return target == frontend.ErrRefused && (e.Status == http.StatusBadRequest || e.Status == http.StatusUnprocessableEntity)
}

// Check returns what is wrong with the server's URL.
func (s Server) Check() error {
	if u, err := url.Parse(s.URL); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("want a URL such as http://127.0.0.1:8000")
	}
	return nil
}

// Call posts body to a route, or gets the route if body is absent, and returns the answer.
func (s Server) Call(ctx context.Context, route string, body chat.Value) (chat.Value, error) {
	response, err := s.send(ctx, route, body)
	if err != nil {
		return chat.Value{}, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes+1))
	if len(data) > maxAnswerBytes {
		err = fmt.Errorf("the answer is larger than the limit of %d MB", maxAnswerBytes>>20)
	}
	if err != nil {
		return chat.Value{}, fmt.Errorf("%s: %w", route, err)
	}
	return s.parse(route, data)
}

// Stream posts body to a route and yields the data of each event before [sse.Done].
func (s Server) Stream(ctx context.Context, route string, body chat.Value) iter.Seq2[chat.Value, error] {
	return func(yield func(chat.Value, error) bool) {
		response, err := s.send(ctx, route, body)
		if err != nil {
			yield(chat.Value{}, err)
			return
		}
		defer response.Body.Close()
		for event, err := range sse.Read(response.Body) {
			if err != nil {
				yield(chat.Value{}, fmt.Errorf("%s: %w", route, err))
				return
			}
			if string(event.Data) == sse.Done {
				return
			}
			if v, err := s.parse(route, event.Data); !yield(v, err) || err != nil {
				return
			}
		}
	}
}

func (s Server) send(ctx context.Context, route string, body chat.Value) (*http.Response, error) {
	method, content := http.MethodGet, io.Reader(nil)
	if !body.IsZero() {
		method, content = http.MethodPost, strings.NewReader(body.String())
	}
	base := strings.TrimSuffix(strings.TrimRight(s.URL, "/"), "/v1")
	request, err := http.NewRequestWithContext(ctx, method, base+route, content)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if s.APIKey != "" {
		request.Header.Set("Authorization", "Bearer "+s.APIKey)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil || response.StatusCode == http.StatusOK {
		return response, err
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(io.LimitReader(response.Body, 1<<20)) // the status alone is enough to report
	v, _ := chat.Parse(data)
	return nil, &StatusError{route, response.StatusCode, s.quote(cmp.Or(ErrorMessage(v), string(data), http.StatusText(response.StatusCode)))}
}

func (s Server) parse(route string, data []byte) (chat.Value, error) {
	v, err := chat.Parse(data)
	if err != nil {
		return v, fmt.Errorf("%s did not answer with JSON: %s", route, s.quote(string(data)))
	}
	if message := ErrorMessage(v); message != "" {
		return v, fmt.Errorf("%s failed: %s", route, s.quote(message))
	}
	return v, nil
}

// quote makes a server's words fit for a one-line message. Some servers echo a key that they refuse.
func (s Server) quote(text string) string {
	if s.APIKey != "" {
		text = strings.ReplaceAll(text, s.APIKey, "[API key]")
	}
	return safetext.Line(safetext.Head(strings.TrimSpace(text), 500))
}

// ErrorMessage returns the message of an error body in the shape of OpenAI or of SGLang, or "".
func ErrorMessage(v chat.Value) string {
	if failure := v.Get("error"); failure.Given() {
		return cmp.Or(failure.Get("message").Text(), failure.Text(), failure.String())
	}
	if v.Get("object").Text() == "error" {
		return cmp.Or(v.Get("message").Text(), v.String())
	}
	return ""
}
