package httpjson

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"strconv"
	"time"
)

// MaxRetryAfter is the longest that we wait when a server asks us to.
const MaxRetryAfter = time.Minute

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

// Patiently repeats send for as long as the server names a time to come back, within MaxRetryAfter in all.
func Patiently(ctx context.Context, send func() error) error {
	for left := MaxRetryAfter; ; {
		err := send()
		busy, ok := errors.AsType[*StatusError](err)
		if !ok || busy.retryAfter == 0 || busy.retryAfter > left {
			return err
		}
		select {
		case <-time.After(busy.retryAfter):
			left -= busy.retryAfter
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
