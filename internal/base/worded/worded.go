// Package worded makes errors of a known kind whose message is in words of their own.
package worded

import (
	"errors"
	"fmt"
)

type worded struct {
	kind    error
	message string
}

func (e worded) Error() string { return e.message }
func (e worded) Unwrap() error { return e.kind }

// Errorf returns an error that [errors.Is] takes for kind, and whose message leaves out that of kind.
func Errorf(kind error, format string, args ...any) error {
	return worded{kind, fmt.Sprintf(format, args...)}
}

// Unsupported is [Errorf] for [errors.ErrUnsupported], which a check reports as a skip with this reason.
func Unsupported(format string, args ...any) error {
	return Errorf(errors.ErrUnsupported, format, args...)
}
