package tokens

import (
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
)

// SpecialField is our own field of a grammar's top node, which XGrammar passes over.
const SpecialField = "special_tokens"

// MaskSpecial marks a grammar under which the engine admits no special token but a stop token, not even inside a
// string.
func MaskSpecial(f grammar.Format) grammar.Format { return f.With(SpecialField, chat.Bool(false)) }

// MasksSpecial reports whether f has the mark of [MaskSpecial].
func MasksSpecial(f grammar.Format) bool {
	mark := f.Get(SpecialField)
	return mark.Given() && !mark.True()
}

// gbnfField is another such field. It holds the text that the engine feeds the grammar before the output.
const gbnfField = "llama_cpp_prefill"

// MarkGBNF marks a grammar that llama.cpp runs with its own engine. XGrammar only stands in for that.
func MarkGBNF(f grammar.Format, prefill string) grammar.Format {
	return f.With(gbnfField, chat.String(prefill))
}

// GBNF reports whether f has the mark of [MarkGBNF], and returns its prefill.
func GBNF(f grammar.Format) (prefill string, marked bool) {
	return f.Get(gbnfField).Text(), f.Get(gbnfField).Given()
}
