package model

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/tokenzero/tokenzero/cgo/jinja"
	"github.com/tokenzero/tokenzero/chat"
)

// A source is a template's text and, for messages, where it came from.
type source struct{ text, origin string }

// sources are a model's templates. Either may be empty.
type sources struct{ plain, tools source }

// readTemplates finds the templates where transformers does, and in its order.
func readTemplates(f folder, c config, override string) (s sources, err error) {
	if override != "" {
		return givenTemplates(override)
	}
	plain, errPlain := f.read(templateFile)
	tools, errTools := f.read(toolTemplateFile)
	if err := cmp.Or(errPlain, errTools); err != nil || len(plain)+len(tools) > 0 {
		forTools := source{string(tools), f.path(toolTemplateFile)}
		return sources{source{string(plain), f.path(templateFile)}, forTools}, err
	}

	value, file := c.tokenizer.Get("chat_template"), tokenizerConfig
	if !value.Given() {
		processor, err := f.readObject(templateJSON)
		if err != nil {
			return s, err
		}
		value, file = processor.Get("chat_template"), templateJSON
	}
	return namedTemplates(value, f.path(file)+": chat_template"), nil
}

// givenTemplates reads Jinja source, or a JSON file that holds it as the hub's chat_template.json does.
func givenTemplates(text string) (sources, error) {
	const origin = "the given template"
	file, err := chat.Parse([]byte(text))
	if err != nil || file.Kind() != chat.KindObject {
		return sources{plain: source{text, origin}}, nil
	}
	s := namedTemplates(file.Get("chat_template"), origin)
	if s.plain.text+s.tools.text == "" {
		return s, errors.New(origin + ` is a JSON object without a "chat_template"`)
	}
	return s, nil
}

// namedTemplates reads a "chat_template" member: one template, or several by name.
func namedTemplates(value chat.Value, origin string) (s sources) {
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
	return s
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
