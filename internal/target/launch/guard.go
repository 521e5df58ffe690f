package launch

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/wire/httpjson"
)

// maxRestarts ends a run on a server that dies of nearly everything.
const maxRestarts = 100

// guard is a [frontend.Guard]. Several requests are under way when a server dies, so each of
// them is repeated alone on a new process. Only one that kills that too is to blame.
func (s *instance) guard(ctx context.Context, exchange func(context.Context) error) error {
	s.turn.RLock()
	process := s.process
	err := exchange(ctx)
	died := s.diedOf(ctx, err)
	s.turn.RUnlock()
	if !died {
		return err
	}

	s.turn.Lock()
	defer s.turn.Unlock()
	if s.process == process || s.process.EndsWithin(0) {
		if err := s.restart(); err != nil {
			return err
		}
	}
	if err := exchange(ctx); !s.diedOf(ctx, err) {
		return err
	}
	s.process.Stop()
	lastWords := strings.ReplaceAll(s.logTail(2, 150), "\n", " ")
	killed := fmt.Errorf("the server dies of this request, with %s; its log ends: %s", s.process.State(), lastWords)
	if err := s.restart(); err != nil {
		return err
	}
	return killed
}

// diedOf reports whether an exchange failed because the server is gone.
func (s *instance) diedOf(ctx context.Context, err error) bool {
	if err == nil || ctx.Err() != nil || s.ctx.Err() != nil {
		return false
	}
	cutOff := errors.Is(err, httpjson.ErrConnection) && !errors.Is(err, context.DeadlineExceeded)
	switch {
	case cutOff: // a server with several processes may lose the one that listens
		return s.process.EndsWithin(100*time.Millisecond) || s.ready(ctx) != nil
	case errors.Is(err, frontend.ErrUnavailable): // our engine notices before the process has ended
		return s.process.EndsWithin(5 * time.Second)
	}
	return s.process.EndsWithin(0)
}

func (s *instance) restart() error {
	s.process.Stop()
	if s.restarts >= maxRestarts {
		return fmt.Errorf("%w: %s has died %d times", frontend.ErrUnavailable, s.kind.name, s.restarts)
	}
	s.restarts++
	if s.options.Log != nil {
		fmt.Fprintf(s.options.Log, "%s ended with %s; starting it again\n", s.kind.name, s.process.State())
	}
	if err := s.run(); err != nil {
		s.restarts = maxRestarts // the other requests need not wait for it to fail again
		return fmt.Errorf("%w: %s", frontend.ErrUnavailable, err.Error())
	}
	return nil
}
