package chat

import (
	"cmp"
	"errors"
	"strings"
)

// Delta is one step of a streamed assistant message.
type Delta struct {
	Role      string
	Reasoning *string
	Content   *string
	ToolCalls []ToolCallDelta
}

// ToolCallDelta is a piece of the call at Index. Names and arguments add up across deltas.
type ToolCallDelta struct {
	Index int
	ToolCall
}

// Join returns the message that a client builds from a stream, with the calls in order of first appearance.
func Join(deltas []Delta) Message {
	m := Message{Role: "assistant"}
	var reasoning, content []string
	var arguments [][]string
	position := map[int]int{}
	for _, d := range deltas {
		if d.Reasoning != nil {
			reasoning = append(reasoning, *d.Reasoning)
		}
		if d.Content != nil {
			content = append(content, *d.Content)
		}
		for _, piece := range d.ToolCalls {
			i, seen := position[piece.Index]
			if !seen {
				i, position[piece.Index] = len(arguments), len(arguments)
				m.ToolCalls = append(m.ToolCalls, ToolCall{})
				arguments = append(arguments, nil)
			}
			m.ToolCalls[i].ID = cmp.Or(m.ToolCalls[i].ID, piece.ID)
			m.ToolCalls[i].Name += piece.Name
			arguments[i] = append(arguments[i], piece.Arguments)
		}
	}
	for i, pieces := range arguments {
		m.ToolCalls[i].Arguments = strings.Join(pieces, "")
	}
	m.Reasoning, m.Content = joinPieces(reasoning), joinPieces(content)
	return m
}

func joinPieces(pieces []string) *string {
	if pieces == nil {
		return nil
	}
	return new(strings.Join(pieces, ""))
}

// MarshalJSON writes the delta of a chat.completion.chunk, with the reasoning under both of its names.
func (d Delta) MarshalJSON() ([]byte, error) {
	return Object(
		Member{"role", nonEmpty(d.Role)},
		Member{"reasoning", optional(d.Reasoning, String)},
		Member{"reasoning_content", optional(d.Reasoning, String)},
		Member{"content", optional(d.Content, String)},
		Member{"tool_calls", nonEmptyList(d.ToolCalls, ToolCallDelta.value)},
	).MarshalJSON()
}

func (c ToolCallDelta) value() Value {
	v := Object(Member{"index", Int(c.Index)}, Member{"id", nonEmpty(c.ID)})
	if c.Name != "" {
		v = v.With("type", String("function"))
	}
	return v.With("function", Object(Member{"name", nonEmpty(c.Name)}, Member{"arguments", String(c.Arguments)}))
}

// UnmarshalJSON implements json.Unmarshaler.
func (d *Delta) UnmarshalJSON(data []byte) error { return unmarshal(data, d, decodeDelta) }

func decodeDelta(v Value) (Delta, error) {
	f := readFields(v)
	return Delta{
		Role:      f.text("role"),
		Reasoning: cmp.Or(f.optionalText("reasoning"), f.optionalText("reasoning_content")),
		Content:   f.optionalText("content"),
		ToolCalls: takeList(f, "tool_calls", decodeToolCallDelta),
	}, f.err
}

func decodeToolCallDelta(v Value) (ToolCallDelta, error) {
	index, ok := v.Get("index").Int()
	if !ok || index < 0 {
		return ToolCallDelta{}, errors.New("index: want an integer from 0")
	}
	function := v.Get("function")
	call := ToolCall{v.Get("id").Text(), function.Get("name").Text(), function.Get("arguments").Text()}
	return ToolCallDelta{index, call}, nil
}
