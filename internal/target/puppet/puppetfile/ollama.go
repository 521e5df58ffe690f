package puppetfile

import (
	"slices"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/model"
)

// forOllama returns a tokenizer that behaves in a Llama as it does in the model that Ollama serves.
// With converted, it is not from the user's file.
func forOllama(tokenizer []entry, m *model.Model, converted bool) []entry {
	// Ollama's converter writes the stop tokens of generation_config.json too, as a list that its Llama does not read.
	var stops []int
	for _, name := range stopNames {
		stops = append(stops, numbers(tokenizer, stopKey(name))...)
	}
	stops = append(stops, numbers(tokenizer, "tokenizer.ggml.eos_token_ids")...)
	if converted {
		stops = append(stops, m.StopIDs()...)
	}
	for i, stop := range lo.Subset(lo.Uniq(stops), 0, uint(len(stopNames))) {
		tokenizer = with(tokenizer, number(stopKey(stopNames[i]), stop))
	}
	if textOf(tokenizer, kindKey) != converter().PiecesKind {
		return tokenizer
	}
	// Its Llama does not know this kind either. It is SentencePiece's, with the tokens in the order of their scores.
	scores := make([]any, len(texts(tokenizer, tokensKey)))
	for id := range scores {
		scores[id] = float32(-id)
	}
	return with(tokenizer, text(kindKey, "llama"), text("tokenizer.ggml.pre", "default"),
		list("tokenizer.ggml.scores", typeFloat32, scores), flag("tokenizer.ggml.add_space_prefix", false))
}

// with returns the header with these entries in place of any under the same keys.
func with(header []entry, entries ...entry) []entry {
	for _, e := range entries {
		header = append(slices.DeleteFunc(header, func(old entry) bool { return old.key == e.key }), e)
	}
	return header
}
