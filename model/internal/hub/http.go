package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/wire/httpjson"
)

// MaxFileSize is several times the largest tokenizer.json on the hub.
const MaxFileSize = 256 << 20

var errBrokeOff = errors.New("the download broke off")

// unreachableError is a request that could not be sent, as on a machine without a network.
type unreachableError struct{ error }

type statusError struct {
	status  int
	message string
	wait    time.Duration
}

// hidesModel reports whether the model is absent, or looks so without the right token.
func (e *statusError) hidesModel() bool {
	return e.status == http.StatusNotFound || e.status == http.StatusUnauthorized || e.status == http.StatusForbidden
}

func (e *statusError) Error() string {
	text := fmt.Sprintf("the hub answered %d %s", e.status, e.message)
	switch {
	case e.status == http.StatusUnauthorized || e.status == http.StatusForbidden:
		text += "; a gated or private model needs HF_TOKEN"
	case e.wait > 0:
		text += fmt.Sprintf("; try again in %v", e.wait)
	}
	return text
}

var client = &http.Client{CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
	switch elsewhere := next.URL.Host != earlier[0].URL.Host; {
	case len(earlier) > 10:
		return errors.New("too many redirects")
	// A large file lies on a CDN, but the hub's own answer describes it.
	case elsewhere && next.Method == http.MethodHead:
		return http.ErrUseLastResponse
	case elsewhere:
		next.Header.Del("Authorization")
	}
	return nil
}}

type answer struct {
	header http.Header
	body   []byte
	length int64 // of the file, or -1
	// framed means that the protocol shows where the body ends. Otherwise a lost connection looks like the end.
	framed bool
}

// send gives up when the hub is silent for too long, not when a download is slow.
func (s settings) send(ctx context.Context, method, route string) (*answer, error) {
	patience := s.downloadTimeout
	if method == http.MethodHead || strings.HasPrefix(route, "/api/models/") {
		patience = s.answerTimeout
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(patience, func() { cancel(fmt.Errorf("the hub was silent for %v", patience)) })
	defer watchdog.Stop()

	request, err := http.NewRequestWithContext(ctx, method, s.endpoint+route, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept-Encoding", "identity") // so that lengths are the file's
	if s.token != "" {
		request.Header.Set("Authorization", "Bearer "+s.token)
	}
	response, err := client.Do(request)
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if err != nil {
		return nil, &unreachableError{cmp.Or(errors.Unwrap(err), err)} // without the URL, which may be signed
	}
	defer response.Body.Close()
	if status := response.StatusCode; status != http.StatusOK && (method != http.MethodHead || status/100 != 3) {
		message := cmp.Or(response.Header.Get("X-Error-Message"), http.StatusText(status))
		return nil, &statusError{status, safetext.Head(message, 300), httpjson.RetryAfter(response.Header)}
	}
	data, err := io.ReadAll(io.TeeReader(io.LimitReader(response.Body, MaxFileSize+1), progress{watchdog, patience}))
	if err != nil {
		return nil, fmt.Errorf("%w after %d bytes: %w", errBrokeOff, len(data), err)
	} else if len(data) > MaxFileSize {
		return nil, fmt.Errorf("larger than the limit of %d MiB", MaxFileSize>>20)
	}
	framed := response.ContentLength >= 0 || response.ProtoMajor >= 2 || response.TransferEncoding != nil
	a := &answer{response.Header, data, -1, framed}
	if size, err := strconv.ParseInt(a.header.Get("X-Linked-Size"), 10, 64); err == nil {
		a.length = size
	} else if response.StatusCode == http.StatusOK {
		a.length = response.ContentLength
	}
	return a, nil
}

// progress winds a watchdog up again whenever bytes arrive.
type progress struct {
	watchdog *time.Timer
	patience time.Duration
}

func (p progress) Write(data []byte) (int, error) {
	p.watchdog.Reset(p.patience)
	return len(data), nil
}

func (a *answer) etag() string {
	return strings.Trim(strings.TrimPrefix(cmp.Or(a.header.Get("X-Linked-Etag"), a.header.Get("Etag")), "W/"), `"`)
}

// RetryAfter returns how long the hub asked us to wait, or 0.
func (e *statusError) RetryAfter() time.Duration { return e.wait }

// retry tries again after a rate limit, a server's error or a broken download.
var retry = httpjson.Retry{Pause: time.Second, Tries: 4, Passing: func(err error) bool {
	if e, ok := errors.AsType[*statusError](err); ok {
		return e.status == http.StatusTooManyRequests || e.status >= http.StatusInternalServerError
	}
	return errors.Is(err, errBrokeOff)
}}
