package chat

import (
	"fmt"
	"strings"
)

// Message is one turn of a conversation. Content and Reasoning are pointers
// because templates and clients tell "" from null.
type Message struct {
	Role       string
	Content    *string
	Reasoning  *string // read from "reasoning" or "reasoning_content"
	ToolCalls  []ToolCall
	ToolCallID string // the call that a "tool" message answers
	Name       string
	Extra      Value // any other members

	// AsWritten is the message as a decoded request spelled it, such as with content parts or
	// reasoning_content. It is absent for the usual spelling, and ignored once another field is changed.
	AsWritten Value
}

// ToolCall is an assistant's call of a function.
type ToolCall struct {
	ID        string
	Name      string
	Arguments string // JSON text as the model spelled it; not always valid
}

// ContentText returns the content, or "" if there is none.
func (m Message) ContentText() string { return optional(m.Content, String).text }

// ReasoningText returns the reasoning, or "" if there is none.
func (m Message) ReasoningText() string { return optional(m.Reasoning, String).text }

// DecodeMessage reads a message. Content given as parts is joined with newlines,
// and "thinking" parts are its reasoning.
func DecodeMessage(v Value) (Message, error) {
	f := readFields(v)
	m := Message{
		Role:       f.requiredText("role"),
		Reasoning:  f.optionalText("reasoning"),
		ToolCalls:  takeList(f, "tool_calls", decodeToolCall),
		ToolCallID: f.text("tool_call_id"),
		Name:       f.text("name"),
	}
	if reasoning := f.optionalText("reasoning_content"); m.Reasoning == nil {
		m.Reasoning = reasoning
	}
	if f.rest.Get("content").kind == KindArray {
		m.joinParts(takeList(f, "content", decodePart))
	} else {
		m.Content = f.optionalText("content")
	}
	m.Extra = f.extra()
	return m, f.err
}

// part is one item of content that is given as a list.
type part struct {
	text     string
	thinking bool
}

func decodePart(v Value) (part, error) {
	text, thinking := v.Get("text"), v.Get("thinking")
	switch {
	case v.kind == KindString:
		return part{text: v.text}, nil
	case text.kind == KindString:
		return part{text: text.text}, nil
	case v.Get("refusal").kind == KindString:
		return part{text: v.Get("refusal").text}, nil
	case thinking.kind == KindString:
		return part{thinking.text, true}, nil
	case thinking.kind == KindArray: // Mistral nests text parts in it
		f := readFields(v)
		var inner Message
		inner.joinParts(takeList(f, "thinking", decodePart))
		return part{inner.ContentText(), true}, f.err
	}
	return part{}, fmt.Errorf("only text parts are supported, got type %s", v.Get("type"))
}

func (m *Message) joinParts(parts []part) {
	var content, reasoning []string
	for _, p := range parts {
		if p.thinking {
			reasoning = append(reasoning, p.text)
		} else {
			content = append(content, p.text)
		}
	}
	m.Content = new(strings.Join(content, "\n"))
	if m.Reasoning == nil && reasoning != nil {
		m.Reasoning = new(strings.Join(reasoning, "\n"))
	}
}

func decodeToolCall(v Value) (ToolCall, error) {
	f := readFields(v)
	function := readFields(f.take("function"))
	call := ToolCall{ID: f.text("id"), Name: function.requiredText("name"), Arguments: "{}"}
	if arguments := function.take("arguments"); arguments.kind == KindString {
		call.Arguments = arguments.text
	} else if arguments.Given() {
		call.Arguments = arguments.Spaced()
	}
	f.fail("function", function.err)
	return call, f.err
}

// decodeRequestMessage keeps the message's spelling, since a front end may read one spelling and drop another.
func decodeRequestMessage(v Value) (Message, error) {
	m, err := DecodeMessage(v)
	if !m.usualSpelling().Equal(v) {
		m.AsWritten = v
	}
	return m, err
}

// Value returns the message as a client sends it.
func (m Message) Value() Value {
	usual := m.usualSpelling()
	if m.AsWritten.Given() {
		if original, err := DecodeMessage(m.AsWritten); err == nil && original.usualSpelling().Equal(usual) {
			return m.AsWritten
		}
	}
	return usual
}

func (m Message) usualSpelling() Value {
	content := Null()
	if m.Content != nil {
		content = String(*m.Content)
	}
	return objectWithExtra(m.Extra,
		Member{"role", String(m.Role)},
		Member{"name", nonEmpty(m.Name)},
		Member{"tool_call_id", nonEmpty(m.ToolCallID)},
		Member{"content", content},
		Member{"reasoning", optional(m.Reasoning, String)},
		Member{"tool_calls", nonEmptyList(m.ToolCalls, ToolCall.value)},
	)
}

func (c ToolCall) value() Value {
	return Object(
		Member{"id", nonEmpty(c.ID)},
		Member{"type", String("function")},
		Member{"function", Object(Member{"name", String(c.Name)}, Member{"arguments", String(c.Arguments)})},
	)
}

// MarshalJSON writes the message as a server answers it: the reasoning stands
// under both of its names, because clients read one or the other.
func (m Message) MarshalJSON() ([]byte, error) {
	return m.usualSpelling().With("reasoning_content", optional(m.Reasoning, String)).MarshalJSON()
}

// UnmarshalJSON implements json.Unmarshaler with [DecodeMessage].
func (m *Message) UnmarshalJSON(data []byte) error { return unmarshal(data, m, DecodeMessage) }
