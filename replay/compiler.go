// Package replay runs generations through XGrammar from token zero, as an
// inference engine would, and says where and why one stops.
//
// [File] replays a case file. Beneath it, a [Compiler] turns a format into a
// [Grammar], which judges whole generations or gives a [Matcher] to step with.
// All of them work alike in this process and, with a [Worker], in a child
// process that may hang or crash without harm.
package replay

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/tokenzero/tokenzero/cgo/xgrammar"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/replay/internal/worker"
	"github.com/tokenzero/tokenzero/vocab"
)

// maxLanes bounds the children of one compiler, each of which holds a copy of the vocabulary.
const maxLanes = 4

// XGrammarVersion returns the version of the linked XGrammar, such as "0.2.9".
func XGrammarVersion() string { return xgrammar.Version() }

// A Compiler compiles grammars for one vocabulary and stop set, and shares work
// between them. It is safe for concurrent use.
type Compiler struct {
	vocab  *vocab.Vocab
	stops  []int
	pool   *worker.Pool
	direct *numbering
	packed *numbering // the same as direct, unless most IDs have no token
	plain  *numbering // packed, without special tokens

	mu     sync.Mutex
	lanes  []*worker.Lane
	closed bool
}

// NewCompiler returns a compiler that runs XGrammar in w's child processes, or
// in this process if w is nil. It is cheap: the first Compile loads the vocabulary.
func NewCompiler(v *vocab.Vocab, stopIDs []int, w *Worker) (*Compiler, error) {
	if err := checkStops(v, stopIDs); err != nil {
		return nil, err
	}
	c := &Compiler{vocab: v, stops: slices.Clone(stopIDs), direct: newNumbering(v, false, false)}
	c.packed = c.direct
	if v.Len() < v.Size()/4 {
		c.packed = newNumbering(v, true, false)
	}
	c.plain = newNumbering(v, c.packed != c.direct, true)
	if w != nil {
		c.pool = w.pool
	}
	return c, nil
}

func checkStops(v *vocab.Vocab, stopIDs []int) error {
	if len(stopIDs) == 0 {
		return errors.New("the stop set is empty")
	}
	for _, id := range stopIDs {
		if id < 0 || id >= v.Size() {
			return fmt.Errorf("stop token %d is outside the vocabulary of %d", id, v.Size())
		}
	}
	return nil
}

// Vocab returns the compiler's vocabulary.
func (c *Compiler) Vocab() *vocab.Vocab { return c.vocab }

// StopIDs returns the compiler's stop set.
func (c *Compiler) StopIDs() []int { return slices.Clone(c.stops) }

// Compile compiles a format, leaving each mask to be computed when it is first
// needed. A format that XGrammar refuses is a [*Failure].
func (c *Compiler) Compile(f grammar.Format) (*Grammar, error) {
	g, _, err := c.compile(f, false)
	return g, err
}

// CompileEagerly compiles as a server does for a new grammar: every mask up
// front, and nothing from a cache. It also returns the CPU time that this took.
func (c *Compiler) CompileEagerly(f grammar.Format) (*Grammar, time.Duration, error) {
	return c.compile(f, true)
}

func (c *Compiler) compile(f grammar.Format, eager bool) (*Grammar, time.Duration, error) {
	tag, err := grammar.Grammar{Format: f}.StructuralTag().MarshalJSON()
	if err != nil {
		return nil, 0, err
	}
	ids := c.packed
	if ids != c.direct && tokens.NamedIn(f) {
		ids = c.direct
	} else if tokens.MasksSpecial(f) {
		ids = c.plain
	}
	text, _ := tokens.GBNF(f)
	prefill, err := c.vocab.SpellBytes(text)
	if err != nil {
		return nil, 0, err
	}
	lane, err := c.lane()
	if err != nil {
		return nil, 0, err
	}
	object := worker.NewObject(ids.object, func() worker.Request {
		return worker.Request{Op: worker.Compile, Data: tag, Eager: eager, Timed: eager}
	})
	resp, err := lane.Make(object)
	if err != nil {
		return nil, 0, public(err)
	}
	g := &Grammar{vocab: c.vocab, format: f, stops: c.stops, prefill: prefill, ids: ids, lane: lane, object: object}
	return g, resp.CPU, nil
}

// lane returns the least busy lane, and opens another if that would use an idle core.
func (c *Compiler) lane() (*worker.Lane, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, xgrammar.ErrClosed
	}
	if len(c.lanes) > 0 {
		best := slices.MinFunc(c.lanes, func(a, b *worker.Lane) int { return a.Busy() - b.Busy() })
		if c.pool == nil || best.Busy() == 0 || len(c.lanes) >= min(runtime.GOMAXPROCS(0), maxLanes) {
			return best, nil
		}
	}
	lane := worker.NewLane(c.pool)
	c.lanes = append(c.lanes, lane)
	return lane, nil
}

// Close releases the compiler with all its grammars and matchers. Closing twice is safe.
func (c *Compiler) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, lane := range c.lanes {
		lane.Close()
	}
	c.lanes, c.closed = nil, true
}
