// Package xgrammar binds XGrammar's compiler and matcher. Most programs want
// package replay, which builds on this one.
//
// Every handle has a Close. Closing twice is safe, use after Close is
// [ErrClosed], and handles may be closed in any order.
package xgrammar

// #include <stdlib.h>
// #include "shim/shim.h"
import "C"

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"unsafe"
)

// ErrClosed is returned for the use of a closed handle.
var ErrClosed = errors.New("xgrammar: handle is closed")

// Version returns the version of the linked XGrammar.
func Version() string { return C.GoString(C.tz_version()) }

// liveHandles counts the native objects that have not been freed.
func liveHandles() int { return int(C.tz_live_handles()) }

// failure turns the shim's message into an error, and frees it.
func failure(message *C.char) error {
	if message == nil {
		return nil
	}
	defer C.free(unsafe.Pointer(message))
	text := strings.TrimSpace(C.GoString(message))
	// A failed check starts with its C++ condition, which tells a user nothing.
	if rest, ok := strings.CutPrefix(text, "Check failed: "); ok {
		if _, reason, ok := strings.Cut(rest, " is false: "); ok && reason != "" {
			text = reason
		}
	}
	return errors.New(text)
}

func chars(b []byte) *C.char    { return (*C.char)(unsafe.Pointer(unsafe.SliceData(b))) }
func ints(s []int32) *C.int32_t { return (*C.int32_t)(unsafe.SliceData(s)) }

// checkEnds makes sure that ends cuts a buffer of the given length into consecutive pieces.
func checkEnds(ends []int32, length int) error {
	start := int32(0)
	for i, end := range ends {
		if end < start || int(end) > length {
			return fmt.Errorf("xgrammar: piece %d ends at %d, outside %d to %d", i, end, start, length)
		}
		start = end
	}
	return nil
}

// A Vocab is a vocabulary with its compiler. It is safe for concurrent use.
type Vocab struct {
	mu   sync.RWMutex
	ptr  *C.tz_vocab
	size int
}

// NewVocab makes a vocabulary of len(ends) tokens, in which token i is
// data[ends[i-1]:ends[i]]. Pad it to the model's size with empty tokens, which
// no grammar allows.
func NewVocab(data []byte, ends []int32) (*Vocab, error) {
	if err := checkEnds(ends, len(data)); err != nil {
		return nil, err
	}
	if len(ends) == 0 || ends[len(ends)-1] == 0 {
		return nil, errors.New("xgrammar: the vocabulary is empty")
	}
	var ptr *C.tz_vocab
	if err := failure(C.tz_vocab_new(chars(data), ints(ends), C.size_t(len(ends)), &ptr)); err != nil {
		return nil, err
	}
	return &Vocab{ptr: ptr, size: len(ends)}, nil
}

// Compile compiles a structural tag, given as JSON. Where XGrammar can, masks
// are computed when first needed, and work is shared with earlier grammars.
// With eager, all masks are computed now and nothing is shared, which is what
// a server pays for a new grammar.
func (v *Vocab) Compile(tag []byte, eager bool) (*Grammar, error) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	if v.ptr == nil {
		return nil, ErrClosed
	}
	var ptr *C.tz_grammar
	if err := failure(C.tz_compile(v.ptr, chars(tag), C.size_t(len(tag)), C.bool(eager), &ptr)); err != nil {
		return nil, err
	}
	return &Grammar{ptr: ptr, size: v.size}, nil
}

// Close frees the vocabulary.
func (v *Vocab) Close() {
	v.mu.Lock()
	defer v.mu.Unlock()
	C.tz_vocab_free(v.ptr)
	v.ptr = nil
}

// A Grammar is a compiled grammar. It is safe for concurrent use.
type Grammar struct {
	mu   sync.RWMutex
	ptr  *C.tz_grammar
	size int
}

// NewMatcher returns a matcher at token zero, which the given stop tokens terminate.
func (g *Grammar) NewMatcher(stopIDs []int32) (*Matcher, error) {
	if len(stopIDs) == 0 {
		return nil, errors.New("xgrammar: the stop set is empty")
	}
	for _, id := range stopIDs {
		if id < 0 || int(id) >= g.size {
			return nil, fmt.Errorf("xgrammar: stop token %d is outside the vocabulary of %d", id, g.size)
		}
	}
	g.mu.RLock()
	defer g.mu.RUnlock()
	if g.ptr == nil {
		return nil, ErrClosed
	}
	var ptr *C.tz_matcher
	if err := failure(C.tz_matcher_new(g.ptr, ints(stopIDs), C.size_t(len(stopIDs)), &ptr)); err != nil {
		return nil, err
	}
	return &Matcher{ptr: ptr, size: g.size}, nil
}

// Close frees the grammar.
func (g *Grammar) Close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	C.tz_grammar_free(g.ptr)
	g.ptr = nil
}
