package routes

import (
	"cmp"
	"slices"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/session"
	"github.com/tokenzero/tokenzero/finding"
)

// served is what a generating route gave for one conversation.
type served struct {
	route   string
	body    chat.Value
	message chat.Message
	cut     bool // by the token limit

	promptIDs, ids                           []int // nil if the server does not return them
	promptTokens, outputTokens, cachedTokens int   // 0 if it does not count them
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
	answers, err := r.post(ChatRoute, body)
	if err != nil {
		return served{}, err
	}
	a, err := r.readChoice(ChatRoute, body, answers[0], 0)
	a.readUsage(answers[0])
	return a, err
}

// readChoice reads the choice with an index, wherever it stands.
func (r routes) readChoice(route string, body, answer chat.Value, index int) (served, error) {
	a := served{route: route, body: body, promptIDs: Integers(answer.Get("prompt_token_ids"))}
	choices := answer.Get("choices").Items()
	i := slices.IndexFunc(choices, func(c chat.Value) bool { n, _ := c.Get("index").Int(); return n == index })
	if i < 0 {
		return a, &outcome.Fault{Finding: r.about(route, body, outcome.Errorf("choice-missing", "%s answers with no choice of the index %d", route, index))}
	}
	var err error
	if a.message, err = chat.DecodeMessage(choices[i].Get("message").With("role", chat.String("assistant"))); err != nil {
		return a, &outcome.Fault{Finding: r.about(route, body, outcome.Errorf("message-malformed", "%s answers with a malformed message: %v", route, err))}
	}
	a.readTokens(choices[i])
	return a, nil
}

// readTokens reads a choice's IDs under vLLM's names or SGLang's.
func (a *served) readTokens(choice chat.Value) {
	a.cut = a.cut || choice.Get("finish_reason").Text() == "length"
	ids := Integers(choice.Get("token_ids"))
	if ids == nil {
		ids = Integers(choice.Get("response_token_ids"))
	}
	if a.ids = append(a.ids, ids...); a.promptIDs == nil {
		a.promptIDs = Integers(choice.Get("prompt_token_ids"))
	}
}

func (a *served) readUsage(answer chat.Value) {
	usage := answer.Get("usage")
	a.promptTokens = cmp.Or(Integer(usage.Get("prompt_tokens")), Integer(usage.Get("input_tokens")), a.promptTokens)
	a.outputTokens = cmp.Or(Integer(usage.Get("completion_tokens")), Integer(usage.Get("output_tokens")), a.outputTokens)
	a.cachedTokens = cmp.Or(Integer(usage.Get("prompt_tokens_details").Get("cached_tokens")), a.cachedTokens)
}

func (r routes) chatStream(request chat.Request) (served, error) {
	a := served{route: ChatRoute, body: greedy(request).With("stream", chat.Bool(true)).With("stream_options", chat.MustParse(`{"include_usage": true}`))}
	events, err := r.post(a.route, a.body)
	if isRefusal(err) { // SGLang returns no IDs in a stream
		a.body = a.body.Without("return_token_ids")
		events, err = r.post(a.route, a.body)
	}
	var deltas []chat.Delta
	for _, event := range events {
		a.readUsage(event)
		for _, choice := range event.Get("choices").Items() {
			var delta chat.Delta
			if given := choice.Get("delta"); given.Given() {
				if err := delta.UnmarshalJSON([]byte(given.String())); err != nil {
					return a, &outcome.Fault{Finding: r.about(a.route, a.body, outcome.Errorf("message-malformed", "the stream has a malformed delta: %v", err))}
				}
			}
			deltas = append(deltas, delta)
			a.readTokens(choice)
		}
	}
	a.message = chat.Join(deltas)
	return a, err
}

// responsesBody returns a request of one question for the Responses API.
func responsesBody(request chat.Request) chat.Value {
	question := chat.Object().With("role", chat.String("user")).With("content", chat.String(request.Messages[0].ContentText()))
	body := chat.Object().With("input", chat.Array(question)).With("chat_template_kwargs", request.TemplateArgs).
		With("temperature", chat.Int(0)).With("max_output_tokens", chat.Int(liveTokens))
	if len(request.Tools) == 0 {
		return body
	}
	return body.With("tools", chat.ArrayOf(request.Tools, func(tool chat.Tool) chat.Value {
		return tool.Value().Get("function").With("type", chat.String("function"))
	}))
}

// respond returns the final response too. Of a stream, the message is what its deltas add up to.
func (r routes) respond(body chat.Value) (served, *responsesStream, error) {
	a := served{route: ResponsesRoute, body: body}
	events, err := r.post(a.route, body)
	if err != nil {
		return a, nil, err
	}
	stream := &responsesStream{response: events[0]}
	if a.message = outputMessage(events[0]); body.Get("stream").True() {
		stream = readResponsesStream(events)
		if a.message = stream.message(); len(a.message.ToolCalls) == 0 { // one dialect streams no calls
			a.message.ToolCalls = outputMessage(stream.response).ToolCalls
		}
	}
	a.cut = stream.response.Get("status").Text() == "incomplete"
	a.readUsage(stream.response)
	return a, stream, nil
}

// outputMessage returns a response's items as one message.
func outputMessage(response chat.Value) chat.Message {
	var deltas []chat.Delta
	for i, item := range response.Get("output").Items() {
		deltas = append(deltas, itemDelta(i, item, itemText(item)))
	}
	return chat.Join(deltas)
}

func itemText(item chat.Value) string {
	text := item.Get("arguments").Text()
	for _, part := range item.Get("content").Items() {
		text += part.Get("text").Text()
	}
	return text
}

func itemDelta(index int, item chat.Value, text string) chat.Delta {
	switch item.Get("type").Text() {
	case "reasoning":
		return chat.Delta{Reasoning: &text}
	case "message":
		return chat.Delta{Content: &text}
	case "function_call":
		call := chat.ToolCall{ID: item.Get("call_id").Text(), Name: item.Get("name").Text(), Arguments: text}
		return chat.Delta{ToolCalls: []chat.ToolCallDelta{{Index: index, ToolCall: call}}}
	}
	return chat.Delta{}
}

func Integer(v chat.Value) int {
	n, _ := v.Int()
	return n
}

func Integers(list chat.Value) (all []int) {
	for _, item := range list.Items() {
		all = append(all, Integer(item))
	}
	return all
}
