package serve_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/server/engine"
	"github.com/tokenzero/tokenzero/internal/server/serve"
)

const (
	closer  = "</ifm|think>"
	wrapper = "<ifm|tool_calls>\n<ifm|tool_call>tide\n</ifm|tool_call>\n</ifm|tool_calls>"
	input   = `"input": "4+5?"`
)

// items spells a response as `reasoning "add" message "9" completed`.
func items(response chat.Value) (text string) {
	for _, item := range response.Get("output").Items() {
		text += item.Get("type").Text() + " " + item.Get("name").Text() + item.Get("arguments").Text()
		for _, part := range item.Get("content").Items() {
			text += part.Get("text").String()
		}
		text += " "
	}
	return text + response.Get("status").Text()
}

// outline spells each event's type with its output and content index.
func outline(events []chat.Value) string {
	var names []string
	for _, e := range events {
		name := strings.TrimPrefix(e.Get("type").Text(), "response.")
		for _, index := range []string{"output_index", "content_index"} {
			if e.Get(index).Given() {
				name += "/" + e.Get(index).String()
			}
		}
		names = append(names, name)
	}
	return strings.Join(names, " ")
}

func TestK2SplitsAndHandsOffInOneDelta(t *testing.T) {
	m := tinyK2(t)
	const auto, required, named = `"auto"`, `"required"`, `{"type": "function", "function": {"name": "tide"}}`
	for _, c := range []struct{ choice, output, want string }{
		{auto, "add" + closer + "9", `R "add" C "9" stop`},
		{auto, closer + "9", `R "" C "9" stop`},
		{auto, "try " + wrapper + closer + "no", `R ` + chat.String("try "+wrapper).String() + ` C "no" stop`},
		{auto, "look " + wrapper, `R "look " C "" tide {} tool_calls`},
		{auto, "nine", `R "" C "nine" stop`},
		{auto, closer + "<ifm|tool_call>tide</ifm|tool_call>", `R "" C "<ifm|tool_call>tide</ifm|tool_call>" stop`},
		{auto, "ok" + closer + wrapper, `R "ok" C "" tide {} tool_calls`},
		{required, "ok" + closer + wrapper, `R "ok" C "" tide {} tool_calls`},
		{required, closer + `[{"name":"tide","parameters":{"d":[1]}}]`, `R "" C "" tide {"d":[1]} tool_calls`},
		{named, "ok" + closer + `{"d":2}`, `R "ok" C "" tide {"d":2} stop`},
	} {
		for _, e := range []engine.Engine{writes(t, m, c.output), tokenByToken(t, m, c.output)} {
			s, members := start(t, serve.Options{Model: m, Engine: e}), []string{question, tideTool, `"tool_choice": ` + c.choice}
			whole := first(s.post(chatRoute, members...))
			want(t, c.output, brief(whole), c.want)
			want(t, "reasoning_content", whole.Get("message").Get("reasoning_content").String(), whole.Get("message").Get("reasoning").String())
			want(t, c.output+" streamed", brief(joined(t, s.stream(chatRoute, members...))), strings.Replace(c.want, `C "" `, "", 1))
		}
	}
}

func TestK2BoundaryDeltaHasEmptyStrings(t *testing.T) {
	m := tinyK2(t)
	events := start(t, serve.Options{Model: m, Engine: writes(t, m, closer+"9")}).stream(chatRoute, question)
	want(t, "delta", first(events[0]).Get("delta").String(), `{"role":"assistant","reasoning":"","reasoning_content":"","content":"9"}`)
}

func TestResponsesNumbersPartsAndOpensNoEmptyItem(t *testing.T) {
	m := tinyK2(t)
	events := start(t, serve.Options{Model: m, Engine: writes(t, m, closer, "ni", "ne")}).stream(responsesRoute, input)
	want(t, "events", outline(events), "created in_progress output_item.added/0 content_part.added/0/0 output_text.delta/0/0 "+
		"output_text.delta/0/0 output_text.done/0/0 content_part.done/0/0 output_item.done/0 completed")
	for i, e := range events {
		want(t, "sequence_number", e.Get("sequence_number").String(), fmt.Sprint(i))
	}
}

func TestResponsesSplitsOneDeltaIntoItems(t *testing.T) {
	m := tinyK2(t)
	events := start(t, serve.Options{Model: m, Engine: writes(t, m, "add"+closer+"9"+wrapper)}).stream(responsesRoute, input, tideTool)
	want(t, "events", outline(events), "created in_progress "+
		"output_item.added/0 content_part.added/0/0 reasoning_part.added/0/0 reasoning_text.delta/0/0 reasoning_text.done/0/0 "+
		"content_part.done/0/0 reasoning_part.done/0/0 output_item.done/0 "+
		"output_item.added/1 content_part.added/1/0 output_text.delta/1/0 output_text.done/1/0 content_part.done/1/0 output_item.done/1 "+
		"output_item.added/2 function_call_arguments.delta/2 function_call_arguments.done/2 output_item.done/2 completed")
	want(t, "items", items(events[len(events)-1].Get("response")), `reasoning "add" message "9" function_call tide{} completed`)
}

func TestResponsesLogprobsCoverExactlyTheText(t *testing.T) {
	m := tinyK2(t)
	const include = `"include": ["message.output_text.logprobs"]`
	for _, pieces := range [][]string{{"add", closer, "It is", " 9"}, {"", "", "It is", " 9"}} { // the second is buffered to its end
		events := start(t, serve.Options{Model: m, Engine: writes(t, m, pieces...)}).stream(responsesRoute, input, include)
		next, text := len(encode(t, m, pieces[0]))+len(encode(t, m, pieces[1])), ""
		for _, e := range events {
			if strings.Contains(e.Get("type").Text(), "reasoning") && e.Get("logprobs").Given() {
				t.Errorf("reasoning has logprobs: %s", e)
			}
			if e.Get("type").Text() != "response.output_text.delta" {
				continue
			}
			covered := ""
			for _, entry := range e.Get("logprobs").Items() {
				want(t, "logprob", strings.TrimPrefix(entry.Get("logprob").String(), "-"), fmt.Sprint(next))
				covered, next = covered+entry.Get("token").Text(), next+1
			}
			want(t, "covered text", covered, e.Get("delta").Text())
			text += covered
		}
		want(t, "text", text, "It is 9")
		want(t, "usage", events[len(events)-1].Get("response").Get("usage").Get("output_tokens").String(), fmt.Sprint(next+1))
	}
}

func TestResponsesOmitsLogprobsOfASplitToken(t *testing.T) {
	m := tiny(t)
	ids := encode(t, m, " the")
	want(t, "one token", len(ids), 1)
	s := start(t, serve.Options{Model: m, Engine: writes(t, m, " the")})
	events := s.stream(responsesRoute, input, `"include": ["message.output_text.logprobs"], "stop": "he"`)
	delta := events[slices.IndexFunc(events, func(e chat.Value) bool { return e.Get("delta").Given() })]
	want(t, "delta", delta.Get("delta").String()+delta.Get("logprobs").String(), `" t"[]`)
}

func TestTruncatedReasoningIsNoAnswerInResponses(t *testing.T) {
	m := tinyK2(t)
	s := start(t, serve.Options{Model: m, Engine: ending(t, m, "length", "first", " I")})
	events := s.stream(responsesRoute, input)
	last := events[len(events)-1]
	want(t, "last event", last.Get("type").Text(), "response.incomplete")
	for _, response := range []chat.Value{s.post(responsesRoute, input), last.Get("response")} {
		want(t, "response", items(response)+" "+response.Get("incomplete_details").Get("reason").Text(), `reasoning "first I" incomplete max_output_tokens`)
	}
	want(t, "chat", brief(first(s.post(chatRoute, question))), `R "" C "first I" length`)
}

func TestPreviousResponseRestoresReasoning(t *testing.T) {
	m := tinyK2(t)
	for _, reasoning := range []string{"add", ""} {
		var prompt string
		s := start(t, serve.Options{Model: m, Engine: watched(writes(t, m, reasoning+closer+"9"), func(r engine.Request) {
			prompt = m.Vocab().Decode(r.PromptIDs)
		})})
		id, turn := s.post(responsesRoute, input).Get("id").String(), "<ifm|think>\n"+reasoning+closer+"9<|im_end|>"
		s.post(responsesRoute, `"input": "Sure?", "previous_response_id": `+id)
		want(t, "the stored turn is in "+prompt, strings.Contains(prompt, turn), true)
		s.post(responsesRoute, `"input": [{"role": "user", "content": "4+5?"}, {"role": "assistant", "content": "9"}, {"role": "user", "content": "Sure?"}]`)
		want(t, "an echoed turn without reasoning is in "+prompt, strings.Contains(prompt, "<ifm|think>\n"+closer+"9<|im_end|>"), true)
	}
}
