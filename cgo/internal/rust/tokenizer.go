package rust

// #include "rust.h"
import "C"

import (
	"encoding/binary"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/daulet/tokenizers"
)

var liveTokenizers atomic.Int64

// A Tokenizer is one of daulet/tokenizers, with what that package lacks. It is safe for concurrent use.
type Tokenizer struct {
	mu       sync.RWMutex
	library  *tokenizers.Tokenizer
	tiktoken bool
}

// TokenizerJSON loads a tokenizer.json, and returns its decoder on one line and then its token table.
// The tables of a BPE model bypass the package's reader, which takes twice the time and memory for them.
func TokenizerJSON(file []byte) (*Tokenizer, []byte, error) {
	withheld, rest, err := take(C.tz_tokenizer_split(lend(file)))
	if err != nil {
		return nil, nil, err
	}
	defer withheld.Close()
	if withheld.ptr != nil {
		file = rest
	}
	library, err := tokenizers.FromBytes(file)
	if err != nil {
		return nil, nil, err
	}
	liveTokenizers.Add(1)
	t := &Tokenizer{library: library}
	_, table, err := take(C.tz_tokenizer_finish(t.native(), withheld.ptr))
	if err != nil {
		t.Close()
		return nil, nil, err
	}
	return t, table, nil
}

// Tiktoken loads a file of ranks, with the added tokens of a tokenizer_config.json. No rank may repeat.
func Tiktoken(ranksPath, configPath, pattern string) (*Tokenizer, error) {
	library, err := tokenizers.FromTiktoken(ranksPath, configPath, pattern)
	if err != nil {
		return nil, err
	}
	liveTokenizers.Add(1)
	return &Tokenizer{library: library, tiktoken: true}, nil
}

// native returns the package's pointer to its Rust object, which it does not export.
func (t *Tokenizer) native() unsafe.Pointer {
	return reflect.ValueOf(t.library).Elem().FieldByName("tokenizer").UnsafePointer()
}

// Encode returns the IDs of text, without BOS or EOS. With ordinary, an added token's spelling is text like any other.
func (t *Tokenizer) Encode(text string, ordinary bool) ([]int, error) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	switch {
	case t.library == nil:
		return nil, errClosed
	case text == "":
		return []int{}, nil
	case ordinary || strings.Contains(text, "\x00"): // the package would cut the text at a NUL
		_, words, err := take(C.tz_tokenizer_encode(t.native(), lend([]byte(text)), C.bool(ordinary)))
		ids := make([]int, len(words)/4)
		for i := range ids {
			ids[i] = int(binary.LittleEndian.Uint32(words[4*i:]))
		}
		return ids, err
	}
	// For tiktoken the flag means "recognise added tokens", and for tokenizer.json "add BOS and EOS".
	encoding, err := t.library.EncodeWithOptionsErr(text, t.tiktoken)
	ids := make([]int, len(encoding.IDs))
	for i, id := range encoding.IDs {
		ids[i] = int(id)
	}
	return ids, err
}

// Close frees the tokenizer once the calls in progress have returned. Closing twice is safe.
func (t *Tokenizer) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.library != nil {
		_ = t.library.Close() // it never fails
		t.library = nil
		liveTokenizers.Add(-1)
	}
}
