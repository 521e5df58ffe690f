// Package callspans finds the calls in a generation: where each one's name, keys,
// values and markup stand. It reads
// the literals of the case's grammar, and falls back on the case's message where
// the grammar does not describe what the model wrote.
package callspans

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
)

// Layout is a generation taken apart.
type Layout struct {
	Tokens
	Tags     []Tag    // the calls that the grammar describes
	Triggers []string // the grammar's
	Visible  int      // where reasoning is over, or 0
	Calls    []Call
	Blocks   []Block
	// Answer is content that a schema binds, as a call without a name. It is nil if there is none.
	Answer *Call
}

// Call is one tool call in the text.
type Call struct {
	// Span is all of the call if it has a Tag, and otherwise runs from its name to its last value.
	Span
	Tag    *Tag
	Name   string
	NameAt Span

	Arguments chat.Value // absent if they could not be found
	JSON      bool       // they are spelled as one JSON object, and not in markup
	Bare      bool       // that object's keys are bare, and its strings are raw text between two of Quote
	Quote     string
	Body      Span     // holds the members
	Members   []Member // in the order of Arguments
}

// read takes a generation apart. The request and the message may be nil.
func read(t Tokens, format grammar.Format, request *chat.Request, message *chat.Message) *Layout {
	reader := tagReader{vocab: t.Vocab}
	if request != nil {
		reader.tools = append([]chat.Tool{}, request.Tools...)
	}
	reader.walk(format, grammar.Format{}, nil)
	l := &Layout{Tokens: t, Tags: reader.tags, Triggers: reader.triggers(format)}
	l.Visible = l.reasoningEnd(&reader, format, message)
	l.Calls = l.taggedCalls(message)
	sameName := func(c Call, want chat.ToolCall) bool { return c.Name == want.Name }
	if message != nil && !slices.EqualFunc(l.Calls, message.ToolCalls, sameName) {
		l.Calls = l.namedCalls(*message)
	}
	for _, call := range l.Calls {
		l.addToBlock(call)
	}
	if len(l.Calls) == 0 {
		l.Answer = l.answer(request, reader.answers)
	}
	return l
}

// answer finds the JSON object that the response format asks for. Without a
// request, the grammar's only schema outside its calls stands for that format.
func (l *Layout) answer(request *chat.Request, schemas []chat.Value) *Call {
	at := skipSpace(l.Text, l.Visible)
	switch {
	case request != nil && request.ResponseSchema().Given():
		schemas, at = []chat.Value{request.ResponseSchema()}, at+max(0, strings.IndexByte(l.Text[at:], '{'))
	case request != nil, len(schemas) != 1:
		return nil
	}
	object, end, ok := jsonAt(l.Text, at)
	if !ok || object.Kind() != chat.KindObject {
		return nil
	}
	answer := &Call{Span: Span{at, end}, Tag: &Tag{Parameters: schemas[0]}}
	answer.readJSON(l.Text, object, answer.Span)
	return answer
}

// reasoningEnd returns the end of the prose tag that the grammar begins with, or
// else of the marker after the message's reasoning.
func (l *Layout) reasoningEnd(r *tagReader, format grammar.Format, message *chat.Message) int {
	if message != nil && message.ReasoningText() != "" {
		if i := strings.Index(l.Text, message.ReasoningText()); i >= 0 {
			end := skipSpace(l.Text, i+len(message.ReasoningText()))
			if markers := l.Markers(Span{end, len(l.Text)}); len(markers) > 0 && markers[0].Start == end {
				return markers[0].End
			}
			return end
		}
	}
	if tag := ReasoningTag(format); !tag.IsZero() && strings.HasPrefix(l.Text, r.literal(tag.Get("begin"))) {
		end := r.ends(tag)[0]
		if i := strings.Index(l.Text, end); i >= 0 {
			return i + len(end)
		}
	}
	return 0
}

// ReasoningTag returns the tag of free text that a grammar begins with, or a zero format.
func ReasoningTag(f grammar.Format) grammar.Format {
	for children := f.Children(); len(children) > 0; children = f.Children() {
		switch {
		case f.Type() == "tag" && strings.HasPrefix(children[0].Type(), "any_"):
			return f
		case f.Type() != "sequence" && f.Type() != "optional":
			return grammar.Format{}
		}
		f = children[0]
	}
	return grammar.Format{}
}

// arguments returns the arguments of a message's call, or an absent value.
func arguments(message *chat.Message, index int) chat.Value {
	if message == nil || index >= len(message.ToolCalls) {
		return chat.Value{}
	}
	parsed, _ := chat.Parse([]byte(message.ToolCalls[index].Arguments)) // absent, if they are no JSON
	return parsed
}

// taggedCalls finds the calls that begin as one of the grammar's tags does.
func (l *Layout) taggedCalls(message *chat.Message) []Call {
	var calls []Call
	for at := l.Visible; at < len(l.Text); {
		tag := l.tagAt(at)
		if tag == nil {
			at++
			continue
		}
		begin, _ := tag.beginsAt(l.Text[at:])
		begin += at
		call := Call{Tag: tag, Name: tag.Name, NameAt: Span{begin + tag.nameAt, begin + tag.nameAt + len(tag.Name)}}
		body := begin + len(tag.begin)
		limit := l.closer(tag, body).Start
		if slices.Contains(tag.ends, "") {
			limit = len(l.Text)
		}
		end := call.readArguments(l.Text, body, limit, arguments(message, len(calls)))
		closer := l.closer(tag, end)
		if !call.JSON {
			call.Body.End = closer.Start
		}
		call.Span = Span{at, closer.End}
		calls, at = append(calls, call), closer.End
	}
	return calls
}

// tagAt returns the tag with the longest beginning that stands at an offset.
func (l *Layout) tagAt(at int) (found *Tag) {
	for i, tag := range l.Tags {
		if _, ok := tag.beginsAt(l.Text[at:]); ok && (found == nil || len(tag.begin) > len(found.begin)) {
			found = &l.Tags[i]
		}
	}
	return found
}

// closer returns the first end of a tag from an offset. The stop token may be that end.
func (l *Layout) closer(tag *Tag, from int) Span {
	first := Span{len(l.Text), len(l.Text)}
	for _, end := range tag.ends {
		if i := strings.Index(l.Text[from:], end); i >= 0 && from+i < first.Start {
			first = Span{from + i, from + i + len(end)}
		}
	}
	return first
}

// namedCalls finds the message's calls by their names.
func (l *Layout) namedCalls(message chat.Message) []Call {
	var calls []Call
	at := l.Visible
	content := strings.TrimSpace(message.ContentText())
	for i, want := range message.ToolCalls {
		name, found := findWord(l.Text, at, want.Name)
		// Content may mention the tool, and may stand before or after the calls.
		if start := strings.Index(l.Text[at:], content); i == 0 && start >= 0 && at+start <= name.Start {
			if later, ok := findWord(l.Text, at+start+len(content), want.Name); ok {
				name = later
			}
		}
		if !found {
			return calls
		}
		call := Call{Name: want.Name, NameAt: name}
		at = call.readArguments(l.Text, name.End, name.End, arguments(&message, i))
		call.Span = Span{name.Start, at}
		calls = append(calls, call)
	}
	return calls
}
