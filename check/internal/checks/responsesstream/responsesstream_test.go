package responsesstream_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check"
	"github.com/tokenzero/tokenzero/check/internal/rig"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
	"github.com/tokenzero/tokenzero/model"
)

// streaming returns the defect of changing the events of each Responses stream. They are numbered afresh.
func streaming(change func(events []chat.Value) []chat.Value) func(string, chat.Value, rig.Forward) ([]chat.Value, error) {
	return func(route string, body chat.Value, sound rig.Forward) ([]chat.Value, error) {
		events, err := sound(route, body)
		if err == nil && route == openai.ResponsesRoute && body.Get("stream").True() {
			events = change(events)
			for i := range events {
				events[i] = events[i].With("sequence_number", chat.Int(i))
			}
		}
		return events, err
	}
}

func eventIs(e chat.Value, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(e.Get("type").Text(), "response."+p) })
}

// editing is streaming for a change to each event of some types. An absent result drops the event.
func editing(prefix string, change func(chat.Value) chat.Value) func(string, chat.Value, rig.Forward) ([]chat.Value, error) {
	return streaming(func(events []chat.Value) []chat.Value {
		for i, e := range events {
			if eventIs(e, prefix) {
				events[i] = change(e)
			}
		}
		return slices.DeleteFunc(events, chat.Value.IsZero)
	})
}

func setting(key, value string) func(chat.Value) chat.Value {
	return func(e chat.Value) chat.Value { return e.With(key, chat.MustParse(value)) }
}

func TestResponsesCatchesEachDefectOfAStream(t *testing.T) {
	drop := func(chat.Value) chat.Value { return chat.Value{} }
	inResponse := func(change func(chat.Value) chat.Value) func(chat.Value) chat.Value {
		return func(e chat.Value) chat.Value { return e.With("response", change(e.Get("response"))) }
	}
	m := rig.TinyK2(t)
	for cause, defect := range map[string]func(string, chat.Value, rig.Forward) ([]chat.Value, error){
		"event-mismatch: 1": streaming(func(events []chat.Value) []chat.Value { // delta 0, delta 1, done 2
			n := 0
			for i, e := range events {
				if eventIs(e, "output_text") {
					events[i], n = e.With("content_index", chat.Int(n)), n+1
				}
			}
			return events
		}),
		"event-mismatch: 2": editing("output_item.added", func(e chat.Value) chat.Value { // opened for "" reasoning, and then used for text
			if e.Get("item").Get("type").Text() == "message" {
				return e.With("item", e.Get("item").With("type", chat.String("reasoning")))
			}
			return e
		}),
		"event-mismatch: 3": editing("output_text.delta", func(e chat.Value) chat.Value {
			if entries := e.Get("logprobs").Items(); len(entries) > 0 {
				return e.With("logprobs", chat.Array(append([]chat.Value{chat.MustParse(`{"token": "</ifm|think>"}`)}, entries...)...))
			}
			return e
		}),
		"event-mismatch: 4": editing("output_text.done", setting("item_id", `"msg_2"`)),
		"event-mismatch: 5": editing("output_text.done", setting("text", `"else"`)),
		"event-order: 6":    editing("content_part.added", drop),
		"event-order: 7":    editing("completed", drop),
		"event-mismatch: 8": editing("completed", inResponse(setting("usage", `{"output_tokens": 2}`))),
		"event-mismatch: 9": editing("completed", inResponse(setting("output", `[{"type": "message", "content": [{"text": "else"}]}]`))),
		"event-mismatch: 10": editing("", func(e chat.Value) chat.Value {
			if index, ok := e.Get("output_index").Int(); ok {
				return e.With("output_index", chat.Int(2*index))
			}
			return e
		}),
		"event-mismatch: 11": rig.Answering(openai.ResponsesRoute, func(_, e chat.Value) chat.Value { return e.With("sequence_number", chat.Int(0)) }),
		"truncation-hidden": rig.Answering(openai.ResponsesRoute, func(_, response chat.Value) chat.Value {
			return response.With("status", chat.String("completed")).Without("incomplete_details")
		}),
		"reasoning-as-content (responses-route, cut-off)": rig.Answering(openai.ResponsesRoute, func(_, response chat.Value) chat.Value {
			if response.Get("status").Text() != "incomplete" {
				return response
			}
			return chat.MustParse(strings.Replace(response.String(), `"type":"reasoning"`, `"type":"message"`, 1))
		}),
	} {
		t.Run(cause, func(t *testing.T) {
			rig.Server{Model: m, Around: defect}.Shows(t, "responses-stream", finding.Error, cause)
		})
	}
	t.Run("logprobs on reasoning", func(t *testing.T) {
		rig.Server{Model: m, Around: editing("reasoning_text.delta", setting("logprobs", `[{"token": "x"}]`))}.Shows(t, "responses-stream", finding.Error, "event-mismatch")
	})
}

func TestResponsesTakesTheForksDialect(t *testing.T) {
	rig.Server{Model: rig.TinyK2(t), Around: editing("", func(e chat.Value) chat.Value {
		if eventIs(e, "reasoning_part", "function_call") || e.Get("item").Get("type").Text() == "function_call" {
			return chat.Value{}
		}
		return e
	})}.Shows(t, "responses-stream", finding.Error, "event-order")
}

func TestResponsesTakesLlamaCppsDialect(t *testing.T) {
	rig.Server{Model: rig.Tiny(t), Around: streaming(func(events []chat.Value) (dialect []chat.Value) {
		var late []chat.Value // it closes every item at the end
		for _, e := range events[:len(events)-1] {
			e = e.Without("output_index", "content_index")
			switch {
			case eventIs(e, "reasoning_part", "reasoning_text.done"), e.Get("part").Get("type").Text() == "reasoning_text":
			case eventIs(e, "output_item.done"):
				late = append(late, e)
			default:
				dialect = append(dialect, e)
			}
		}
		return slices.Concat(dialect, late, events[len(events)-1:])
	})}.Shows(t, "responses-stream", finding.Warning, "event-untidy")
}

func TestResponsesWarnsOfUnfinishedReasoningInChat(t *testing.T) {
	rig.WantFinding(t, rig.Server{Model: rig.TinyK2(t)}.Run(t, "responses-stream"), finding.Warning, "reasoning-as-content (cut-off, format)")
}

func TestResponsesCatchesAPreviousTurnWithoutItsReasoning(t *testing.T) {
	// forgetful rebuilds a stored turn from its other items. K2's own template would then refuse it.
	forgetful := func(m *model.Model, refuses bool) rig.Server {
		var stored sync.Map
		return rig.Server{Model: m, Around: func(route string, body chat.Value, sound rig.Forward) ([]chat.Value, error) {
			if earlier, ok := stored.Load(body.Get("previous_response_id").Text()); ok && refuses {
				return nil, errors.New("the template needs the reasoning as a string")
			} else if ok {
				body = body.Without("previous_response_id").With("input", chat.Array(slices.Concat(earlier.([]chat.Value), body.Get("input").Items())...))
			}
			answers, err := sound(route, body)
			if err == nil && body.Get("store").True() {
				stored.Store(answers[0].Get("id").Text(), slices.Concat(body.Get("input").Items(), answers[0].Get("output").Items()[1:]))
			}
			return answers, err
		}}
	}
	forgetful(rig.TinyK2(t), true).Shows(t, "responses-stream", finding.Error, "prompt-loses-text (previous-response, responses)")
	forgetful(rig.Tiny(t), false).Shows(t, "responses-stream", finding.Error, "prompt-loses-text (previous-response, responses)")
}

func TestResponsesSkipsTheNextTurnWhereNothingIsStored(t *testing.T) {
	results := rig.Server{Model: rig.Tiny(t), Around: func(route string, body chat.Value, sound rig.Forward) ([]chat.Value, error) {
		if body.Get("previous_response_id").Given() {
			return nil, rig.HTTPStatus(http.StatusNotFound)
		}
		return sound(route, body)
	}}.Run(t, "responses-stream")
	for _, r := range results {
		if (r.Skipped != "") != strings.Contains(r.Case, "next-turn") || r.Failed() {
			t.Errorf("%s: got the skip %q and%s", r.Case, r.Skipped, rig.ListFindings(r.Findings))
		}
	}
}

func TestSavedResponsesStream(t *testing.T) {
	const opened = `created | output_item.added "output_index":0,"item":{"type":"reasoning"} | `
	for events, want := range map[string]string{
		`created | completed`:                                               "",
		`in_progress | completed`:                                           "event-order",
		`created | completed | output_text.delta`:                           "event-order",
		`created | failed`:                                                  "response-failed",
		opened + `completed`:                                                "event-order",
		`created | incomplete "response":{"status":"incomplete"}`:           "event-mismatch",
		opened + `output_item.done "item":{"type":"reasoning"} | completed`: "", // hidden reasoning
		opened + `reasoning_part.added | output_item.done "item":{"type":"reasoning"} | completed`: "event-untidy",
	} {
		saved := "HTTP/1.1 200 OK\r\n\r\n"
		for event := range strings.SplitSeq(events, " | ") {
			name, members, _ := strings.Cut(event, " ")
			saved += fmt.Sprintf("event: response.%s\r\ndata: {%s}\r\n\r\n", name, members)
		}
		result, err := check.ResponsesStream("dir/a.sse", strings.NewReader(saved))
		got := ""
		for _, f := range result.Findings {
			got += f.Cause
		}
		if err != nil || got != want || result.Case != "saved/a.sse" {
			t.Errorf("%s: got %q, %v; want %q", events, got, err, want)
		}
	}
	for _, saved := range []string{"", "data: {\"choices\": []}\n\n", "data: {\n\n"} {
		if _, err := check.ResponsesStream("-", strings.NewReader(saved)); err == nil {
			t.Errorf("%q passes for a stream", saved)
		}
	}
}
