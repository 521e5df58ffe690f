package replay

import (
	"slices"
	"time"

	"github.com/tokenzero/tokenzero/cgo/xgrammar"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/replay/internal/worker"
	"github.com/tokenzero/tokenzero/vocab"
)

// batchTokens is how many tokens one request may hold before the next begins.
// It keeps a large batch of quick walks clear of the worker's time limit.
const batchTokens = 1 << 14

// An Outcome is how a walk ended. Its text is the cause of the finding.
type Outcome string

// The outcomes of a walk.
const (
	Accepted      Outcome = "accepted"          // every token passed, and the last terminated the matcher
	Rejected      Outcome = "rejected"          // mask and accept both refuse a token
	MaskOnly      Outcome = "mask-only"         // a token is in the mask, yet refused
	AcceptOnly    Outcome = "accept-only"       // a token is not in the mask, yet accepted
	Unterminated  Outcome = "unterminated"      // every token passed, and the matcher still runs
	AfterStop     Outcome = "tokens-after-stop" // a token follows termination
	Unconstrained Outcome = "unconstrained"     // reasoning never closed, so a gated grammar never applied
)

var outcomes = [...]Outcome{
	xgrammar.Accepted: Accepted, xgrammar.Rejected: Rejected,
	xgrammar.MaskOnly: MaskOnly, xgrammar.AcceptOnly: AcceptOnly,
	xgrammar.Unterminated: Unterminated, xgrammar.AfterStop: AfterStop,
}

// A Verdict is the end of a walk.
type Verdict struct {
	Outcome Outcome
	// Index is the token at fault, from 0. Where no token is (Accepted,
	// Unterminated, Unconstrained), it is the length of the generation.
	Index int
}

// A Grammar is a compiled format. It is safe for concurrent use.
type Grammar struct {
	vocab   *vocab.Vocab
	format  grammar.Format
	stops   []int
	prefill []int // what the engine feeds it before token zero
	closer  string
	openers map[int]bool // tokens that end reasoning without the closer
	ids     *numbering
	lane    *worker.Lane
	object  *worker.Object
}

// Close releases the grammar, and with it its views. Closing twice is safe.
func (g *Grammar) Close() { g.lane.Free(g.object) }

func (g *Grammar) native(ids []int) []int32 { return g.ids.appendNative(nil, ids, g.stops) }

// Walk replays a generation: each token must be in the mask and be accepted,
// and the last must be a stop token that terminates the matcher.
func (g *Grammar) Walk(ids []int) (Verdict, error) {
	verdicts, err := g.WalkAll([][]int{ids})
	if err != nil {
		return Verdict{}, err
	}
	return verdicts[0], nil
}

// WalkAll is Walk for many generations. Prefixes that they share are walked
// once, in whatever order they come.
func (g *Grammar) WalkAll(generations [][]int) ([]Verdict, error) {
	verdicts, _, err := g.walk(generations, false)
	return verdicts, err
}

// Time returns the CPU time that masks and accepts take in a walk. To leave
// compile time out, use a grammar from [Compiler.CompileEagerly].
func (g *Grammar) Time(ids []int) (time.Duration, error) {
	_, cpu, err := g.walk([][]int{ids}, true)
	return cpu, err
}

func (g *Grammar) walk(generations [][]int, timed bool) ([]Verdict, time.Duration, error) {
	verdicts := make([]Verdict, len(generations))
	walks := make([]walk, 0, len(generations))
	for i, ids := range generations {
		if start, ok := g.Start(ids); ok {
			walks = append(walks, walk{i, start, ids[start:]})
		} else {
			verdicts[i] = Verdict{Unconstrained, len(ids)}
		}
	}
	from := g.object
	if len(g.prefill) > 0 {
		m := g.NewMatcher()
		defer m.Close()
		from = m.object
	}
	cpu, err := g.run(from, worker.Request{Op: worker.Walk, Stops: g.native(g.stops), Timed: timed}, walks, verdicts)
	if err != nil {
		return nil, 0, err
	}
	return verdicts, cpu, nil
}

// A walk is the part of generation number at that begins with token start.
type walk struct {
	at, start int
	ids       []int
}

// run sends walks in batches, sorted so that neighbours share the longest prefixes, and fills in their verdicts.
func (g *Grammar) run(
	target *worker.Object, req worker.Request, walks []walk, verdicts []Verdict,
) (cpu time.Duration, err error) {
	slices.SortFunc(walks, func(a, b walk) int { return slices.Compare(a.ids, b.ids) })
	for len(walks) > 0 {
		req.IDs, req.Ends = req.IDs[:0], req.Ends[:0]
		for len(req.Ends) < len(walks) && len(req.IDs) < batchTokens {
			req.IDs = g.ids.appendNative(req.IDs, walks[len(req.Ends)].ids, g.stops)
			req.Ends = append(req.Ends, int32(len(req.IDs)))
		}
		resp, err := g.lane.Call(target, req)
		if err != nil {
			return 0, public(err)
		}
		for i, v := range resp.Verdicts {
			verdicts[walks[i].at] = Verdict{outcomes[v.Outcome], walks[i].start + int(v.Index)}
		}
		walks, cpu = walks[len(req.Ends):], cpu+resp.CPU
	}
	return cpu, nil
}
