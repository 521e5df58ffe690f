// Package rust calls the static library built from cgo/rust, for packages tokenizer and jinja.
package rust

/*
#cgo LDFLAGS: -L${SRCDIR}/../../../build/lib -ltokenzero_rust -lm
#cgo linux LDFLAGS: -ldl -lpthread
#include "rust.h"
*/
import "C"

import (
	"bytes"
	"errors"
	"fmt"
	"sync"
	"unsafe"
)

// ErrLimit is wrapped by the error of a call that ran into one of its limits.
var ErrLimit = errors.New("limit exceeded")

var errClosed = errors.New("use after Close")

// A Handle owns a tokenizer or a template. It is safe for concurrent use.
type Handle struct {
	mu  sync.RWMutex
	ptr unsafe.Pointer
}

// Live counts the handles that are open.
func Live() int { return int(C.tz_rust_live()) }

// Close frees the object once the calls in progress have returned. Closing twice is safe.
func (h *Handle) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ptr != nil {
		C.tz_rust_close(h.ptr)
		h.ptr = nil
	}
}

// TokenizerJSON loads a tokenizer.json, and returns its decoder on one line and then its token table.
func TokenizerJSON(json []byte) (*Handle, []byte, error) {
	return take(C.tz_tokenizer_json(lend(json)))
}

// Tiktoken loads a tiktoken file, and returns its token table.
func Tiktoken(ranks, added, pattern []byte) (*Handle, []byte, error) {
	return take(C.tz_tokenizer_tiktoken(lend(ranks), lend(added), lend(pattern)))
}

// Compile compiles a template.
func Compile(source []byte) (*Handle, error) {
	h, _, err := take(C.tz_jinja_compile(lend(source)))
	return h, err
}

// Encode returns a tokenizer's IDs for text, as little-endian uint32.
func (h *Handle) Encode(text []byte, ordinary bool) ([]byte, error) {
	return h.call(func() C.tz_reply { return C.tz_tokenizer_encode(h.ptr, lend(text), C.bool(ordinary)) })
}

// Render returns a template's output.
func (h *Handle) Render(variables []byte, now int64, fuel, maxOutput int) ([]byte, error) {
	return h.call(func() C.tz_reply {
		return C.tz_jinja_render(h.ptr, lend(variables), C.int64_t(now), C.uint64_t(fuel), C.size_t(maxOutput))
	})
}

func (h *Handle) call(f func() C.tz_reply) ([]byte, error) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	if h.ptr == nil {
		return nil, errClosed
	}
	_, data, err := take(f())
	return data, err
}

func lend(b []byte) C.tz_bytes {
	return C.tz_bytes{data: (*C.char)(unsafe.Pointer(unsafe.SliceData(b))), len: C.size_t(len(b))}
}

// take copies a reply into Go's memory and frees it.
func take(r C.tz_reply) (*Handle, []byte, error) {
	data := bytes.Clone(unsafe.Slice((*byte)(r.data), r.len))
	C.tz_rust_free(r.data, r.len)
	switch r.status {
	case 0:
		return &Handle{ptr: r.handle}, data, nil
	case 2:
		return nil, nil, fmt.Errorf("%w: %s", ErrLimit, data)
	default:
		return nil, nil, errors.New(string(data))
	}
}
