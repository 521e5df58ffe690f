package snapshot

import (
	"math"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
)

// style holds the habits that show in nearly every answer of a front end. A file says them once,
// so that a change of habit is one line, and writes an answer only where it departs from the case's message.
type style struct {
	CompactArguments bool `json:"compact_arguments"` // {"a":1}, and not {"a": 1}
	StopWithCalls    bool `json:"stop_with_calls"`   // finish_reason is not tool_calls
	EmptyContent     bool `json:"empty_content"`     // no content is "", and not null
}

// styleOf returns the style in which the entries' answers take the least room.
func styleOf(entries []*entry) (best style) {
	least := math.MaxInt
	for bits := range 8 {
		s, size := style{bits&1 != 0, bits&2 != 0, bits&4 != 0}, 0
		for _, e := range entries {
			if len(e.asked) > 0 {
				size += len(s.write(e.asked[0].Answer).String())
			}
		}
		if size < least {
			best, least = s, size
		}
	}
	return best
}

func (s style) spell(arguments chat.Value) string {
	if s.CompactArguments {
		return arguments.String()
	}
	return arguments.Spaced()
}

func (s style) finishReason(m chat.Message) string {
	if len(m.ToolCalls) > 0 && !s.StopWithCalls {
		return "tool_calls"
	}
	return "stop"
}

// write returns an answer as a file has it. Arguments are an object if the style spells them, and else their text.
func (s style) write(a Answer) chat.Value {
	if a.Failure != "" {
		return chat.String(string(a.Failure))
	}
	v, m := chat.Object(), a.Message
	if m.Reasoning != nil {
		v = v.With("reasoning", chat.String(*m.Reasoning))
	}
	if m.Content == nil && s.EmptyContent {
		v = v.With("content", chat.Null())
	} else if m.Content != nil && (*m.Content != "" || !s.EmptyContent) {
		v = v.With("content", chat.String(*m.Content))
	}
	if len(m.ToolCalls) > 0 {
		v = v.With("calls", chat.ArrayOf(m.ToolCalls, s.writeCall))
	}
	if a.FinishReason != s.finishReason(m) {
		v = v.With("finish_reason", chat.String(a.FinishReason))
	}
	if a.Malformed {
		v = v.With("malformed", chat.Bool(true))
	}
	return v
}

func (s style) writeCall(call chat.ToolCall) chat.Value {
	arguments, err := chat.Parse([]byte(call.Arguments))
	if err != nil || arguments.Kind() != chat.KindObject || s.spell(arguments) != call.Arguments {
		arguments = chat.String(call.Arguments)
	}
	v := chat.Object().With("name", chat.String(call.Name)).With("arguments", arguments)
	if call.ID != "" {
		v = v.With("id", chat.String(call.ID))
	}
	return v
}

// read undoes write.
func (s style) read(v chat.Value) (a Answer) {
	if v.Kind() == chat.KindString {
		return Answer{Failure: Failure(v.Text())}
	}
	if reasoning := v.Get("reasoning"); reasoning.Given() {
		a.Message.Reasoning = new(reasoning.Text())
	}
	if content := v.Get("content"); content.Given() || content.IsZero() && s.EmptyContent {
		a.Message.Content = new(content.Text())
	}
	for _, item := range v.Get("calls").Items() {
		arguments := item.Get("arguments")
		call := chat.ToolCall{ID: item.Get("id").Text(), Name: item.Get("name").Text(), Arguments: arguments.Text()}
		if arguments.Kind() == chat.KindObject {
			call.Arguments = s.spell(arguments)
		}
		a.Message.ToolCalls = append(a.Message.ToolCalls, call)
	}
	a.FinishReason, a.Malformed = s.finishReason(a.Message), v.Get("malformed").True()
	if reason := v.Get("finish_reason"); reason.Given() {
		a.FinishReason = reason.Text()
	}
	return a
}

// usualAnswer returns the answer that a file leaves out: the entry's message, whatever the style.
func usualAnswer(e *entry) chat.Value {
	m, known := e.expected()
	if !known {
		return chat.Value{}
	}
	a := Answer{Reply: frontend.Reply{Message: m, FinishReason: style{}.finishReason(m)}}.withoutChance(e.Completion)
	if m.ContentText() == "" {
		a.Message.Content = nil
	}
	for i, call := range m.ToolCalls {
		if arguments, err := chat.Parse([]byte(call.Arguments)); err == nil {
			a.Message.ToolCalls[i].Arguments = arguments.Spaced()
		}
	}
	return style{}.write(a)
}
