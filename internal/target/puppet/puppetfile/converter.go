package puppetfile

import (
	_ "embed"
	"encoding/json"
	"slices"
	"sync"
)

//go:embed converter.json
var converterJSON []byte

// converterFacts holds what llama.cpp's converter knows of tokenizers.
type converterFacts struct {
	// FurtherStops are the stop tokens that it writes beside eos, by the model_type of config.json.
	FurtherStops map[string]map[string]string `json:"further_stops"`
	Tiktoken     string                       // the pre-tokenizer of a tiktoken file
	// The tokenizer whose tokens are text with ▁ for a space, and not bytes.
	PiecesKind string `json:"pieces_kind"`
	// Its special tokens that the converter lets the parser see.
	VisiblePieces []string `json:"visible_pieces"`
	PreTokenizers []struct {
		Name         string
		Splits       []string
		IgnoreMerges bool `json:"ignore_merges"` // only for tokenizers that say so
	} `json:"pre_tokenizers"`
}

var converter = sync.OnceValue(func() (c converterFacts) {
	if err := json.Unmarshal(converterJSON, &c); err != nil {
		panic(err)
	}
	return c
})

// preTokenizer returns llama.cpp's name for a way of cutting text, or "".
func (c converterFacts) preTokenizer(splits []string, ignoreMerges bool) string {
	for _, known := range c.PreTokenizers {
		if slices.Equal(known.Splits, splits) && (ignoreMerges || !known.IgnoreMerges) {
			return known.Name
		}
	}
	return ""
}
