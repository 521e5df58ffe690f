package routes

import (
	"errors"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

// Served is what a generating route gave for one conversation.
type Served struct {
	openai.Answer
	Route string
	Body  chat.Value
}

// ReportOn records a finding about an answer.
func (r Client) ReportOn(t *pass.Trial, a Served, f finding.Finding) {
	t.Report(nil, r.About(a.Route, a.Body, f))
}

// Greedy returns a request's body, such that the same prompt should give the same tokens.
func Greedy(request chat.Request) chat.Value {
	body := request.Value().With("temperature", chat.Int(0)).With("seed", chat.Int(1)).
		With("return_token_ids", chat.Bool(true))
	if !body.Get("max_tokens").Given() {
		body = body.With("max_tokens", chat.Int(liveTokens))
	}
	return body
}

// Chat returns the whole answer to a request.
func (r Client) Chat(request chat.Request) (Served, error) {
	body := Greedy(request)
	answers, err := r.Post(openai.ChatRoute, body)
	if err != nil {
		return Served{}, err
	}
	return r.ReadChoice(openai.ChatRoute, body, 0, answers...)
}

// ReadChoice reads the choice with an index from a whole answer, or from the chunks of a stream.
func (r Client) ReadChoice(route string, body chat.Value, index int, answers ...chat.Value) (Served, error) {
	answer, err := openai.ReadChat(index, answers...)
	if err == nil && !body.Get("stream").True() {
		err = openai.WellFormed(answer.Message)
	}
	a := Served{answer, route, body}
	if errors.Is(err, openai.ErrNoChoice) {
		return a, r.routeFails(route, body, nil, "answers with no choice of the index %d", index)
	} else if err != nil {
		return a, r.routeFails(route, body, nil, "answers with a malformed message: %v", err)
	}
	return a, nil
}

// ChatStream returns the streamed answer to a request.
func (r Client) ChatStream(request chat.Request) (Served, error) {
	body := Greedy(request).With("stream", chat.Bool(true)).
		With("stream_options", chat.MustParse(`{"include_usage": true}`))
	events, err := r.Post(openai.ChatRoute, body)
	if IsRefusal(err) { // SGLang returns no IDs in a stream
		body = body.Without("return_token_ids")
		events, err = r.Post(openai.ChatRoute, body)
	}
	if err != nil {
		return Served{}, err
	}
	return r.ReadChoice(openai.ChatRoute, body, 0, events...)
}

// ResponsesBody is to Responses what [Greedy] is to chat.
func ResponsesBody(request chat.Request) chat.Value {
	return openai.ResponsesBody(request).With("temperature", chat.Int(0)).
		With("max_output_tokens", chat.Int(liveTokens))
}

// Respond returns the final response too. Of a stream, the message is what its deltas add up to.
func (r Client) Respond(body chat.Value) (Served, *Stream, error) {
	a := Served{Route: openai.ResponsesRoute, Body: body}
	events, err := r.Post(a.Route, body)
	if err != nil {
		return a, nil, err
	}
	if !body.Get("stream").True() {
		a.Answer = openai.ReadResponse(events[0])
		return a, &Stream{Response: events[0]}, nil
	}
	stream := ReadStream(events)
	a.Answer = stream.answer()
	return a, stream, nil
}

// ReasoningInContent reports whether got's content holds want's reasoning, and then its content.
func (r Client) ReasoningInContent(want, got chat.Message) bool {
	reasoning := strings.TrimSpace(want.ReasoningText())
	_, rest, found := strings.Cut(got.ContentText(), reasoning)
	return reasoning != "" && got.ReasoningText() == "" && !strings.Contains(want.ContentText(), reasoning) &&
		found && strings.Contains(rest, strings.TrimSpace(want.ContentText()))
}
