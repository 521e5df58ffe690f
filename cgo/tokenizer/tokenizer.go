// Package tokenizer encodes text with a model's own tokenizer, a tokenizer.json
// or a tiktoken file, on github.com/daulet/tokenizers.
package tokenizer

import (
	"bytes"

	"github.com/tokenzero/tokenzero/cgo/internal/rust"
	"github.com/tokenzero/tokenzero/vocab"
)

// A Tokenizer is safe for concurrent use. Its owner closes it.
type Tokenizer struct{ handle *rust.Tokenizer }

// FromJSON loads a tokenizer.json. It also returns the tokens, in no order, each
// with the bytes that it decodes to.
func FromJSON(data []byte) (*Tokenizer, []vocab.Token, error) {
	handle, reply, err := rust.TokenizerJSON(data)
	if err != nil {
		return nil, nil, err
	}
	decoder, table, _ := bytes.Cut(reply, []byte("\n"))
	return &Tokenizer{handle}, readTable(table, decoderFor(decoder)), nil
}

// Encode returns the IDs of text, with no BOS or EOS added. An added token's
// spelling becomes that token. Bytes that are not UTF-8 become U+FFFD.
func (t *Tokenizer) Encode(text string) ([]int, error) { return t.handle.Encode(text, false) }

// EncodeOrdinary is Encode without added tokens: their spelling is text like any other.
func (t *Tokenizer) EncodeOrdinary(text string) ([]int, error) { return t.handle.Encode(text, true) }

// Close frees the tokenizer. Closing twice is safe, and later use is an error.
func (t *Tokenizer) Close() { t.handle.Close() }
