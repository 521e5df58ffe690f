package model

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/tokenzero/tokenzero/cgo/jinja"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/model/internal/encoder"
)

// A source is a template's text and, for messages, where it came from.
type source struct{ text, origin string }

// sources are a model's templates. Either may be empty.
type sources struct{ plain, tools source }

// readTemplates finds the templates where transformers does, and in its order.
func readTemplates(f folder, c config, override string) (s sources, err error) {
	if override != "" {
		return sources{plain: source{override, "the given template"}}, nil
	}
	plain, errPlain := f.read(templateFile)
	tools, errTools := f.read(toolTemplateFile)
	if err := cmp.Or(errPlain, errTools); err != nil || len(plain)+len(tools) > 0 {
		return sources{source{string(plain), f.path(templateFile)}, source{string(tools), f.path(toolTemplateFile)}}, err
	}

	value, file := c.tokenizer.Get("chat_template"), tokenizerConfig
	if !value.Given() {
		processor, err := f.readObject(templateJSON)
		if err != nil {
			return s, err
		}
		value, file = processor.Get("chat_template"), templateJSON
	}
	origin := f.path(file) + ": chat_template"
	s.plain = source{value.Text(), origin}
	named := value.Members()
	for _, item := range value.Items() {
		named = append(named, chat.Member{Key: item.Get("name").Text(), Value: item.Get("template")})
	}
	for _, m := range named {
		switch m.Key {
		case "default":
			s.plain = source{m.Value.Text(), origin + " default"}
		case "tool_use":
			s.tools = source{m.Value.Text(), origin + " tool_use"}
		}
	}
	return s, nil
}

// A template renders a conversation with Jinja.
type template struct {
	source
	namedTokens chat.Value
	compiled    lazy[*jinja.Template]
}

func newTemplate(s source, c config) *template {
	t := &template{source: s, namedTokens: c.namedTokens()}
	t.compiled.open = func() (*jinja.Template, error) {
		compiled, err := jinja.Compile(s.text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", s.origin, err)
		}
		return compiled, nil
	}
	return t
}

func (t *template) render(c encoder.Conversation, now time.Time) (string, error) {
	compiled, err := t.compiled.get()
	if err != nil {
		return "", err
	}
	text, err := compiled.Render(t.variables(c, chat.Null(), chat.Null()), now)
	if err != nil && len(c.Tools) > 0 && !errors.Is(err, jinja.ErrLimit) {
		// gpt-oss's template, for one, cannot print a tool that has no description.
		if text, again := compiled.Render(t.variables(c, chat.String(""), chat.Object()), now); again == nil {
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

// variables returns what vLLM hands to a template, as JSON. A tool that lacks
// a description or parameters gets the given ones.
func (t *template) variables(c encoder.Conversation, description, parameters chat.Value) []byte {
	tools := chat.Null()
	if len(c.Tools) > 0 {
		tools = chat.ArrayOf(c.Tools, func(tool chat.Tool) chat.Value {
			return encoder.ToolValue(tool, description, parameters)
		})
	}
	// Of two members with one key, the later counts.
	members := append([]chat.Member{{Key: "documents", Value: c.Extra.Get("documents")}}, t.namedTokens.Members()...)
	members = append(members, c.TemplateArgs.Members()...)
	return []byte(chat.Object(append(members,
		chat.Member{Key: "messages", Value: chat.ArrayOf(c.Messages, t.message)},
		chat.Member{Key: "tools", Value: tools},
		chat.Member{Key: "add_generation_prompt", Value: chat.Bool(c.Generate)},
	)...).String())
}

func (t *template) message(m chat.Message) chat.Value {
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
		v = v.With("tool_calls", chat.ArrayOf(m.ToolCalls, callValue))
	}
	return v
}

// callValue gives a call's arguments as an object. As in vLLM, arguments that
// are none count as {}, so that a conversation survives a truncated call.
func callValue(call chat.ToolCall) chat.Value {
	arguments, err := chat.Parse([]byte(call.Arguments))
	if err != nil || arguments.Kind() != chat.KindObject {
		arguments = chat.Object()
	}
	function := chat.Object().With("name", chat.String(call.Name)).With("arguments", arguments)
	return chat.Object().With("id", chat.String(call.ID)).With("type", chat.String("function")).With("function", function)
}
