package launch

import (
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tokenzero/tokenzero/internal/wire/httpjson"
)

// maxCopies is as many as the requests that are sent at once keep busy.
const maxCopies = 4

// addCopies plans a copy of the server for each core, if one cannot use more than a single core.
func (s *Server) addCopies() {
	s.copies = []*Server{s}
	for s.kind.oneCore && len(s.copies) < min(runtime.GOMAXPROCS(0), maxCopies) {
		s.copies = append(s.copies, &Server{Command: s.Command, ctx: s.ctx, model: s.model, dir: s.dir})
	}
}

// runCopies starts all copies at once, and waits until they serve.
func (s *Server) runCopies() error {
	var group errgroup.Group
	for _, c := range s.copies[1:] {
		c.Puppet, c.options = s.Puppet, s.options
	}
	for _, c := range s.copies {
		group.Go(func() error {
			c.turn.Lock()
			defer c.turn.Unlock()
			return c.run()
		})
	}
	return group.Wait()
}

// share is a [frontend.Guard] that gives an exchange to the least busy copy.
func (s *Server) share(ctx context.Context, exchange func(context.Context) error) error {
	c := slices.MinFunc(s.copies, func(a, b *Server) int { return int(a.busy.Load() - b.busy.Load()) })
	c.busy.Add(1)
	defer c.busy.Add(-1)
	trace := httpjson.TraceOf(ctx)
	trace.URL = c.URL
	return c.guard(httpjson.WithTrace(ctx, trace), exchange)
}

// restarted reports whether any copy has died and was started again.
func (s *Server) restarted() bool {
	return slices.ContainsFunc(s.copies, func(c *Server) bool {
		c.turn.RLock()
		defer c.turn.RUnlock()
		return c.restarts > 0
	})
}
