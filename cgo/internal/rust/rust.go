// Package rust calls the static library built from cgo/rust, for packages tokenizer and jinja.
package rust

/*
#cgo LDFLAGS: -L${SRCDIR}/../../../build/lib -ltokenizers -lm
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

func init() { C.tz_rust_init() }

// A Handle owns a template, or part of a tokenizer. It is safe for concurrent use.
type Handle struct {
	mu  sync.RWMutex
	ptr unsafe.Pointer
}

// Live counts the handles and tokenizers that are open.
func Live() int { return int(int64(C.tz_rust_live()) + liveTokenizers.Load()) }

// Close frees the object once the calls in progress have returned. Closing twice is safe.
func (h *Handle) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ptr != nil {
		C.tz_rust_close(h.ptr)
		h.ptr = nil
	}
}

// Compile compiles a template.
func Compile(source []byte) (*Handle, error) {
	h, _, err := take(C.tz_jinja_compile(lend(source)))
	return h, err
}

// Render returns a template's output.
func (h *Handle) Render(variables []byte, now int64, fuel, maxOutput int) ([]byte, error) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	if h.ptr == nil {
		return nil, errClosed
	}
	reply := C.tz_jinja_render(h.ptr, lend(variables), C.int64_t(now), C.uint64_t(fuel), C.size_t(maxOutput))
	_, text, err := take(reply)
	return text, err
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
