// Package promptview reads the text of a prompt from a server that shows it and has no render route, whatever
// model it runs: llama.cpp at /apply-template, and Ollama for a chat request with _debug_render_only.
package promptview

import (
	"context"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/base/worded"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

// A Viewer is one server's way to show a prompt.
type Viewer struct {
	server  *frontend.HTTP
	route   string
	dialect openai.Dialect
}

// LlamaCpp returns the viewer of a server that may be llama.cpp.
func LlamaCpp(server *frontend.HTTP) *Viewer {
	return &Viewer{server, "/apply-template", openai.Standard}
}

// Find returns the viewer that shows the prompt of a request, or nil.
func Find(ctx context.Context, server *frontend.HTTP, request chat.Request) *Viewer {
	for _, v := range []*Viewer{LlamaCpp(server), {server, openai.ChatRoute, openai.Ollama}} {
		if _, err := v.Text(ctx, request); err == nil {
			return v
		}
	}
	return nil
}

// ErrNotShown is returned for an answer without a prompt.
var ErrNotShown = worded.Unsupported("the server does not show its prompt")

// Text returns a request's prompt, without the BOS that the server's tokenizer may add.
func (v *Viewer) Text(ctx context.Context, request chat.Request) (string, error) {
	body, err := v.body(request)
	if err != nil {
		return "", err
	}
	answers, err := v.server.Post(ctx, v.route, body)
	if err != nil {
		return "", err
	}
	prompt := answers[0].Get("prompt")
	if v.dialect == openai.Ollama {
		prompt = answers[0].Get("_debug_info").Get("rendered_template")
	}
	if prompt.Kind() != chat.KindString {
		return "", ErrNotShown
	}
	return prompt.Text(), nil
}

// Command returns the curl line that does what Text does.
func (v *Viewer) Command(request chat.Request) string {
	body, err := v.body(request)
	if err != nil {
		return ""
	}
	return v.server.PostCommand(v.route, body)
}

func (v *Viewer) body(request chat.Request) (chat.Value, error) {
	body, err := openai.Body(openai.ChatRoute, request, openai.Delivery{Dialect: v.dialect, MaxTokens: 1})
	if v.dialect == openai.Ollama {
		body = body.With("_debug_render_only", chat.Bool(true))
	}
	return body, err
}
