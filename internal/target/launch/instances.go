package launch

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/tokenzero/tokenzero/internal/base/proc"
	"github.com/tokenzero/tokenzero/internal/wire/httpjson"
)

// An instance is one process of a server, on a port of its own. It is started again if a request kills it.
type instance struct {
	*Server
	port string
	busy atomic.Int32 // requests under way

	turn     sync.RWMutex // held alone to start it again, and to repeat a request that it died on
	process  *proc.Process
	version  string
	restarts int
}

func (s *instance) url() string { return "http://127.0.0.1:" + s.port }

// maxInstances is as many as the requests that are sent at once keep busy.
const maxInstances = 4

// addInstances plans one or, for a server that cannot use more than a single core, one for each core.
func (s *Server) addInstances() error {
	for len(s.instances) == 0 || s.kind.oneCore && len(s.instances) < min(runtime.GOMAXPROCS(0), maxInstances) {
		port, err := FreePort()
		if err != nil {
			return err
		}
		s.instances = append(s.instances, &instance{Server: s, port: port})
	}
	s.URL = s.instances[0].url()
	return nil
}

// runInstances starts them all at once, and waits until they serve.
func (s *Server) runInstances() error {
	var group errgroup.Group
	for _, i := range s.instances {
		group.Go(func() error {
			i.turn.Lock()
			defer i.turn.Unlock()
			return i.run()
		})
	}
	return group.Wait()
}

// share is a [frontend.Guard] that gives an exchange to the least busy instance.
func (s *Server) share(ctx context.Context, exchange func(context.Context) error) error {
	i := slices.MinFunc(s.instances, func(a, b *instance) int { return int(a.busy.Load() - b.busy.Load()) })
	i.busy.Add(1)
	defer i.busy.Add(-1)
	trace := httpjson.TraceOf(ctx)
	trace.URL = i.url()
	return i.guard(httpjson.WithTrace(ctx, trace), exchange)
}

func (s *instance) restarted() bool {
	s.turn.RLock()
	defer s.turn.RUnlock()
	return s.restarts > 0
}

func (s *instance) stop() {
	s.turn.Lock()
	defer s.turn.Unlock()
	if s.process != nil {
		s.process.Stop()
	}
}
