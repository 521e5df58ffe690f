package check

import (
	"errors"
	"fmt"
	"time"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/replay"
)

// Options say what to check and how hard. Only Model and FrontEnd are required.
type Options struct {
	Model *model.Model
	// FrontEnd implements any of frontend.Renderer, frontend.Derenderer and
	// frontend.Streamer. Checks that need a part that it lacks are skipped.
	FrontEnd any
	// Worker runs XGrammar in child processes, where a hang or a crash is a
	// finding. With nil, XGrammar runs in this process.
	Worker *replay.Worker

	Tools []chat.Tool  // join the corpus, with generated arguments
	Cases []cases.Case // real generations of Model that join the corpus; each needs its request

	Only []string                          // the checks to run; empty means all
	Keep func(check, caseName string) bool // the cases to run; nil means all. It is called concurrently.
	// If Shards is set, only part Shard of that many runs, counted from 1.
	Shard, Shards int

	// Tier chooses the cases: "core" for what agents do every day, "default" or "" for those and rarer ones, or "full".
	Tier string

	Seed    uint64        // the same seed gives the same results
	Effort  int           // multiplies the seeded work; 0 means 1
	Jobs    int           // cases that run at once; 0 means one for each CPU
	Timeout time.Duration // after which a call to the front end has hung; 0 means two minutes

	// Progress, if set, is called after each case, from one goroutine at a time.
	Progress func(done, total int)
	// Timed, if set, is called at the end with the time that each result took, in their order.
	Timed func(time.Duration)
}

func (o Options) validate() error {
	if o.Model == nil {
		return errors.New("the checks need a model")
	}
	if o.Effort < 0 || o.Jobs < 0 || o.Timeout < 0 {
		return errors.New("effort, jobs and timeout cannot be negative")
	}
	if o.Shards != 0 && (o.Shard < 1 || o.Shard > o.Shards) {
		return fmt.Errorf("there is no shard %d of %d", o.Shard, o.Shards)
	}
	return nil
}
