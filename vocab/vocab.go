// Package vocab holds the bytes and flags of a model's tokens: all of them, or
// only those that a case file carries.
package vocab

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
)

// maxSize is far above any real vocabulary, and keeps a mask under a megabyte.
const maxSize = 1 << 22

// Token is one entry of a vocabulary.
type Token struct {
	ID      int
	Text    string // the token's bytes, which need not be valid UTF-8
	Added   bool   // a marker: the tokenizer matches it whole, before ordinary text
	Special bool   // an added token that decoding with skip_special_tokens drops
}

// Vocab maps token IDs to tokens. It is immutable and safe for concurrent use.
// An ID below Size may have no token: it is padding, or a case file left it out.
type Vocab struct {
	size   int
	tokens []Token // by rising ID
	added  []Token
	bytes  [256]*Token // the first ordinary token of each byte
	byText func() map[string]int
}

// New returns the vocabulary of a model with size logits. It keeps the slice.
func New(size int, tokens []Token) (*Vocab, error) {
	if size <= 0 || size > maxSize {
		return nil, fmt.Errorf("vocabulary size %d is outside the limit of 1 to %d", size, maxSize)
	}
	slices.SortFunc(tokens, func(a, b Token) int { return cmp.Compare(a.ID, b.ID) })
	v := &Vocab{size: size, tokens: tokens}
	for i, token := range tokens {
		switch {
		case token.ID < 0 || token.ID >= size:
			return nil, fmt.Errorf("token ID %d is outside the vocabulary of %d", token.ID, size)
		case i > 0 && tokens[i-1].ID == token.ID:
			return nil, fmt.Errorf("token ID %d is defined twice", token.ID)
		case token.Added || token.Special:
			tokens[i].Added = true
			v.added = append(v.added, tokens[i])
		case len(token.Text) == 1 && v.bytes[token.Text[0]] == nil:
			v.bytes[token.Text[0]] = &tokens[i]
		}
	}
	v.byText = sync.OnceValue(v.indexByText)
	return v, nil
}

// Size returns the model's vocabulary size, which is the size of a mask.
func (v *Vocab) Size() int { return v.size }

// Len returns the number of tokens that are defined.
func (v *Vocab) Len() int { return len(v.tokens) }

// All yields the defined tokens by rising ID.
func (v *Vocab) All() iter.Seq[Token] { return slices.Values(v.tokens) }

// Added returns the added tokens by rising ID, which the caller must not change.
func (v *Vocab) Added() []Token { return v.added }

// Token returns the token with an ID.
func (v *Vocab) Token(id int) (Token, bool) {
	if id >= 0 && id < len(v.tokens) && v.tokens[id].ID == id {
		return v.tokens[id], true
	}
	i, found := slices.BinarySearchFunc(v.tokens, id, func(t Token, id int) int { return cmp.Compare(t.ID, id) })
	if !found {
		return Token{}, false
	}
	return v.tokens[i], true
}

// Text returns a token's bytes, or "" for an ID without a token.
func (v *Vocab) Text(id int) string {
	token, _ := v.Token(id)
	return token.Text
}

// Decode returns the bytes of the tokens, special ones included.
func (v *Vocab) Decode(ids []int) string {
	var text strings.Builder
	for _, id := range ids {
		text.WriteString(v.Text(id))
	}
	return text.String()
}

// Lookup returns the ID of the token with exactly this text. An added token wins over an ordinary one.
func (v *Vocab) Lookup(text string) (int, bool) {
	for _, token := range v.added { // markers are what callers mostly want, and need no index
		if token.Text == text {
			return token.ID, true
		}
	}
	id, ok := v.byText()[text]
	return id, ok
}

func (v *Vocab) indexByText() map[string]int {
	index := make(map[string]int, len(v.tokens))
	for _, token := range v.tokens {
		if _, taken := index[token.Text]; !taken && !token.Added {
			index[token.Text] = token.ID
		}
	}
	return index
}

// SpellBytes returns text as one ordinary token per byte, markers included.
func (v *Vocab) SpellBytes(text string) ([]int, error) {
	ids := make([]int, len(text))
	for i := range len(text) {
		token := v.bytes[text[i]]
		if token == nil {
			return nil, fmt.Errorf("the vocabulary has no token for the byte %#02x", text[i])
		}
		ids[i] = token.ID
	}
	return ids, nil
}
