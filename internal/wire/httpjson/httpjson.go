// Package httpjson sends JSON to an inference server and reads JSON or events
// back. Answers are bounded, and no error holds the API key.
package httpjson

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"
	"unicode"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/wire/sse"
)

// APIKeyVariable names the environment variable that holds a server's API key.
const APIKeyVariable = "TOKENZERO_API_KEY"

const maxAnswerBytes = 64 << 20

var (
	// ErrNonsense marks a 200 whose body no inference server would send.
	ErrNonsense = errors.New("answered nonsense")
	// ErrConnection marks a request that got no answer, or only part of one.
	ErrConnection = errors.New("the connection failed")
)

var client = newClient()

func newClient() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 64 // the default of 2 would use up the ports over a long run
	// A redirect would turn a POST into a GET, or take the key elsewhere.
	return &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// Server is an inference server. Its URL may end in /v1, as clients write it.
type Server struct {
	URL    string
	APIKey string
}

// StatusError is an answer other than 200, or a 200 whose body reports a rate limit, which counts as 429.
type StatusError struct {
	Route   string
	Status  int
	Message string

	retryAfter time.Duration
}

func (e *StatusError) Error() string {
	text := fmt.Sprintf("%s answered %d: %s", e.Route, e.Status, e.Message)
	switch {
	case Disabled(e):
		text += "; vLLM serves this route only with --enable-scale-out"
	case e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden:
		text += "; put the server's API key in " + APIKeyVariable
	case e.retryAfter > 0:
		text += fmt.Sprintf("; it asks to be tried again in %v", e.retryAfter)
	}
	return text
}

// RetryAfter returns how long the server asked us to wait, or 0.
func (e *StatusError) RetryAfter() time.Duration { return e.retryAfter }

// Disabled reports whether err is vLLM's 403 for a route that is switched off. For a wrong API key it answers 401.
func Disabled(err error) bool {
	e, ok := errors.AsType[*StatusError](err)
	return ok && e.Status == http.StatusForbidden &&
		(strings.HasSuffix(e.Route, "render") || strings.HasPrefix(e.Route, "/inference/"))
}

// Refused reports whether err is a status that blames the request's body.
func Refused(err error) bool {
	e, ok := errors.AsType[*StatusError](err)
	return ok &&
		(e.Status == http.StatusBadRequest || e.Status == http.StatusUnprocessableEntity ||
			e.Status == http.StatusRequestEntityTooLarge)
}

// Check returns what is wrong with the server's URL or key, without quoting either.
func (s Server) Check() error {
	u, err := url.Parse(s.URL)
	switch {
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
		return errors.New("want a URL such as http://127.0.0.1:8000")
	case u.User != nil || strings.ContainsAny(s.URL, "?#"): // reports print the URL
		return errors.New("want a URL without a password or a query; put an API key in " + APIKeyVariable)
	case strings.ContainsFunc(s.APIKey, unicode.IsControl):
		return errors.New(APIKeyVariable + " holds a line break or another control character")
	}
	return nil
}

func (s Server) address(route string) string {
	return strings.TrimSuffix(strings.TrimRight(s.URL, "/"), "/v1") + route
}

// Call posts body to a route, or gets the route if body is absent, and returns the answer.
func (s Server) Call(ctx context.Context, route string, body chat.Value) (chat.Value, error) {
	response, err := s.send(ctx, route, body)
	if err != nil {
		return chat.Value{}, err
	}
	defer response.Body.Close()
	return s.readWhole(route, response.Header, response.Body)
}

func (s Server) readWhole(route string, header http.Header, body io.Reader) (chat.Value, error) {
	data, err := io.ReadAll(io.LimitReader(body, maxAnswerBytes+1))
	if len(data) > maxAnswerBytes {
		return chat.Value{}, fmt.Errorf("%s %w: more than the limit of %d MB", route, ErrNonsense, maxAnswerBytes>>20)
	}
	if err != nil {
		return chat.Value{}, fmt.Errorf("%s: %w: %w", route, ErrConnection, err)
	}
	return s.parse(route, header, data)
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
		events := bufio.NewReader(response.Body)
		first, err := events.Peek(1)
		if err != nil && !errors.Is(err, io.EOF) {
			yield(chat.Value{}, fmt.Errorf("%s: %w: %w", route, ErrConnection, err))
			return
		}
		if string(first) == "{" { // an error may come in place of the stream
			_, err := s.readWhole(route, response.Header, events)
			if err != nil && !errors.Is(err, ErrNonsense) {
				yield(chat.Value{}, err)
			}
			return
		}
		for event, err := range sse.Read(events) {
			if err != nil {
				yield(chat.Value{}, fmt.Errorf("%s: %w: %w", route, ErrConnection, err))
				return
			}
			if string(event.Data) == sse.Done {
				return
			}
			if v, err := s.parse(route, response.Header, event.Data); !yield(v, err) || err != nil {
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
	s.URL = cmp.Or(TraceOf(ctx).URL, s.URL)
	request, err := http.NewRequestWithContext(ctx, method, s.address(route), content)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if id := TraceOf(ctx).RequestID; id != "" {
		request.Header.Set("X-Request-Id", id)
	}
	if s.APIKey != "" {
		request.Header.Set("Authorization", "Bearer "+s.APIKey)
	}
	response, err := client.Do(request)
	if err != nil {
		// Without the URL, which callers know.
		return nil, fmt.Errorf("%s: %w: %w", route, ErrConnection, cmp.Or(errors.Unwrap(err), err))
	}
	if response.StatusCode == http.StatusOK {
		return response, nil
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(io.LimitReader(response.Body, 1<<20)) // the status alone is enough to report
	v, _ := chat.Parse(data)
	// A proxy's page says no more than its status.
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") {
		data = nil
	}
	message := cmp.Or(ErrorMessage(v), response.Header.Get("Location"), string(data),
		http.StatusText(response.StatusCode))
	return nil, &StatusError{route, response.StatusCode, s.Quote(message), RetryAfter(response.Header)}
}

// rateLimit matches the code, type or message with which gateways report a rate limit.
var rateLimit = regexp.MustCompile(`(?i)^"?429"?$|rate.?limit|too.?many.?requests`)

func isRateLimit(answer chat.Value) bool {
	for _, v := range []chat.Value{answer, answer.Get("error")} {
		for _, key := range []string{"code", "status", "type"} {
			if rateLimit.MatchString(v.Get(key).String()) {
				return true
			}
		}
	}
	return rateLimit.MatchString(ErrorMessage(answer))
}

func (s Server) parse(route string, header http.Header, data []byte) (chat.Value, error) {
	v, err := chat.Parse(data)
	if err != nil {
		return v, fmt.Errorf("%s %w, not JSON: %s", route, ErrNonsense, s.Quote(string(data)))
	}
	switch message := ErrorMessage(v); {
	case message == "":
		return v, nil
	case isRateLimit(v):
		return v, &StatusError{route, http.StatusTooManyRequests, s.Quote(message), RetryAfter(header)}
	default:
		return v, fmt.Errorf("%s failed: %s", route, s.Quote(message))
	}
}

// Quote makes a server's words fit for a one-line message. Some servers echo a key that they refuse.
func (s Server) Quote(text string) string {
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
