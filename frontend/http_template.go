package frontend

import (
	"context"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
)

// ChatTemplate returns the template that the server shows at /props, as llama.cpp does, or "" if it shows none.
// It has the form of a chat_template.json.
func (h *HTTP) ChatTemplate(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, h.timeout)
	defer cancel()
	props, err := h.server.Call(ctx, "/props", chat.Value{})
	plain := props.Get("chat_template")
	if err != nil || !strings.Contains(plain.Text(), "{") { // or the name of one that is built in
		return ""
	}
	named := chat.Object().With("default", plain).With("tool_use", props.Get("chat_template_tool_use"))
	return chat.Object().With("chat_template", named).String()
}
