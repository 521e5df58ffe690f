package replay

import (
	"encoding/binary"
	"fmt"
	"iter"
	"math/bits"

	"github.com/tokenzero/tokenzero/replay/internal/worker"
)

// A Matcher steps through one generation. It is not safe for concurrent use.
type Matcher struct {
	g          *Grammar
	object     *worker.Object
	accepted   []int32 // to rebuild the matcher when a worker's child has died
	terminated bool
}

// NewMatcher returns a matcher at token zero.
func (g *Grammar) NewMatcher() *Matcher {
	m := &Matcher{g: g, accepted: g.native(g.prefill)}
	m.object = worker.NewObject(g.object, func() worker.Request {
		return worker.Request{Op: worker.NewMatcher, Stops: g.native(g.stops), IDs: m.accepted}
	})
	return m
}

// Close releases the matcher. Closing twice is safe.
func (m *Matcher) Close() { m.g.lane.Free(m.object) }

func (m *Matcher) call(req worker.Request) (worker.Response, error) {
	resp, err := m.g.lane.Call(m.object, req)
	if err == nil {
		m.terminated = resp.Terminated
	}
	return resp, public(err)
}

// Terminated reports whether a stop token has been accepted.
func (m *Matcher) Terminated() bool { return m.terminated }

// Accept advances over a token, without looking at the mask. A token that is
// refused changes nothing and is no error.
func (m *Matcher) Accept(id int) (bool, error) {
	n, err := m.Feed([]int{id})
	return n == 1, err
}

// Feed accepts tokens up to the first that is refused, and returns how many it took.
func (m *Matcher) Feed(ids []int) (int, error) {
	native := m.g.native(ids)
	resp, err := m.call(worker.Request{Op: worker.Feed, IDs: native})
	m.accepted = append(m.accepted, native[:resp.Accepted]...)
	return resp.Accepted, err
}

// Try reports for each candidate whether Accept would take it now. The matcher stays where it is.
func (m *Matcher) Try(candidates []int) ([]bool, error) {
	continuations := make([][]int, len(candidates))
	for i := range candidates {
		continuations[i] = candidates[i : i+1]
	}
	verdicts, err := m.TryAll(continuations)
	taken := make([]bool, len(verdicts))
	for i, v := range verdicts {
		taken[i] = v.Index == 1
	}
	return taken, err
}

// TryAll judges continuations from the present position, where the matcher
// stays. It computes no masks, so it is much cheaper than [Grammar.WalkAll],
// and blind to a mask that disagrees. Indexes count within each continuation.
func (m *Matcher) TryAll(continuations [][]int) ([]Verdict, error) {
	return m.judge(worker.Try, continuations)
}

// WalkAll is TryAll with masks: as in [Grammar.Walk], each token must be in the mask and be accepted.
func (m *Matcher) WalkAll(continuations [][]int) ([]Verdict, error) {
	return m.judge(worker.Walk, continuations)
}

func (m *Matcher) judge(op worker.Op, continuations [][]int) ([]Verdict, error) {
	walks := make([]walk, len(continuations))
	for i, ids := range continuations {
		walks[i] = walk{at: i, ids: ids}
	}
	verdicts := make([]Verdict, len(walks))
	if _, err := m.g.run(m.object, worker.Request{Op: op}, walks, verdicts); err != nil {
		return nil, err
	}
	return verdicts, nil
}

// Rollback takes back the last n accepted tokens.
func (m *Matcher) Rollback(n int) error {
	if taken := len(m.accepted) - len(m.g.prefill); n < 0 || n > taken {
		return fmt.Errorf("cannot roll back %d of %d tokens", n, taken)
	}
	_, err := m.call(worker.Request{Op: worker.Rollback, N: n})
	if err == nil {
		m.accepted = m.accepted[:len(m.accepted)-n]
	}
	return err
}

// Mask returns the tokens that may come next: none, once terminated.
func (m *Matcher) Mask() (Mask, error) {
	if m.terminated {
		return Mask{}, nil
	}
	resp, err := m.call(worker.Request{Op: worker.Mask})
	if err != nil {
		return Mask{}, err
	}
	return m.g.ids.unpack(Mask{resp.Mask}, m.g.stops), nil
}

// A Mask is a set of token IDs.
type Mask struct{ bits []byte } // whole 32-bit words

// Has reports whether the mask holds a token.
func (m Mask) Has(id int) bool { return id >= 0 && id/8 < len(m.bits) && m.bits[id/8]>>(id%8)&1 != 0 }

// Count returns the number of tokens in the mask.
func (m Mask) Count() int {
	n := 0
	for i := 0; i < len(m.bits); i += 4 {
		n += bits.OnesCount32(binary.LittleEndian.Uint32(m.bits[i:]))
	}
	return n
}

// Nth returns the token that has n tokens of the mask below it, or -1.
func (m Mask) Nth(n int) int {
	for i := 0; i < len(m.bits) && n >= 0; i += 4 {
		word := binary.LittleEndian.Uint32(m.bits[i:])
		if count := bits.OnesCount32(word); n >= count {
			n -= count
			continue
		}
		for range n {
			word &= word - 1
		}
		return 8*i + bits.TrailingZeros32(word)
	}
	return -1
}

// All yields the tokens by rising ID.
func (m Mask) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := 0; i < len(m.bits); i += 4 {
			for word := binary.LittleEndian.Uint32(m.bits[i:]); word != 0; word &= word - 1 {
				if !yield(8*i + bits.TrailingZeros32(word)) {
					return
				}
			}
		}
	}
}
