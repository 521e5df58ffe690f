package builder

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
)

// nextMessage is what stands between a body and the next header.
func (b Builder) nextMessage() string { return b.Spec.Channels.End() + b.Spec.Channels.Start }

// messages is a turn of addressed messages: any number with one of the aside
// headers, and then calls or a message with one of the answer headers. The
// last message ends in a stop token, which XGrammar never matches as text.
func (b Builder) messages() grammar.Format {
	c, text := b.Spec.Channels, grammar.Text(b.Spec.Grammar.Excludes...)
	answer, hasAnswer := b.answer()
	asides := c.Headers.Reasoning
	if !hasAnswer { // other content would spoil the JSON
		answer, asides = text, slices.Concat(asides, c.Headers.Aside)
	}
	var before, headers, last []grammar.Format
	for _, header := range asides {
		before = append(before, grammar.Tag(header+c.BodyOpen, text, b.nextMessage()))
	}
	for _, header := range c.Headers.Answer {
		if hasAnswer && slices.Contains(c.Headers.Aside, header) { // a template may write empty content before calls
			before = append(before, grammar.Const(header+c.BodyOpen+b.nextMessage()))
		}
		headers = append(headers, grammar.Const(header+c.BodyOpen))
	}
	if b.mode() != chat.None {
		last = append(last, b.callMessages())
	}
	if !b.forced() {
		last = append(last, grammar.Sequence(oneOf(headers), answer))
	}
	parts := withConst(nil, b.Start.Owed)
	if before != nil {
		parts = append(parts, grammar.Star(oneOf(before)))
	}
	turn := sequence(append(parts, oneOf(last)))
	if c.Closed {
		turn, answer = grammar.Sequence(turn, grammar.Const(c.End())), grammar.Sequence(answer, grammar.Const(c.End()))
	}
	switch {
	case b.Start.Phase == syntax.After && !b.forced():
		return answer
	case b.Start.Phase == syntax.After, b.Start.Phase == syntax.Inside:
		return grammar.Sequence(grammar.Tag("", text, b.nextMessage()), turn)
	}
	return turn
}

// callMessages addresses each call to its tool, in a message of its own.
func (b Builder) callMessages() grammar.Format {
	c := b.Spec.Channels
	var types, calls []grammar.Format
	for _, contentType := range c.Headers.ContentTypes {
		types = append(types, grammar.Const(contentType+c.BodyOpen))
	}
	for _, tool := range b.Request.CallableTools() {
		for _, header := range c.Headers.Call {
			header = strings.ReplaceAll(header, syntax.Name, tool.Name)
			switch section := b.Spec.Calls.Section; {
			case section != nil:
				calls = append(calls, b.call(header+c.BodyOpen+section.Open, tool, section.Close)...)
			case b.Spec.Calls.JSON != "":
				calls = append(calls, b.call(header+c.BodyOpen, tool, "")...)
			case types != nil:
				body := grammar.Sequence(grammar.Or(types...), b.arguments(tool))
				calls = append(calls, grammar.Tag(header, body, ""))
			default:
				calls = append(calls, grammar.Tag(header+c.BodyOpen, b.arguments(tool), ""))
			}
		}
	}
	if b.Spec.Limits.OneCall { // as in Harmony, where a call ends in a stop token
		return grammar.Or(calls...)
	}
	return b.list(b.nextMessage(), calls)
}
