package infer

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/vocab"
)

// An alphabet is the 256 bytes and a model's added tokens. It spells any turn with its markers
// whole, so a family can be tried without loading the tokenizer or compiling for its vocabulary.
type alphabet struct {
	vocab   *vocab.Vocab
	stopIDs []int
	byText  map[string]int
	lengths [256][]int // of the added tokens that start with each byte, longest first
}

func newAlphabet(full *vocab.Vocab, stopIDs []int) *alphabet {
	a := &alphabet{byText: map[string]int{}}
	tokens := make([]vocab.Token, 256)
	for b := range tokens {
		tokens[b] = vocab.Token{ID: b, Text: string([]byte{byte(b)})}
	}
	for _, token := range full.Added() {
		if strings.TrimSpace(token.Text) == "" || slices.Contains(stopIDs, token.ID) {
			continue
		}
		token.ID = len(tokens)
		tokens = append(tokens, token)
	}
	for _, id := range stopIDs {
		a.stopIDs = append(a.stopIDs, len(tokens))
		tokens = append(tokens, vocab.Token{ID: len(tokens), Text: full.Text(id), Added: true, Special: true})
	}
	for _, token := range tokens[256:] {
		if token.Text == "" {
			continue
		}
		a.byText[token.Text] = token.ID
		if lengths := &a.lengths[token.Text[0]]; !slices.Contains(*lengths, len(token.Text)) {
			*lengths = append(*lengths, len(token.Text))
			slices.SortFunc(*lengths, func(x, y int) int { return y - x })
		}
	}
	a.vocab, _ = vocab.New(len(tokens), tokens) // the IDs are in range and distinct
	return a
}

// added returns the longest added token that text starts with.
func (a *alphabet) added(text string) (id, length int) {
	for _, n := range a.lengths[text[0]] {
		if id, ok := a.byText[text[:min(n, len(text))]]; ok {
			return id, min(n, len(text))
		}
	}
	return 0, 0
}

func (a *alphabet) encode(text string) []int {
	var ids []int
	for text != "" {
		id, n := a.added(text)
		if n == 0 {
			id, n = int(text[0]), 1
		}
		ids = append(ids, id)
		text = text[n:]
	}
	return ids
}
