package traffic

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

// otherObservations are the steps of a trace that are no call of a model.
var otherObservations = []string{
	"span", "event", "agent", "tool", "chain", "retriever", "evaluator", "embedding", "guardrail",
}

// langfuse maps an observation, as Langfuse's wrapper of the OpenAI client writes it.
func (d *Decoder) langfuse(e Exchange, line members) (all []*Exchange) {
	if kind := word(line.get("type")); slices.Contains(otherObservations, kind) {
		return nil
	} else if kind != "generation" {
		return e.skipped(notChat)
	}
	e.Model, e.Lacks = cmp.Or(line.get("provided_model_name").Str, line.get("model").Str), ToolChoice|Reasoning
	if input := embedded(line.get("input")); input.IsArray() { // there were no tools
		e.setMessages(input)
	} else {
		d.readRequest(&e, input)
	}
	e.FinishReason = embedded(line.get("metadata")).Get("finish_reason").Str
	output := embedded(line.get("output"))
	e.Streamed = e.FinishReason != "" // only a stream's is kept
	messages := []gjson.Result{output}
	switch {
	case line.get("level").Str == "ERROR":
		return e.skipped(requestFailed)
	case output.IsArray() && output.Get("0.role").Exists():
		messages = output.Array()
	case !output.IsObject() || !output.Get("role").Exists(): // a stream without calls is its bare text
		if line.get("output").String() == "" {
			return e.skipped("the log does not hold the answer")
		}
		e.Message = chat.Message{Role: "assistant", Content: new(line.get("output").String())}
		e.HasMessage, e.Streamed = true, true
		return e.finished()
	}
	for _, message := range messages {
		all = append(all, e.withMessage(message)...)
	}
	return all
}

func (e Exchange) withMessage(message gjson.Result) []*Exchange {
	v, err := value(message)
	if err == nil {
		e.Message, err = openai.Message(v)
	}
	if err != nil {
		return e.unreadable("the output is no well-formed message")
	}
	// A gap in a stream's indexes leaves an empty call, which the client never saw.
	isGap := func(c chat.ToolCall) bool { return c.Name+c.Arguments == "" }
	e.Message.ToolCalls = slices.DeleteFunc(e.Message.ToolCalls, isGap)
	e.HasMessage = true
	return e.finished()
}
