package traffic

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenzero/tokenzero/chat"
)

// settingNames are the fields of a request, beside its messages, that decide its prompt and its grammar.
// No other is kept: they may hold a key or a user's name.
var settingNames = []string{
	"model", "tools", "tool_choice", "parallel_tool_calls", "response_format", "reasoning_effort", "include_reasoning",
	"chat_template_kwargs", "add_generation_prompt", "continue_final_message",
}

// settings are a request without its messages.
type settings struct {
	request chat.Request
	tools   chat.Value
	lacks   Lacks
}

// settingsOf returns the settings among a request's members, as JSON.
func settingsOf(request members) string {
	var text strings.Builder
	separator := "{"
	for _, m := range request {
		if m[1].Type != gjson.Null && slices.Contains(settingNames, m[0].Str) {
			for _, piece := range [...]string{separator, m[0].Raw, ":", m[1].Raw} {
				text.WriteString(piece)
			}
			separator = ","
		}
	}
	if text.Len() == 0 {
		return "{}"
	}
	text.WriteByte('}')
	return text.String()
}

// readRequest reads the body of a chat request. If the log lacks it, all of it is unknown.
func (d *Decoder) readRequest(e *Exchange, body gjson.Result) {
	if !body.IsObject() {
		e.Lacks |= Tools | ToolChoice
		return
	}
	request := membersOf(body)
	d.readSettings(e, settingsOf(request))
	e.Streamed = request.get("stream").Bool()
	e.setMessages(request.get("messages"))
}

func (e *Exchange) setMessages(list gjson.Result) {
	if list.IsArray() {
		e.messages = func() (chat.Value, error) { return value(list) }
	}
}

func (d *Decoder) readSettings(e *Exchange, text string) {
	s := d.settings.Get(text, func() settings { return decodeSettings(text) })
	e.Request, e.Tools, e.Model = s.request, s.tools, cmp.Or(e.Model, s.request.Model)
	e.Request.Model = ""
	e.Lacks |= s.lacks
}

// decodeSettings leaves out the tools that are no function, such as web_search. What it cannot read is unknown.
func decodeSettings(text string) settings {
	all, err := chat.Parse([]byte(text))
	s := settings{tools: all.Get("tools")}
	functions := slices.DeleteFunc(slices.Clone(s.tools.Items()), func(tool chat.Value) bool {
		return tool.Get("type").Given() && tool.Get("type").Text() != "function"
	})
	if err == nil && len(functions) < len(s.tools.Items()) {
		all, s.lacks = all.With("tools", chat.Array(functions...)), ToolChoice
	}
	if s.request, err = chat.DecodeRequest(all); err == nil {
		return s
	}
	if s.request, err = chat.DecodeRequest(chat.Object().With("tools", all.Get("tools"))); err != nil || all.IsZero() {
		s.request, s.lacks = chat.Request{}, Tools
	}
	s.lacks |= ToolChoice
	return s
}
