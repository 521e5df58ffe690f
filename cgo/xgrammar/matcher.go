package xgrammar

// #include "shim/shim.h"
import "C"

import (
	"fmt"
	"math"
	"unsafe"
)

// A Matcher follows one generation through a grammar. It is not safe for concurrent use.
type Matcher struct {
	ptr  *C.tz_matcher
	size int
}

// Mask returns the tokens that may come next: token i is bit i%8 of byte i/8.
// It is an error to ask a terminated matcher.
func (m *Matcher) Mask() ([]byte, error) {
	if m.ptr == nil {
		return nil, ErrClosed
	}
	// XGrammar writes 32-bit words, and every platform we build for is little-endian.
	words := make([]uint32, (m.size+31)/32)
	mask := unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), 4*len(words))
	if err := failure(C.tz_mask(m.ptr, (*C.uint8_t)(&mask[0]))); err != nil {
		return nil, err
	}
	if spare := m.size % 32; spare != 0 {
		words[len(words)-1] &= 1<<spare - 1
	}
	return mask, nil
}

// Accept advances over a token. A token that the grammar refuses changes nothing and is no error.
func (m *Matcher) Accept(id int32) (bool, error) {
	if m.ptr == nil {
		return false, ErrClosed
	}
	var accepted C.bool
	err := failure(C.tz_accept(m.ptr, C.int32_t(id), &accepted))
	return bool(accepted), err
}

// Rollback takes back the last n accepted tokens.
func (m *Matcher) Rollback(n int) error {
	if m.ptr == nil {
		return ErrClosed
	}
	if n < 0 || n > math.MaxInt32 {
		return fmt.Errorf("xgrammar: cannot roll back %d tokens", n)
	}
	return failure(C.tz_rollback(m.ptr, C.int32_t(n)))
}

// Terminated reports whether the matcher has accepted a stop token.
func (m *Matcher) Terminated() bool { return m.ptr != nil && bool(C.tz_terminated(m.ptr)) }

// A Probe says how far a text fits the grammar, and what may come after that.
type Probe struct {
	Fit       int    // bytes of the text that the grammar takes
	Completed bool   // the grammar may end there
	Next      []byte // the bytes that may follow, ascending
}

// Probe tries text byte by byte, and leaves the matcher where it was.
func (m *Matcher) Probe(text []byte) (Probe, error) {
	if m.ptr == nil {
		return Probe{}, ErrClosed
	}
	var out C.tz_probe
	if err := failure(C.tz_probe_text(m.ptr, chars(text), C.size_t(len(text)), &out)); err != nil {
		return Probe{}, err
	}
	probe := Probe{Fit: int(out.fit), Completed: bool(out.completed)}
	for b, allowed := range out.next {
		if allowed {
			probe.Next = append(probe.Next, byte(b))
		}
	}
	return probe, nil
}

// An Outcome is how a walk ended.
type Outcome int32

// The outcomes of a walk.
const (
	Accepted     Outcome = C.TZ_ACCEPTED     // every token passed, and the last terminated the matcher
	Rejected     Outcome = C.TZ_REJECTED     // mask and accept both refuse a token
	MaskOnly     Outcome = C.TZ_MASK_ONLY    // a token is in the mask, yet refused
	AcceptOnly   Outcome = C.TZ_ACCEPT_ONLY  // a token is not in the mask, yet accepted
	Unterminated Outcome = C.TZ_UNTERMINATED // every token passed, and the matcher still runs
	AfterStop    Outcome = C.TZ_AFTER_STOP   // a token follows termination
)

// A Verdict is the end of a walk. Index counts the tokens that passed.
type Verdict struct {
	Outcome Outcome
	Index   int32
}

// Walk masks and accepts each token of several walks in one native call. Walk i
// is ids[ends[i-1]:ends[i]]. Each starts where the matcher is now, and skips the
// prefix that it shares with the one before. The matcher is left where it was.
func (m *Matcher) Walk(ids, ends []int32) ([]Verdict, error) {
	if m.ptr == nil {
		return nil, ErrClosed
	}
	if err := checkEnds(ends, len(ids)); err != nil {
		return nil, err
	}
	verdicts := make([]Verdict, len(ends))
	out := (*C.tz_verdict)(unsafe.Pointer(unsafe.SliceData(verdicts)))
	if err := failure(C.tz_walk(m.ptr, ints(ids), ints(ends), C.size_t(len(ends)), out)); err != nil {
		return nil, err
	}
	return verdicts, nil
}

// Close frees the matcher.
func (m *Matcher) Close() {
	C.tz_matcher_free(m.ptr)
	m.ptr = nil
}
