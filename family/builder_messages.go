package family

import (
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/syntax"
)

// nextMessage is what stands between a body and the next header.
func (b builder) nextMessage() string { return b.syntax.Channels.Ends[0] + b.syntax.Channels.Start }

// messages is a turn of addressed messages: any number with one of the aside
// headers, and then calls or a message with one of the answer headers. The
// last message ends in a stop token, which XGrammar never matches as text.
func (b builder) messages(asides, answers []string, calls func() grammar.Format) grammar.Format {
	c, text := b.syntax.Channels, grammar.Text(b.family.excludes...)
	var before, headers, last []grammar.Format
	for _, header := range asides {
		before = append(before, grammar.Tag(header+c.BodyOpen, text, b.nextMessage()))
	}
	for _, header := range answers {
		headers = append(headers, grammar.Const(header+c.BodyOpen))
	}
	answer, hasAnswer := b.answer()
	if !hasAnswer {
		answer = text
	}
	if b.mode() != chat.None {
		last = append(last, calls())
	}
	if !b.forced() {
		last = append(last, grammar.Sequence(oneOf(headers), answer))
	}
	turn := grammar.Sequence(grammar.Star(oneOf(before)), oneOf(last))
	switch {
	case b.start.Phase == syntax.After && !b.forced():
		return answer
	case b.start.Phase == syntax.After, b.start.Phase == syntax.Inside:
		return grammar.Sequence(grammar.Tag("", text, b.nextMessage()), turn)
	}
	return turn
}
