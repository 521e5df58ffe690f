package tokens

import (
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
)

// SpecialField is our own field of a grammar's top node, which XGrammar passes over.
const SpecialField = "special_tokens"

// MaskSpecial marks a grammar under which the engine admits no special token but a stop token, not even inside a string.
func MaskSpecial(f grammar.Format) grammar.Format { return f.With(SpecialField, chat.Bool(false)) }

// MasksSpecial reports whether f has the mark of [MaskSpecial].
func MasksSpecial(f grammar.Format) bool {
	mark := f.Get(SpecialField)
	return mark.Given() && !mark.True()
}
