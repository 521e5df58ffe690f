package model

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tokenzero/tokenzero/cgo/jinja"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/probe"
	"github.com/tokenzero/tokenzero/model/internal/encoder"
)

func (t *template) render(c encoder.Conversation, now time.Time) (string, error) {
	compiled, err := t.compiled.get()
	if err != nil {
		return "", err
	}
	text, err := compiled.Render(t.variables(c, concessions{}), now)
	if err == nil && slices.ContainsFunc(c.Messages, hasThinkingPart) {
		// Some templates read reasoning only as a part. One that cannot read parts fails, or prints their mark.
		parted, failure := compiled.Render(t.variables(c, concessions{thinkingParts: true}), now)
		if failure == nil && len(parted) > len(text) && !strings.Contains(parted, partMark) {
			return parted, nil
		}
	}
	for _, other := range concessionsFor(c) {
		if err == nil || errors.Is(err, jinja.ErrLimit) {
			break
		}
		if text, again := compiled.Render(t.variables(c, other), now); again == nil {
			return text, nil
		}
	}
	if errors.Is(err, jinja.ErrLimit) {
		return "", fmt.Errorf("%s: %w", t.origin, err)
	} else if err != nil {
		return "", fmt.Errorf("%w: %s: %w", ErrRefused, t.origin, err)
	}
	return text, nil
}

// concessions are departures from what vLLM hands to a template, for a template that needs them.
type concessions struct {
	emptyFields     bool // a tool that lacks a description or parameters gets empty ones, and not null
	describeAll     bool // so does each argument that lacks a description
	thinkingParts   bool // reasoning that came as a part of the content stays one
	stringArguments bool // a call's arguments are JSON text, and not an object
}

// concessionsFor returns those that would change a conversation's variables.
func concessionsFor(c encoder.Conversation) (list []concessions) {
	if len(c.Tools) > 0 {
		list = []concessions{{emptyFields: true}, {emptyFields: true, describeAll: true}}
	}
	if slices.ContainsFunc(c.Messages, func(m chat.Message) bool { return len(m.ToolCalls) > 0 }) {
		for _, other := range append([]concessions{{}}, list...) {
			other.stringArguments = true
			list = append(list, other)
		}
	}
	return list
}

// variables returns what vLLM hands to a template, as JSON.
func (t *template) variables(c encoder.Conversation, concede concessions) []byte {
	description, parameters := chat.Null(), chat.Null()
	if concede.emptyFields {
		description, parameters = chat.String(""), chat.Object()
	}
	messages := make([]chat.Value, len(c.Messages))
	for i, m := range c.Messages {
		messages[i] = t.message(m, concede)
		if concede.thinkingParts && hasThinkingPart(m) {
			messages[i] = messages[i].With("content", thinkingParts(m))
		}
	}
	tools := chat.Null()
	if len(c.Tools) > 0 {
		tools = chat.ArrayOf(c.Tools, func(tool chat.Tool) chat.Value {
			if concede.describeAll {
				tool.Parameters = withDescriptions(tool.Parameters)
			}
			return encoder.ToolValue(tool, description, parameters)
		})
	}
	// Of two members with one key, the later counts.
	members := append([]chat.Member{{Key: "documents", Value: c.Extra.Get("documents")}}, t.namedTokens.Members()...)
	members = append(members, c.TemplateArgs.Members()...)
	return []byte(chat.Object(append(members,
		chat.Member{Key: "messages", Value: chat.Array(messages...)},
		chat.Member{Key: "tools", Value: tools},
		chat.Member{Key: "add_generation_prompt", Value: chat.Bool(c.Generate)},
	)...).String())
}

// withDescriptions gives each of a tool's arguments a description.
func withDescriptions(parameters chat.Value) chat.Value {
	properties := parameters.Get("properties")
	for _, p := range properties.Members() {
		if p.Value.Kind() == chat.KindObject && !p.Value.Get("description").Given() {
			properties = properties.With(p.Key, p.Value.With("description", chat.String("")))
			parameters = parameters.With("properties", properties)
		}
	}
	return parameters
}

func (t *template) message(m chat.Message, concede concessions) chat.Value {
	m.AsWritten = chat.Value{} // a server hands every spelling to the template in one form
	v := m.Value().With("content", chat.String(m.ContentText())).Without("tool_calls")
	if m.Reasoning != nil {
		for _, name := range []string{"reasoning", "reasoning_content", "thinking"} {
			v = v.With(name, chat.String(*m.Reasoning))
		}
		if *m.Reasoning == "" { // gpt-oss's template would write an empty message for it
			v = v.Without("thinking")
		}
	}
	if len(m.ToolCalls) > 0 {
		v = v.With("tool_calls", chat.ArrayOf(m.ToolCalls, concede.callValue))
	}
	return v
}

const partMark = "Part" + probe.Mark

func hasThinkingPart(m chat.Message) bool {
	return m.ReasoningText() != "" &&
		slices.ContainsFunc(m.AsWritten.Get("content").Items(), func(part chat.Value) bool {
			return part.Get("type").Text() == "thinking"
		})
}

// thinkingParts returns a message's reasoning and content as parts.
func thinkingParts(m chat.Message) chat.Value {
	part := func(kind, text string) chat.Value {
		return chat.Object().With("type", chat.String(kind)).With(kind, chat.String(text)).
			With("mark", chat.String(partMark))
	}
	return chat.Array(part("thinking", m.ReasoningText()), part("text", m.ContentText()))
}

// callValue gives a call's arguments as an object. As in vLLM, arguments that
// are none count as {}, so that a conversation survives a truncated call.
func (concede concessions) callValue(call chat.ToolCall) chat.Value {
	arguments, err := chat.Parse([]byte(call.Arguments))
	if err != nil || arguments.Kind() != chat.KindObject {
		arguments = chat.Object()
	}
	if concede.stringArguments {
		arguments = chat.String(arguments.Spaced())
	}
	function := chat.Object().With("name", chat.String(call.Name)).With("arguments", arguments)
	return chat.Object().With("id", chat.String(call.ID)).With("type", chat.String("function")).
		With("function", function)
}
