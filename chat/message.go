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

// DecodeMessage reads a message. Content given as text parts is joined with newlines.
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
		m.Content = new(strings.Join(takeList(f, "content", decodeTextPart), "\n"))
	} else {
		m.Content = f.optionalText("content")
	}
	m.Extra = f.extra()
	return m, f.err
}

func decodeTextPart(part Value) (string, error) {
	if text := part.Get("text"); text.kind == KindString {
		return text.text, nil
	}
	return "", fmt.Errorf("only text parts are supported, got type %s", part.Get("type"))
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

// Value returns the message as a client sends it.
func (m Message) Value() Value {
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
	return m.Value().With("reasoning_content", optional(m.Reasoning, String)).MarshalJSON()
}

// UnmarshalJSON implements json.Unmarshaler with [DecodeMessage].
func (m *Message) UnmarshalJSON(data []byte) error { return unmarshal(data, m, DecodeMessage) }
