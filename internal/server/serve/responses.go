package serve

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/server/serve/internal/responses"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

// ownNames turns the members that an error names back into those that the client sent.
var ownNames = strings.NewReplacer("max_completion_tokens:", "max_output_tokens:", "response_format:", "text.format:",
	"messages:", "input:")

func (s *Server) respond(x *exchange, body chat.Value) error {
	history, err := s.previous(body.Get("previous_response_id"))
	if err != nil {
		return err
	}
	request, conversation, err := openai.ChatRequestOf(body, history)
	if err != nil {
		return invalid("%v", err)
	}
	store, err := readBool(body, "store")
	if err != nil {
		return err
	}
	session, err := sessionOf(x, body)
	if err != nil {
		return err
	}
	j, err := s.prepare(request, session)
	if err != nil {
		failure := *classify(err)
		failure.Message = ownNames.Replace(failure.Message)
		return &failure
	}
	j.cutIsReasoning = true

	send := x.send
	if !j.stream {
		send = func(string, any) {}
	}
	b := responses.NewBuilder(body, s.names[0], send)
	x.onFailure = func(e *apiError) { b.Fail(e.Message, e.value()) }
	d, err := s.generate(x.ctx, j, func(step step) {
		b.Start()
		for i := range step.events { // one at a time, so that items keep the model's order
			delta, _ := step.reader.Delta(step.events[i : i+1])
			b.Add(delta, step.logprobsOf(step.events[i:i+1]))
		}
	})
	if err != nil {
		return err
	}
	if store || !body.Get("store").Given() { // before the last event, after which the client may go on
		s.responses.Put(b.ID, slices.Concat(conversation, []chat.Message{d.message()}))
	}
	response := b.Finish(d.finish == "length", responses.Usage{
		Input: len(j.PromptIDs), Cached: d.cached, Output: len(d.ids), Reasoning: d.reasoningTokens(),
	})
	if j.stream {
		return nil
	}
	return x.answer(response)
}

// previous returns the conversation that previous_response_id continues.
func (s *Server) previous(id chat.Value) ([]chat.Message, error) {
	if !id.Given() {
		return nil, nil
	}
	history, ok := s.responses.Get(id.Text())
	if !ok {
		message := fmt.Sprintf("previous_response_id: %s does not exist; "+
			"it was never stored, or newer ones took its place", safetext.Head(id.String(), 100))
		return nil, &apiError{http.StatusNotFound, "previous_response_not_found", message}
	}
	return history, nil
}
