package model

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"

	"github.com/cespare/xxhash/v2"

	"github.com/tokenzero/tokenzero/internal/base/atomicfile"
	"github.com/tokenzero/tokenzero/vocab"
)

// cacheVersion changes with an entry's layout, and with any change to how tokens are decoded or text is encoded.
const cacheVersion = "v1"

// A cache keeps on disk what one tokenizer has answered. It is only ever a
// short cut: an entry that cannot be read, checked or written is a miss.
// The zero cache keeps nothing.
type cache struct {
	dir       string
	tokenizer uint64
}

func openCache(tokenizer uint64) cache {
	dir := os.Getenv("TOKENZERO_CACHE")
	switch dir {
	case "":
		user, err := os.UserCacheDir()
		if err != nil {
			return cache{}
		}
		dir = filepath.Join(user, "tokenzero")
	case "off":
		return cache{}
	}
	return cache{filepath.Join(dir, cacheVersion, fmt.Sprintf("%016x", tokenizer)), tokenizer}
}

// checksum covers the key too, so that an entry is good only in its own place.
func (c cache) checksum(key string, payload []byte) uint64 {
	h := xxhash.NewWithSeed(c.tokenizer)
	_, _ = h.WriteString(key) // a hash never fails
	_, _ = h.Write(payload)
	return h.Sum64()
}

func (c cache) get(name, key string) ([]byte, bool) {
	if c.dir == "" {
		return nil, false
	}
	data, err := folder(c.dir).read(name)
	end := len(data) - 8
	if err != nil || end < 0 || binary.LittleEndian.Uint64(data[end:]) != c.checksum(key, data[:end]) {
		return nil, false
	}
	return data[:end], true
}

func (c cache) put(name, key string, payload []byte) {
	if c.dir != "" {
		entry := binary.LittleEndian.AppendUint64(payload, c.checksum(key, payload))
		_ = atomicfile.Write(filepath.Join(c.dir, name), entry)
	}
}

func encodingName(text string) string { return fmt.Sprintf("%016x.ids", xxhash.Sum64String(text)) }

func (c cache) putEncoding(text string, ids []int) {
	var payload []byte
	for _, id := range ids {
		payload = binary.LittleEndian.AppendUint32(payload, uint32(id))
	}
	c.put(encodingName(text), text, payload)
}

func (c cache) encoding(text string) (ids []int, ok bool) {
	payload, ok := c.get(encodingName(text), text)
	for ; len(payload) >= 4; payload = payload[4:] {
		ids = append(ids, int(binary.LittleEndian.Uint32(payload)))
	}
	return ids, ok
}

const tokensName = "tokens"

func (c cache) putTokens(tokens []vocab.Token) {
	if c.dir != "" {
		c.put(tokensName, tokensName, appendTokens(nil, tokens))
	}
}

// appendTokens writes a count, then for each token its ID and its length with
// two flags below it, then the texts.
func appendTokens(b []byte, tokens []vocab.Token) []byte {
	b = binary.LittleEndian.AppendUint32(b, uint32(len(tokens)))
	for _, t := range tokens {
		word := len(t.Text) << 2
		if t.Added {
			word |= 1
		}
		if t.Special {
			word |= 2
		}
		b = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(b, uint32(t.ID)), uint32(word))
	}
	for _, t := range tokens {
		b = append(b, t.Text...)
	}
	return b
}

func (c cache) tokens() ([]vocab.Token, bool) {
	payload, ok := c.get(tokensName, tokensName)
	word := func(i int) int { return int(binary.LittleEndian.Uint32(payload[4*i:])) }
	if !ok || len(payload) < 4 || len(payload) < 4+8*word(0) {
		return nil, false
	}
	tokens := make([]vocab.Token, word(0))
	texts := string(payload[4+8*len(tokens):])
	for i := range tokens {
		id, w := word(1+2*i), word(2+2*i)
		if w>>2 > len(texts) {
			return nil, false
		}
		tokens[i] = vocab.Token{ID: id, Text: texts[:w>>2], Added: w&1 != 0, Special: w&2 != 0}
		texts = texts[w>>2:]
	}
	return tokens, true
}
