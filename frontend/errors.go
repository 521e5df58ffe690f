package frontend

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// unsupported is [errors.ErrUnsupported] in words of its own.
type unsupported string

func (e unsupported) Error() string { return string(e) }
func (unsupported) Unwrap() error   { return errors.ErrUnsupported }

// hang is [context.DeadlineExceeded] with the time that was waited.
type hang struct{ waited time.Duration }

func (e hang) Error() string { return fmt.Sprintf("no answer within %v", e.waited) }
func (hang) Unwrap() error   { return context.DeadlineExceeded }
