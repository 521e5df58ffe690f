// Package tokenizer encodes text with a model's own tokenizer: a tokenizer.json,
// on Hugging Face's library, or a tiktoken file.
package tokenizer

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"

	"github.com/tokenzero/tokenzero/cgo/internal/rust"
	"github.com/tokenzero/tokenzero/vocab"
)

// A Tokenizer is safe for concurrent use. Its owner closes it.
type Tokenizer struct{ handle *rust.Handle }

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

// FromTiktoken loads a file of base64 tokens and their ranks. Text is cut into
// pieces by the regular expression pattern. It also returns the tokens, the
// added ones among them.
func FromTiktoken(ranks []byte, added []vocab.Token, pattern string) (*Tokenizer, []vocab.Token, error) {
	pairs := make([][2]any, len(added))
	for i, t := range added {
		if t.Text == "" { // it would match everywhere, and encoding would never end
			return nil, nil, errors.New("an added token is empty")
		}
		pairs[i] = [2]any{t.Text, t.ID}
	}
	if len(added) == 0 { // so would an empty set
		return nil, nil, errors.New("there are no added tokens")
	}
	list, err := json.Marshal(pairs)
	if err != nil {
		return nil, nil, err
	}
	handle, table, err := rust.Tiktoken(ranks, list, []byte(pattern))
	if err != nil {
		return nil, nil, err
	}
	return &Tokenizer{handle}, append(readTable(table, verbatim), added...), nil
}

// Encode returns the IDs of text, with no BOS or EOS added. An added token's
// spelling becomes that token. Bytes that are not UTF-8 become U+FFFD.
func (t *Tokenizer) Encode(text string) ([]int, error) { return t.encode(text, false) }

// EncodeOrdinary is Encode without added tokens: their spelling is text like any other.
func (t *Tokenizer) EncodeOrdinary(text string) ([]int, error) { return t.encode(text, true) }

func (t *Tokenizer) encode(text string, ordinary bool) ([]int, error) {
	words, err := t.handle.Encode([]byte(text), ordinary)
	if err != nil {
		return nil, err
	}
	ids := make([]int, len(words)/4)
	for i := range ids {
		ids[i] = int(binary.LittleEndian.Uint32(words[4*i:]))
	}
	return ids, nil
}

// Close frees the tokenizer. Closing twice is safe, and later use is an error.
func (t *Tokenizer) Close() { t.handle.Close() }
