package model

import (
	"fmt"
	"math"
	"strconv"
	"unicode"

	"github.com/tokenzero/tokenzero/vocab"
)

// A tiktoken file holds only ranks. The rest is Moonshot's, from the
// tokenization_kimi.py that ships with Kimi's models.
const (
	kimiPattern = `[\p{Han}]+` +
		`|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]*` +
		`[\p{Ll}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?` +
		`|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]+` +
		`[\p{Ll}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?` +
		`|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`
	kimiReserved = 256    // added tokens that follow the ranks
	kimiMaxRun   = 25_000 // characters in a row that are all spaces, or none
)

// tiktokenAdded returns the added tokens: those that tokenizer_config.json
// names, and a reserved one for every other ID in their range.
func tiktokenAdded(c config) ([]vocab.Token, error) {
	var tokens []vocab.Token
	first, named := math.MaxInt32, map[int]bool{}
	for _, m := range c.tokenizer.Get("added_tokens_decoder").Members() {
		id, err := strconv.ParseUint(m.Key, 10, 30)
		text := m.Value.Get("content").Text()
		if err != nil || text == "" {
			return nil, fmt.Errorf("%s: added_tokens_decoder[%q]: want an ID with its content",
				c.folder.path(tokenizerConfig), m.Key)
		}
		special := m.Value.Get("special").True()
		tokens = append(tokens, vocab.Token{ID: int(id), Text: text, Added: true, Special: special})
		first, named[int(id)] = min(first, int(id)), true
	}
	if len(tokens) == 0 {
		return nil, fmt.Errorf("%s: %s needs added_tokens_decoder", c.folder.path(tokenizerConfig), tiktokenModel)
	}
	for id := first; id < first+kimiReserved; id++ {
		if !named[id] {
			text := fmt.Sprintf("<|reserved_token_%d|>", id)
			tokens = append(tokens, vocab.Token{ID: id, Text: text, Added: true, Special: true})
		}
	}
	return tokens, nil
}

// cutLongRuns cuts text where Kimi's tokenizer does, because tiktoken takes quadratic time on a long run.
func cutLongRuns(text string) []string {
	var parts []string
	start, run, spaces := 0, 0, false
	for i, r := range text {
		if unicode.IsSpace(r) != spaces {
			run, spaces = 0, !spaces
		}
		run++
		if run > kimiMaxRun {
			parts = append(parts, text[start:i])
			start, run = i, 1
		}
	}
	return append(parts, text[start:])
}
