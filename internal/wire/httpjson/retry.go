package httpjson

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// maxRetryAfter is the longest that we wait, in all, because a server asks us to.
const maxRetryAfter = time.Minute

// A Retry says which failures are tried again, and how often.
type Retry struct {
	Passing func(error) bool
	Pause   time.Duration // before the second try; each later one doubles
	Tries   int           // not counting those for which the server named a time
}

// Patient rides out six seconds in which an inference server is busy or restarts.
var Patient = Retry{Passing: Passing, Pause: 50 * time.Millisecond, Tries: 8}

// asksToWait is an error that may name a time to come back.
type asksToWait interface {
	error
	RetryAfter() time.Duration
}

// Do repeats attempt until it succeeds, fails for good, or the tries are used up. It returns the last error.
func (r Retry) Do(ctx context.Context, attempt func() error) error {
	var last error
	tries, patience := r.Tries, maxRetryAfter
	next := func() error {
		last = attempt()
		var wait time.Duration
		if busy, ok := errors.AsType[asksToWait](last); ok {
			wait = busy.RetryAfter()
		}
		switch {
		case last == nil || wait > patience || !r.Passing(last):
			return nil
		case wait > 0:
			patience -= wait
			return &backoff.RetryAfterError{Duration: wait}
		case tries <= 1:
			return nil
		}
		tries--
		return last
	}
	pauses := &backoff.ExponentialBackOff{InitialInterval: r.Pause, Multiplier: 2, MaxInterval: maxRetryAfter}
	_, interrupted := backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, next() },
		backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0))
	return cmp.Or(interrupted, last)
}

// Passing reports whether err is a failure that a sound server has for a moment: a rate limit,
// a gateway without its upstream, or no connection.
func Passing(err error) bool {
	if e, ok := errors.AsType[*StatusError](err); ok {
		gateway := http.StatusBadGateway <= e.Status && e.Status <= http.StatusGatewayTimeout
		return gateway || e.Status == http.StatusTooManyRequests
	}
	e, ok := errors.AsType[*net.OpError](err)
	return ok && e.Op == "dial" && !e.Timeout()
}

// rateLimitReset finds the seconds in a RateLimit header with no request left, which the Hugging Face hub sends.
var rateLimitReset = regexp.MustCompile(`;\s*r\s*=\s*0\s*;\s*t\s*=\s*(\d+)`)

// RetryAfter returns how long an answer asks its client to wait, or 0.
func RetryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if reset := rateLimitReset.FindStringSubmatch(header.Get("RateLimit")); reset != nil {
		value = reset[1]
	}
	if date, err := http.ParseTime(value); err == nil {
		return max(time.Until(date), 0)
	}
	seconds, _ := strconv.ParseUint(value, 10, 32)
	return time.Duration(seconds) * time.Second
}
