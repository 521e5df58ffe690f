package traffic

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/wire/httpjson"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
	"github.com/tokenzero/tokenzero/internal/wire/sse"
)

// savedHeaders matches what curl -i saves before the body: a block for the answer, and one for each 100 Continue,
// redirect or proxy before it. Package http cannot read these, since curl has already undone the chunks and gzip.
var savedHeaders = regexp.MustCompile(`^(?:HTTP/.*\n(?:[^\r\n].*\n)*\r?\n)+`)

// Events reads the body of an answer: one JSON object, a list of chunks, or server-sent events.
func Events(body []byte) (events []chat.Value, err error) {
	body = body[len(savedHeaders.Find(body)):]
	if start := bytes.TrimSpace(body); len(start) > 0 && (start[0] == '{' || start[0] == '[') {
		whole, err := chat.Parse(body)
		if whole.Kind() == chat.KindArray {
			return whole.Items(), nil
		}
		return []chat.Value{whole}, err
	}
	for event, err := range sse.Read(bytes.NewReader(body)) {
		if string(bytes.TrimSpace(event.Data)) == sse.Done {
			break
		}
		var data chat.Value
		if err == nil {
			data, err = chat.Parse(event.Data)
		}
		if err != nil {
			return nil, fmt.Errorf("event %d: %w", len(events)+1, err)
		}
		events = append(events, data)
	}
	if events == nil {
		return nil, errors.New("is neither a JSON answer nor a stream of server-sent events")
	}
	return events, nil
}

// answered returns an exchange for each choice of a response, which may be a string that holds the body.
func (e Exchange) answered(response gjson.Result) (all []*Exchange) {
	body := response.Raw
	if response.Type == gjson.String {
		body = response.Str
	}
	if strings.TrimSpace(body) == "" {
		return e.skipped("the log does not hold the answer")
	}
	events, err := Events([]byte(body))
	if err != nil {
		return e.unreadable("the response is neither whole JSON nor whole server-sent events")
	}
	choices, chunked, skip := e.readEnvelope(events)
	if skip != "" {
		return e.skipped(skip)
	} else if choices == nil {
		return e.unreadable("the response has no choices, so it is no chat completion")
	}
	for _, index := range choices {
		one := e
		one.Answer, err = openai.ReadChat(index, events...)
		if len(choices) > 1 {
			one.OutputTokens = 0 // the count is that of all choices
		} else if e.IDs != nil {
			one.IDs = e.IDs
		}
		one.Deltas = nil
		switch {
		case err != nil || !one.HasMessage:
			all = append(all, one.unreadable("a choice of the response has no well-formed message or delta")...)
		case chunked && one.FinishReason == "":
			all = append(all, one.skipped("the stream was cut short")...)
		default:
			all = append(all, one.finished()...)
		}
	}
	return all
}

// readEnvelope reads what stands around the messages. It returns the index of each choice, or why none can be judged.
func (e *Exchange) readEnvelope(events []chat.Value) (choices []int, chunked bool, skip string) {
	for _, event := range events {
		if event.Get("choices").Items() == nil && httpjson.ErrorMessage(event) != "" || event.Get("error").Given() {
			return nil, false, requestFailed
		}
		e.Server = cmp.Or(event.Get("system_fingerprint").Text(), e.Server)
		e.Model = cmp.Or(event.Get("model").Text(), e.Model)
		for _, choice := range event.Get("choices").Items() {
			if index, _ := choice.Get("index").Int(); !slices.Contains(choices, index) {
				choices = append(choices, index)
			}
			said := choice.Get("message")
			if delta := choice.Get("delta"); delta.Given() && !said.Given() {
				said, chunked, e.Streamed = delta, true, true
			}
			if said.Get("refusal").Text() != "" || said.Get("function_call").Given() || said.Get("audio").Given() {
				return nil, false, "the answer is a refusal, audio or a legacy function_call"
			}
		}
	}
	if len(events) == 0 || choices == nil && len(events) > 1 {
		return nil, false, "the stream was cut short"
	}
	return choices, chunked, ""
}

// finished skips an answer that something other than the model or max_tokens ended, such as a filter or an abort.
func (e Exchange) finished() []*Exchange {
	if !slices.Contains([]string{"", "stop", "length", "tool_calls"}, e.FinishReason) {
		return e.skipped("the answer was ended from outside, as by a filter or an abort")
	}
	return []*Exchange{&e}
}
