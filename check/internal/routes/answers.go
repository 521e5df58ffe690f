package routes

import (
	"errors"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/session"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

// served is what a generating route gave for one conversation.
type served struct {
	openai.Answer
	route string
	body  chat.Value
}

// reportOn records a finding about an answer.
func (r routes) reportOn(t *session.Trial, a served, f finding.Finding) {
	t.Report(nil, r.about(a.route, a.body, f))
}

// greedy returns a request's body, such that the same prompt should give the same tokens.
func greedy(request chat.Request) chat.Value {
	body := request.Value().With("temperature", chat.Int(0)).With("seed", chat.Int(1)).With("return_token_ids", chat.Bool(true))
	if !body.Get("max_tokens").Given() {
		body = body.With("max_tokens", chat.Int(liveTokens))
	}
	return body
}

func (r routes) chat(request chat.Request) (served, error) {
	body := greedy(request)
	answers, err := r.post(openai.ChatRoute, body)
	if err != nil {
		return served{}, err
	}
	return r.readChoice(openai.ChatRoute, body, 0, answers...)
}

// readChoice reads the choice with an index from a whole answer, or from the chunks of a stream.
func (r routes) readChoice(route string, body chat.Value, index int, answers ...chat.Value) (served, error) {
	answer, err := openai.ReadChat(index, answers...)
	if err == nil && !body.Get("stream").True() {
		err = openai.WellFormed(answer.Message)
	}
	a := served{answer, route, body}
	if errors.Is(err, openai.ErrNoChoice) {
		return a, &outcome.Fault{Finding: r.about(route, body, cause.RouteFails.Newf("%s answers with no choice of the index %d", route, index))}
	} else if err != nil {
		return a, &outcome.Fault{Finding: r.about(route, body, cause.RouteFails.Newf("%s answers with a malformed message: %v", route, err))}
	}
	return a, nil
}

func (r routes) chatStream(request chat.Request) (served, error) {
	body := greedy(request).With("stream", chat.Bool(true)).With("stream_options", chat.MustParse(`{"include_usage": true}`))
	events, err := r.post(openai.ChatRoute, body)
	if isRefusal(err) { // SGLang returns no IDs in a stream
		body = body.Without("return_token_ids")
		events, err = r.post(openai.ChatRoute, body)
	}
	if err != nil {
		return served{}, err
	}
	return r.readChoice(openai.ChatRoute, body, 0, events...)
}

// responsesBody is to Responses what [greedy] is to chat.
func responsesBody(request chat.Request) chat.Value {
	return openai.ResponsesBody(request).With("temperature", chat.Int(0)).With("max_output_tokens", chat.Int(liveTokens))
}

// respond returns the final response too. Of a stream, the message is what its deltas add up to.
func (r routes) respond(body chat.Value) (served, *responsesStream, error) {
	a := served{route: openai.ResponsesRoute, body: body}
	events, err := r.post(a.route, body)
	if err != nil {
		return a, nil, err
	}
	if !body.Get("stream").True() {
		a.Answer = openai.ReadResponse(events[0])
		return a, &responsesStream{response: events[0]}, nil
	}
	stream := readResponsesStream(events)
	a.Answer = stream.answer()
	return a, stream, nil
}
