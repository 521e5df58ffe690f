package corpus

import (
	"slices"

	"github.com/tokenzero/tokenzero/chat"
)

// addRequests varies the request as clients do, around an unchanged answer.
func (b *builder) addRequests(oneCall *Example) {
	reasoning := b.Named("auto/reasoning")
	strict := func(strict *bool) func(*Example) {
		return func(e *Example) {
			tide := b.Tide()
			tide.Strict = strict
			e.Request.Tools = []chat.Tool{tide}
		}
	}
	if b.Strict == nil {
		b.add(oneCall.vary("auto/strict", "strict", strict(new(true))))
	} else {
		b.add(oneCall.vary("auto/strict-unset", "loose-tool", strict(nil)), chat.Required, chat.Named)
	}
	b.add(oneCall.vary("auto/strict-false", "loose-tool", strict(new(false))), chat.Required)
	b.add(oneCall.vary("auto/explicit-choice", "explicit-auto", func(e *Example) { e.Request = Forcing(e.Request, chat.Auto, "") }))
	b.add(oneCall.vary("auto/not-parallel", "parallel-off", func(e *Example) { e.Request.ParallelToolCalls = new(false) }), chat.Required)
	b.add(reasoning.vary("auto/hidden-reasoning", "hidden-reasoning", func(e *Example) { e.Request.IncludeReasoning = new(false) }), chat.Required)
	unswitch := func(e *Example) { e.Request.TemplateArgs = chat.Value{} }
	byDefault := oneCall.vary("auto/default-thinking", "default-thinking", unswitch)
	if b.samePrompt(byDefault.Request, reasoning.Request) {
		byDefault = reasoning.vary(byDefault.Name, byDefault.Change, unswitch)
	}
	b.add(byDefault, chat.Required)
	b.addHistories(oneCall, reasoning)
	b.addResponseFormats()
}

func (b *builder) samePrompt(first, second chat.Request) bool {
	a, firstErr := b.Model.Render(first)
	z, secondErr := b.Model.Render(second)
	return firstErr == nil && secondErr == nil && a == z
}

// addHistories puts earlier turns before the answer. Their markers stay in the prompt, where a parser may trip on them.
func (b *builder) addHistories(oneCall, reasoning *Example) {
	question := oneCall.Request.Messages[0]
	afterAnswer := func(e *Example) {
		answer := b.earlier(e, chat.Message{Role: "assistant", Content: new("Which port?")})
		e.Request.Messages = []chat.Message{question, answer, {Role: "user", Content: new("The nearest.")}}
	}
	afterResult := func(e *Example) {
		call := b.WithCallIDs(nil, b.earlier(e, Calling(TideCall("Vigo"))))
		result := chat.Message{Role: "tool", ToolCallID: call.ToolCalls[0].ID, Content: new("No table for that port.")}
		e.Request.Messages = []chat.Message{question, call, result}
	}
	b.add(oneCall.vary("auto/system-message", "system-message", func(e *Example) {
		e.Request.Messages = slices.Insert(slices.Clone(e.Request.Messages), 0, chat.Message{Role: "system", Content: new("Be brief.")})
	}))
	for _, history := range []struct {
		name   string
		change func(*Example)
	}{{"earlier-answer", afterAnswer}, {"tool-result", afterResult}} {
		quiet := b.add(oneCall.vary("auto/"+history.name, history.name, history.change), chat.Required)
		thinking := reasoning.vary("auto/"+history.name+"-and-reasoning", history.name, history.change)
		thinking.also(quiet)
		b.add(thinking, chat.Required)
	}
}

func (b *builder) addResponseFormats() {
	format := func(format string) func(*Example) {
		return func(e *Example) {
			e.Request.ResponseFormat, e.Message.Content = chat.MustParse(format), new(`{"port": "Cork"}`)
		}
	}
	schema := format(`{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":` + ObjectOf(`{"type":"string"}`) + `}}`)
	plain := b.Named("no-tools/answer")
	simplest := b.add(plain.vary("response-format/schema", "response-format", schema))
	b.add(plain.vary("response-format/object", "response-format", format(`{"type":"json_object"}`))).also(simplest)
	b.add(b.Named("no-tools/reasoning").vary("response-format/reasoning", "response-format-and-reasoning", schema)).also(simplest)
	b.add(b.Named("auto/answer").vary("response-format/tools", "response-format-and-tools", schema)).also(simplest)
}
