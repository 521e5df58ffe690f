// Package parser reads a model's output, as it streams, into reasoning, content
// and tool calls. Get a parser from a family's Processor.
//
// The events are the same for any chunking, but for where text is cut. A call
// is reported whole, once it has closed. A malformed call stays in the content,
// and one that a length limit cut off is dropped.
package parser

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/responsetemplate"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
	"github.com/tokenzero/tokenzero/vocab"
)

// Kind says what an [Event] carries.
type Kind int

// The kinds of event.
const (
	Reasoning Kind = iota + 1
	Content
	Call
)

// Event is the next piece of the message.
type Event struct {
	Kind Kind
	Text string        // valid UTF-8, for Reasoning and Content
	Call chat.ToolCall // for Call
	// Text is exactly the tokens from FirstToken up to EndToken, counted from 0.
	// Both are 0 if it starts or ends inside a token.
	FirstToken, EndToken int

	from, to int // the text's bytes in the output; equal if it is no such run
	spans    *CallSpans
	slip     string
}

// Config is what a parser knows before the output begins. It is low level:
// some fields have internal types, and only package family can fill them in.
type Config struct {
	Format  syntax.Format
	Start   syntax.Start
	Request chat.Request
	Vocab   *vocab.Vocab
	StopIDs []int
	// AnyTool reads calls of any name, for output whose request is unknown.
	AnyTool bool
	// CutIsReasoning reports text that was cut off before a needed closer as reasoning, not content.
	CutIsReasoning bool
	// Template, if set, takes the place of Format, and Prompt, the decoded prompt, that of Start.
	Template *responsetemplate.Template
	Prompt   string
}

// Parser reads one output. It is not safe for concurrent use.
type Parser struct {
	config  Config
	input   input
	reader  reader
	done    bool
	dropped string
	slip    string

	reasoning, content strings.Builder
	calls              []chat.ToolCall
	spans              []*CallSpans // their sections may not have ended yet
}

// reader turns whole characters, without the final stop token, into events.
type reader interface {
	read(text string) []Event
	finish(cut bool) (events []Event, dropped string)
}

// New returns a parser at the start of an output. It is low level: use a family Processor's NewParser.
func New(config Config) *Parser {
	p := &Parser{config: config, input: input{vocab: config.Vocab, stopIDs: config.StopIDs}}
	if config.Template != nil {
		p.reader = newTemplateReader(config)
	} else {
		p.reader = newTurnReader(config)
	}
	return p
}

// Feed reads the next tokens. Special tokens count as their text, and a stop token is dropped if it is the last.
func (p *Parser) Feed(ids ...int) []Event {
	if p.done {
		return nil
	}
	return p.record(p.reader.read(p.input.tokens(ids)))
}

// FeedText is [Parser.Feed] for text, which may be cut anywhere, even inside a character.
func (p *Parser) FeedText(text string) []Event {
	if p.done {
		return nil
	}
	return p.record(p.reader.read(p.input.text(text)))
}

// Finish ends the output, and returns what was held back. The reason is the
// engine's, "stop" or "length". With "", a missing stop token means "length".
func (p *Parser) Finish(reason string) []Event {
	if p.done {
		return nil
	}
	p.done = true
	rest, stopped := p.input.finish()
	// A missing stop token suggests a length limit, which keeps the calls before the cut. An unclosed
	// all-or-nothing section, such as K2 Horizon's, yields calls only if the caller says "length".
	section := p.config.Format.Calls.Section
	guessedCut := reason == "" && !stopped && (section == nil || !section.AllOrNothing)
	cut := reason == "length" || guessedCut
	if p.input.partial != "" && !cut { // a character that a limit cut in two is not the model's mistake
		rest += string(utf8.RuneError)
	}
	events := p.reader.read(rest)
	last, dropped := p.reader.finish(cut)
	p.dropped = dropped
	return p.record(append(events, last...))
}

// Dropped returns the unfinished markup that [Parser.Finish] left out of the message.
func (p *Parser) Dropped() string { return p.dropped }

// Message returns the assistant message that the events so far add up to.
func (p *Parser) Message() chat.Message {
	text := func(b *strings.Builder) *string {
		if b.Len() == 0 && !p.config.Format.NeverNull {
			return nil
		}
		return new(b.String())
	}
	return chat.Message{
		Role: "assistant", Reasoning: text(&p.reasoning), Content: text(&p.content), ToolCalls: slices.Clone(p.calls),
	}
}

func (p *Parser) record(events []Event) []Event {
	for i := range events {
		e := &events[i]
		switch e.Kind {
		case Reasoning:
			p.reasoning.WriteString(e.Text)
		case Content:
			p.content.WriteString(e.Text)
		case Call:
			e.Call.ID = cmp.Or(e.Call.ID, newCallID(p.config.Format.Calls.ID.Length))
			p.calls = append(p.calls, e.Call)
			p.slip = cmp.Or(p.slip, e.slip)
			if e.spans != nil {
				p.spans = append(p.spans, e.spans)
			}
		}
		e.FirstToken, e.EndToken = p.input.tokenRange(e.from, e.to)
	}
	return events
}

// newCallID makes up an ID, of length letters and digits if the template demands that.
func newCallID(length int) string {
	if length > 0 {
		const alphabet = digits + "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
		id := make([]byte, length)
		for i := range id {
			id[i] = alphabet[rand.IntN(len(alphabet))]
		}
		return string(id)
	}
	return fmt.Sprintf("call_%016x%08x", rand.Uint64(), rand.Uint32())
}
