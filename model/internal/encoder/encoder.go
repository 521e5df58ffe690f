// Package encoder renders prompts for the models that ship a program in place
// of a chat template. Their fixed strings are wire format.
package encoder

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
)

// A Conversation is a request whose TemplateArgs hold its reasoning effort.
type Conversation struct {
	chat.Request
	Generate bool // end on the generation prompt
}

// A Func renders a conversation, or says why the model's format cannot hold it.
type Func func(Conversation) (Segments, error)

// Lookup returns the encoder for a model_type, or nil.
func Lookup(modelType string) Func {
	switch modelType {
	case "deepseek_v32":
		return deepSeekV32
	case "deepseek_v4":
		return deepSeekV4
	case "deepseek_v41":
		return deepSeekV41
	case "kimi_k3":
		return kimiK3
	}
	return nil
}

// A Segment is text that is encoded by itself.
type Segment struct {
	Text     string
	Ordinary bool // an added token's spelling in it is text like any other
}

// Segments are a rendered prompt.
type Segments []Segment

// Text joins the segments.
func (s Segments) Text() string {
	var b strings.Builder
	for _, segment := range s {
		b.WriteString(segment.Text)
	}
	return b.String()
}

// Slice returns the segments of Text()[from:to].
func (s Segments) Slice(from, to int) Segments {
	var part Segments
	for _, segment := range s {
		n := len(segment.Text)
		if lo, hi := max(from, 0), min(to, n); lo < hi {
			part = append(part, Segment{segment.Text[lo:hi], segment.Ordinary})
		}
		from, to = from-n, to-n
	}
	return part
}

// ToolValue returns a tool in OpenAI's form, with the given description and parameters where it has none.
func ToolValue(tool chat.Tool, description, parameters chat.Value) chat.Value {
	if tool.Description != "" || tool.EmptyDescription {
		description = chat.String(tool.Description)
	}
	if tool.Parameters.Given() {
		parameters = tool.Parameters
	}
	function := chat.Object().With("name", chat.String(tool.Name)).
		With("description", description).With("parameters", parameters)
	if tool.Strict != nil {
		function = function.With("strict", chat.Bool(*tool.Strict))
	}
	return chat.Object().With("type", chat.String("function")).With("function", function)
}

func declaration(tool chat.Tool) chat.Value { return ToolValue(tool, chat.Value{}, chat.Null()) }

// thinking reads the switch under both of its names.
func (c Conversation) thinking(byDefault bool) bool {
	a, b := c.TemplateArgs.Get("thinking"), c.TemplateArgs.Get("enable_thinking")
	if c.TemplateArgs.Get("reasoning_effort").Text() == "none" {
		return false
	}
	return a.True() || b.True() || (byDefault && !a.Given() && !b.Given())
}

// position returns the index of the call that a result answers, or -1.
func position(calls []chat.ToolCall, result chat.Message) int {
	return slices.IndexFunc(calls, func(c chat.ToolCall) bool { return c.ID == result.ToolCallID })
}

// inCallOrder returns results sorted by their calls. One that answers no call sorts as the first.
func inCallOrder(calls []chat.ToolCall, results []chat.Message) []chat.Message {
	results = slices.Clone(results)
	slices.SortStableFunc(results, func(a, b chat.Message) int {
		return max(position(calls, a), 0) - max(position(calls, b), 0)
	})
	return results
}

// leading returns the messages at the start that have one of the roles.
func leading(messages []chat.Message, roles ...string) []chat.Message {
	n := 0
	for n < len(messages) && slices.Contains(roles, messages[n].Role) {
		n++
	}
	return messages[:n]
}

// parseArguments returns a call's arguments, and whether they are an object. None at all count as {}.
func parseArguments(call chat.ToolCall) (chat.Value, bool) {
	if strings.TrimSpace(call.Arguments) == "" {
		return chat.Object(), true
	}
	v, err := chat.Parse([]byte(call.Arguments))
	return v, err == nil && v.Kind() == chat.KindObject
}

// argumentText writes a string raw and anything else as JSON.
func argumentText(v chat.Value) string {
	if v.Kind() == chat.KindString {
		return v.Text()
	}
	return throughPython(v, false).Spaced()
}

// throughPython returns v as it is after json.loads and json.dumps, which spell floats anew.
func throughPython(v chat.Value, sortKeys bool) chat.Value {
	if sortKeys {
		v = v.SortKeys(strings.Compare)
	}
	if v.Kind() != chat.KindNumber {
		return v.Map(func(_ string, part chat.Value) chat.Value { return throughPython(part, sortKeys) })
	}
	x, err := strconv.ParseFloat(v.String(), 64)
	if err != nil || !strings.ContainsAny(v.String(), ".eE") {
		return v
	}
	if size := math.Abs(x); size != 0 && (size < 1e-4 || size >= 1e16) {
		return chat.MustParse(strconv.FormatFloat(x, 'e', -1, 64))
	}
	text := strconv.FormatFloat(x, 'f', -1, 64)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return chat.MustParse(text)
}
