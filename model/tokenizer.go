package model

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/cespare/xxhash/v2"

	"github.com/tokenzero/tokenzero/cgo/tokenizer"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/vocab"
)

var errNoTokenizer = errors.New("no " + tokenizerJSON + " or " + tiktokenModel)

// A tokenizer smaller than this loads sooner than its cache entries are read.
const minCachedSize = 256 << 10

// lazyTokenizer answers from the cache where it can, and loads the real tokenizer where it cannot.
type lazyTokenizer struct {
	folder   folder
	file     string
	added    []vocab.Token // of a tiktoken file, which does not list them itself
	unlisted []chat.Value  // of a tokenizer.json, which only the configs name
	hash     uint64        // of the file and added
	cache    cache
	native   lazy[*tokenizer.Tokenizer]
}

func findTokenizer(f folder, c config) (*lazyTokenizer, error) {
	t := &lazyTokenizer{folder: f, file: f.tokenizerFile()}
	if t.file == "" {
		return nil, fmt.Errorf("%s: %w", f, errNoTokenizer)
	}
	size, err := f.size(t.file)
	if err != nil {
		return nil, err
	}
	if t.file == tiktokenModel {
		if t.added, err = tiktokenAdded(c); err != nil {
			return nil, err
		}
	} else {
		t.unlisted = findUnlisted(f, c)
	}
	if t.hash, err = t.digest(); err != nil {
		return nil, err
	}
	if size >= minCachedSize {
		key := t.hash
		if t.unlisted != nil {
			key ^= xxhash.Sum64String(chat.Array(t.unlisted...).String())
		}
		t.cache = openCache(key)
	}
	t.native.open = func() (*tokenizer.Tokenizer, error) {
		native, _, err := t.load()
		return native, err
	}
	return t, nil
}

func (t *lazyTokenizer) digest() (uint64, error) {
	file, err := os.Open(t.folder.path(t.file))
	if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }()
	h := xxhash.New()
	_, _ = h.Write(appendTokens(nil, t.added)) // a hash never fails
	_, err = io.Copy(h, file)
	return h.Sum64(), err
}

func (t *lazyTokenizer) load() (native *tokenizer.Tokenizer, tokens []vocab.Token, err error) {
	data, err := t.folder.read(t.file)
	if err != nil {
		return nil, nil, err
	}
	// What another tokenizer says must not enter the cache under this one's hash.
	if hash, _ := t.digest(); hash != t.hash {
		err = errors.New("the file changed while the model was open")
	} else if t.file == tiktokenModel {
		native, tokens, err = tokenizer.FromTiktoken(data, t.added, kimiPattern)
	} else {
		native, tokens, err = tokenizer.FromJSON(withTokens(data, t.unlisted))
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", t.folder.path(t.file), err)
	}
	return native, tokens, nil
}

// tokens returns the vocabulary. It runs once, before the model is shared.
func (t *lazyTokenizer) tokens() ([]vocab.Token, error) {
	if tokens, ok := t.cache.tokens(); ok {
		return tokens, nil
	}
	native, tokens, err := t.load()
	if err != nil {
		return nil, err
	}
	t.native.value, t.native.made = native, true
	tokens = sortTokens(tokens)
	t.cache.putTokens(tokens)
	return tokens, nil
}

// sortTokens orders tokens by ID: in linear time if the IDs run from 0 without a gap, as they nearly always do.
// Otherwise it leaves them to vocab.New.
func sortTokens(tokens []vocab.Token) []vocab.Token {
	sorted, seen := make([]vocab.Token, len(tokens)), make([]bool, len(tokens))
	for _, t := range tokens {
		if t.ID < 0 || t.ID >= len(tokens) || seen[t.ID] {
			return tokens
		}
		sorted[t.ID], seen[t.ID] = t, true
	}
	return sorted
}

// encode returns the IDs of text. With ordinary, an added token's spelling is text like any other.
func (t *lazyTokenizer) encode(text string, ordinary bool) ([]int, error) {
	native, err := t.native.get()
	if err != nil {
		return nil, err
	}
	encode := native.Encode
	if ordinary {
		encode = native.EncodeOrdinary
	}
	parts := []string{text}
	if t.file == tiktokenModel {
		parts = cutLongRuns(text)
	}
	var ids []int
	for _, part := range parts {
		more, err := encode(part)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", t.folder.path(t.file), err)
		}
		ids = append(ids, more...)
	}
	return ids, nil
}

func (t *lazyTokenizer) encodeCached(text string) ([]int, error) {
	if ids, ok := t.cache.encoding(text); ok {
		return ids, nil
	}
	ids, err := t.encode(text, false)
	if err == nil {
		t.cache.putEncoding(text, ids)
	}
	return ids, err
}
