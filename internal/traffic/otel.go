package traffic

import (
	"cmp"
	"errors"

	"github.com/tidwall/gjson"

	"github.com/tokenzero/tokenzero/chat"
)

// spans maps the chat spans of one OTLP export, which follow OpenTelemetry's conventions for generative AI.
func (d *Decoder) spans(e Exchange, resources gjson.Result) (all []*Exchange) {
	for _, resource := range resources.Array() {
		for _, scope := range resource.Get("scopeSpans").Array() {
			for _, span := range scope.Get("spans").Array() {
				var attributes members
				for _, attribute := range span.Get("attributes").Array() {
					attributes = append(attributes, [2]gjson.Result{attribute.Get("key"), attribute.Get("value")})
				}
				e.Size = len(span.Raw)
				all = append(all, d.span(e, attributes)...)
			}
		}
	}
	return all
}

func (d *Decoder) span(e Exchange, attributes members) (all []*Exchange) {
	text := func(key string) string { return attributes.get(key).Get("stringValue").Str }
	if text("gen_ai.operation.name") != "chat" {
		return nil
	}
	e.Model, e.Server = text("gen_ai.request.model"), text("openai.response.system_fingerprint")
	e.Streamed, e.Lacks = anyValue(attributes.get("gen_ai.request.stream")).True(), ToolChoice|Reasoning
	if tools := structured(attributes.get("gen_ai.tool.definitions")); tools.Items() != nil {
		d.readSettings(&e, chat.Object().With("tools", tools).String())
	} else {
		e.Lacks |= Tools
	}
	if input := attributes.get("gen_ai.input.messages"); input.Exists() {
		e.messages = func() (chat.Value, error) { return conversation(structured(input)) }
	}
	outputs := structured(attributes.get("gen_ai.output.messages")).Items()
	switch {
	case attributes.has("error.type"):
		return e.skipped(requestFailed)
	case !attributes.has("gen_ai.output.messages"):
		return e.skipped("the span holds no messages: set OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental " +
			"and OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=span_only")
	case outputs == nil:
		return e.skipped("the span's answer is empty, or a limit on the length of attributes has cut it")
	}
	reasons := anyValue(attributes.get("gen_ai.response.finish_reasons")).Items()
	for i, output := range outputs {
		e.Message, e.HasMessage, e.FinishReason = messageOf(output), true, output.Get("finish_reason").Text()
		if e.FinishReason == "" && i < len(reasons) {
			e.FinishReason = reasons[i].Text()
		}
		if e.FinishReason == "tool_call" {
			e.FinishReason = "tool_calls"
		}
		all = append(all, e.finished()...)
	}
	return all
}

// structured returns an attribute that is either nested values or a string of JSON. It is absent if that was cut.
func structured(attribute gjson.Result) chat.Value {
	v := anyValue(attribute)
	if v.Kind() == chat.KindString {
		v, _ = chat.Parse([]byte(v.Text()))
	}
	return v
}

// anyValue returns OTLP's AnyValue as plain JSON.
func anyValue(v gjson.Result) chat.Value {
	for kind, inner := range v.ForEach {
		switch kind.Str {
		case "stringValue", "bytesValue":
			return chat.String(inner.Str)
		case "arrayValue":
			return chat.ArrayOf(inner.Get("values").Array(), anyValue)
		case "kvlistValue":
			var all []chat.Member
			for _, pair := range inner.Get("values").Array() {
				all = append(all, chat.Member{Key: pair.Get("key").Str, Value: anyValue(pair.Get("value"))})
			}
			return chat.Object(all...)
		}
		// An integer is written as a string.
		if scalar, err := chat.Parse([]byte(cmp.Or(inner.Str, inner.Raw))); err == nil {
			return scalar
		}
	}
	return chat.Null()
}

// messageOf joins the parts of a message. Arguments that are a string were no JSON.
func messageOf(v chat.Value) chat.Message {
	m := chat.Message{Role: cmp.Or(v.Get("role").Text(), "assistant")}
	for _, part := range v.Get("parts").Items() {
		switch part.Get("type").Text() {
		case "text":
			m.Content = new(m.ContentText() + part.Get("content").Text())
		case "reasoning":
			m.Reasoning = new(m.ReasoningText() + part.Get("content").Text())
		case "tool_call":
			call := chat.ToolCall{ID: part.Get("id").Text(), Name: part.Get("name").Text(), Arguments: "{}"}
			if arguments := part.Get("arguments"); arguments.Given() {
				call.Arguments = cmp.Or(arguments.Text(), arguments.Spaced())
			}
			m.ToolCalls = append(m.ToolCalls, call)
		}
	}
	return m
}

// conversation returns input messages as those of a chat request.
func conversation(input chat.Value) (chat.Value, error) {
	var messages []chat.Message
	for _, v := range input.Items() {
		before := len(messages)
		for _, part := range v.Get("parts").Items() {
			if result := part.Get("response"); part.Get("type").Text() == "tool_call_response" {
				content := result.Text()
				if result.Kind() != chat.KindString {
					content = result.Spaced()
				}
				messages = append(messages,
					chat.Message{Role: "tool", ToolCallID: part.Get("id").Text(), Content: &content})
			}
		}
		if m := messageOf(v); len(messages) == before || m.Content != nil {
			messages = append(messages, m)
		}
	}
	if messages == nil {
		return chat.Value{}, errors.New("no messages")
	}
	return chat.ArrayOf(messages, chat.Message.Value), nil
}
