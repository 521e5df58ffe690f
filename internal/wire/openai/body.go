package openai

import (
	"errors"
	"slices"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/base/worded"
)

// Dialect says which members of a request a server can be expected to know.
type Dialect int

const (
	// Standard is what each API documents. On the chat route it adds
	// chat_template_kwargs and reasoning_content, which open servers share.
	Standard Dialect = iota
	// VLLM adds vLLM's members, such as include_reasoning.
	VLLM
	// Ollama is Standard, but for the reasoning of earlier turns, which it reads only under the name "reasoning".
	Ollama
)

// Delivery says how a request is to be answered.
type Delivery struct {
	Dialect   Dialect
	Stream    bool
	MaxTokens int
}

// Body returns a request as a route takes it. The error wraps [errors.ErrUnsupported] if the route has no way to say
// it.
func Body(route string, request chat.Request, d Delivery) (body chat.Value, err error) {
	if member := unknownMember(route, request, d.Dialect); member != "" {
		return body, unknown(route, member)
	}
	switch route {
	case ResponsesRoute:
		body = ResponsesBody(request).With("max_output_tokens", chat.Int(d.MaxTokens))
	case MessagesRoute:
		body, err = messagesBody(request)
		body = body.With("max_tokens", chat.Int(d.MaxTokens))
	default:
		body = chatBody(request, d).With("max_tokens", chat.Int(d.MaxTokens))
	}
	if d.Stream {
		body = body.With("stream", chat.Bool(true))
	}
	return body, err
}

// unknownMember returns the first member of a chat request that has no counterpart on a route, or "".
func unknownMember(route string, r chat.Request, dialect Dialect) string {
	vllm, isChat := dialect == VLLM, route == ChatRoute
	for _, m := range []struct {
		name         string
		given, known bool
	}{
		{"include_reasoning", r.IncludeReasoning != nil, vllm && isChat},
		{"continue_final_message", r.ContinueFinalMessage, vllm && isChat},
		{"add_generation_prompt", r.AddGenerationPrompt != nil, vllm && isChat},
		{"chat_template_kwargs", len(r.TemplateArgs.Members()) > 0, vllm || isChat},
		{"response_format", r.ResponseFormat.Given(), route != MessagesRoute},
		{"reasoning_effort", r.ReasoningEffort != "", route != MessagesRoute},
		{"stop", r.Extra.Get("stop").Given(), isChat},
	} {
		if m.given && !m.known {
			return m.name
		}
	}
	return ""
}

// unknown is the error for something that a route cannot say.
func unknown(route, what string) error {
	return worded.Unsupported("%s has no standard form of %s", route, what)
}

func chatBody(request chat.Request, d Delivery) chat.Value {
	if d.Dialect == Standard {
		request.Messages = slices.Clone(request.Messages)
		for i, m := range request.Messages {
			if m.Reasoning != nil { // under one name only: SGLang refuses a message with both
				request.Messages[i].Extra = m.Extra.With("reasoning_content", chat.String(*m.Reasoning))
				request.Messages[i].Reasoning = nil
			}
		}
	}
	body := request.Value().Without("max_completion_tokens")
	if d.Stream {
		body = body.With("stream_options", chat.MustParse(`{"include_usage": true}`))
	}
	return body
}

// Read reads a route's whole answer, or the events of its stream.
// Of a Responses stream it reads the closing event, which repeats the whole response.
func Read(route string, stream bool, events []chat.Value) (Answer, error) {
	switch {
	case len(events) == 0:
		return Answer{}, errors.New("it sent no event")
	case route == ResponsesRoute && stream:
		return readClosingEvent(events)
	case route == ResponsesRoute:
		return ReadResponse(events[0]), nil
	case route == MessagesRoute && stream:
		return readMessagesStream(events)
	case route == MessagesRoute:
		return readMessage(events[0]), nil
	}
	return ReadChat(0, events...)
}

// typed starts an object with its "type".
func typed(name string) chat.Value { return chat.Object().With("type", chat.String(name)) }
