package written

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/traffic"
	"github.com/tokenzero/tokenzero/model"
)

// Fits returns an error if token IDs are another tokenizer's, going by the text or the message that came with them.
// A parser may have changed those, and that may be the very bug, so half of their words are enough.
func Fits(m *model.Model, ids []int, text *string, message chat.Message) error {
	for _, id := range ids {
		if id >= m.Vocab().Size() {
			return fmt.Errorf("token ID %d is outside the vocabulary of %s: is that the server's model?", id, m.Name())
		}
	}
	said := message.ReasoningText() + " " + message.ContentText()
	if text != nil {
		said = *text + " " + said
	}
	for _, call := range message.ToolCalls {
		said += " " + call.Name
	}
	decoded := m.Vocab().Decode(ids)
	words := strings.FieldsFunc(said, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	words = words[:min(len(words), 200)]
	found := lo.CountBy(words, func(word string) bool { return strings.Contains(decoded, word) })
	if 2*found < len(words) {
		return fmt.Errorf("the token IDs do not spell the server's text with the tokenizer of %s: they read %q for %q",
			m.Name(), safetext.Head(decoded, 60), safetext.Head(strings.TrimSpace(said), 60))
	}
	return nil
}

// markupTokens is more than any family writes around one call, or around reasoning.
const markupTokens = 48

// Length returns about how many tokens an exchange's output has, and no fewer. It saves the work,
// and returns 0, for one that cannot be longer than a known length.
func Length(m *model.Model, e *traffic.Exchange, known int) int {
	text, markup := "", 0
	if e.Output != nil {
		text = *e.Output
	} else {
		text, markup = e.Message.ReasoningText()+e.Message.ContentText(), markupTokens
		for _, call := range e.Message.ToolCalls {
			// Some families put tags around each argument.
			text, markup = text+call.Name+call.Arguments, markup+markupTokens+8*strings.Count(call.Arguments, `":`)
		}
	}
	if len(e.IDs) > 0 || len(text)+markup <= known {
		return len(e.IDs)
	}
	ids, _ := m.Encode(text) // what cannot be encoded is not played
	return len(ids) + markup
}
