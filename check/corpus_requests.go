package check

import (
	"slices"

	"github.com/tokenzero/tokenzero/chat"
)

// addRequests varies the request as clients do, around an unchanged answer.
func (b *corpusBuilder) addRequests(oneCall *example) {
	reasoning := b.example("auto/reasoning")
	strict := func(strict *bool) func(*example) {
		return func(e *example) {
			tide := b.tide()
			tide.Strict = strict
			e.request.Tools = []chat.Tool{tide}
		}
	}
	if b.strict == nil {
		b.add(oneCall.vary("auto/strict", "strict", strict(new(true))))
	} else {
		b.add(oneCall.vary("auto/strict-unset", "loose-tool", strict(nil)), chat.Required, chat.Named)
	}
	b.add(oneCall.vary("auto/strict-false", "loose-tool", strict(new(false))), chat.Required)
	b.add(oneCall.vary("auto/explicit-choice", "explicit-auto", func(e *example) { e.request = forcing(e.request, chat.Auto, "") }))
	b.add(oneCall.vary("auto/not-parallel", "parallel-off", func(e *example) { e.request.ParallelToolCalls = new(false) }), chat.Required)
	b.add(reasoning.vary("auto/hidden-reasoning", "hidden-reasoning", func(e *example) { e.request.IncludeReasoning = new(false) }), chat.Required)
	unswitch := func(e *example) { e.request.TemplateArgs = chat.Value{} }
	byDefault := oneCall.vary("auto/default-thinking", "default-thinking", unswitch)
	if b.samePrompt(byDefault.request, reasoning.request) {
		byDefault = reasoning.vary(byDefault.name, byDefault.aspect, unswitch)
	}
	b.add(byDefault, chat.Required)
	b.addHistories(oneCall, reasoning)
	b.addResponseFormats()
}

func (b *corpusBuilder) samePrompt(first, second chat.Request) bool {
	a, firstErr := b.model.Render(first)
	z, secondErr := b.model.Render(second)
	return firstErr == nil && secondErr == nil && a == z
}

// addHistories puts earlier turns before the answer. Their markers stay in the prompt, where a parser may trip on them.
func (b *corpusBuilder) addHistories(oneCall, reasoning *example) {
	question := oneCall.request.Messages[0]
	earlier := func(e *example, m chat.Message) chat.Message {
		if e.message.Reasoning != nil || b.alwaysReasons {
			m.Reasoning = new("First the harbour.")
		}
		return m
	}
	afterAnswer := func(e *example) {
		answer := earlier(e, chat.Message{Role: "assistant", Content: new("Which port?")})
		e.request.Messages = []chat.Message{question, answer, {Role: "user", Content: new("The nearest.")}}
	}
	afterResult := func(e *example) {
		call := b.withCallIDs(nil, earlier(e, calling(tideCall("Vigo"))))
		result := chat.Message{Role: "tool", ToolCallID: call.ToolCalls[0].ID, Content: new("No table for that port.")}
		e.request.Messages = []chat.Message{question, call, result}
	}
	b.add(oneCall.vary("auto/system-message", "system-message", func(e *example) {
		e.request.Messages = slices.Insert(slices.Clone(e.request.Messages), 0, chat.Message{Role: "system", Content: new("Be brief.")})
	}))
	for _, history := range []struct {
		name   string
		change func(*example)
	}{{"earlier-answer", afterAnswer}, {"tool-result", afterResult}} {
		quiet := b.add(oneCall.vary("auto/"+history.name, history.name, history.change), chat.Required)
		thinking := reasoning.vary("auto/"+history.name+"-and-reasoning", history.name, history.change)
		thinking.also(quiet)
		b.add(thinking, chat.Required)
	}
}

func (b *corpusBuilder) addResponseFormats() {
	format := func(format string) func(*example) {
		return func(e *example) {
			e.request.ResponseFormat, e.message.Content = chat.MustParse(format), new(`{"port": "Cork"}`)
		}
	}
	schema := format(`{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":` + objectOf(`{"type":"string"}`) + `}}`)
	plain := b.example("no-tools/answer")
	simplest := b.add(plain.vary("response-format/schema", "response-format", schema))
	b.add(plain.vary("response-format/object", "response-format", format(`{"type":"json_object"}`))).also(simplest)
	b.add(b.example("no-tools/reasoning").vary("response-format/reasoning", "response-format-and-reasoning", schema)).also(simplest)
	b.add(b.example("auto/answer").vary("response-format/tools", "response-format-and-tools", schema)).also(simplest)
}
