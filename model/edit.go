package model

import (
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/probe"
)

// Edited returns the model as it is deployed with another template, given as [Options.Template] is. That writes the
// prompts. The model was trained on its own, so [Model.Completion] and [Model.Family] still go by that.
// The caller closes the result, and keeps m open until then.
func (m *Model) Edited(template string) (*Model, error) {
	s, err := givenTemplates(template)
	if err != nil {
		return nil, err
	}
	own := m
	if m.vendor != nil {
		own = m.vendor
	}
	edited := *own
	edited.borrowed = true
	if (own.renderer.native != nil || own.renderer.isVendors()) && !own.HasTemplate(template) {
		edited.vendor = own
	}
	edited.use(newRenderer(&edited, own.named, s, true))
	return &edited, nil
}

// Vendor returns the model with its own template. It is nil unless m is an edit of one.
func (m *Model) Vendor() *Model { return m.vendor }

// HasTemplate reports whether m renders with this template, but for the whitespace around it.
func (m *Model) HasTemplate(template string) bool {
	s, err := givenTemplates(template)
	plain, tools := m.Templates()
	same := func(a, b string) bool { return strings.TrimSpace(a) == strings.TrimSpace(b) }
	if s.tools.text == "" && tools != "" { // a GGUF file gives the one for tools
		return err == nil && same(s.plain.text, tools)
	}
	return err == nil && same(s.plain.text, plain) && same(s.tools.text, tools)
}

// probeCalls reports whether the template writes a call's arguments.
func (m *Model) probeCalls() bool {
	call := chat.ToolCall{Name: probe.Tool.Name, Arguments: `{"zq_key": "` + probe.Mark + `"}`}
	turn := chat.Message{Role: "assistant", ToolCalls: []chat.ToolCall{call}}
	turn = probe.Template(m.Render).CallIDs().Number(nil, turn)
	result := chat.Message{Role: "tool", ToolCallID: turn.ToolCalls[0].ID, Content: new("Done.")}
	text, _ := m.Render(probe.History(probe.Question(probe.Tool), turn, result))
	return strings.Contains(text, probe.Mark)
}

// WritesCalls reports whether the template writes the calls of earlier turns.
func (m *Model) WritesCalls() bool { return m.writesCalls() }
