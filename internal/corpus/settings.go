package corpus

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
)

// addSettings varies the request as clients do, around an unchanged answer.
func (b *builder) addSettings() {
	oneCall, reasoning := b.Basic(Auto, Calls), b.Basic(Auto, Thinks|Calls)
	add := func(base *Example, tier Tier, name, trigger string, change func(*chat.Request)) *Example {
		return b.add(vary(base, Setting, row{tier, name, trigger, ""}, func(e *Example) { change(&e.Request) }))
	}
	b.addForced(add(oneCall, Core, "loose-tool", "loose-tool", func(r *chat.Request) {
		r.Tools = []chat.Tool{Tide()}
		r.Tools[0].Strict = new(false)
	}), []Choice{Required})
	chooseAuto := func(r *chat.Request) { r.ToolChoice.Mode = chat.Auto }
	b.repeat(add(oneCall, Core, "explicit-choice", "explicit-auto", chooseAuto))
	b.repeat(add(oneCall, Core, "not-parallel", "parallel-off", func(r *chat.Request) {
		r.ParallelToolCalls = new(false)
	}), Required)
	b.repeat(add(reasoning, Default, "hidden-reasoning", "hidden-reasoning", func(r *chat.Request) {
		r.IncludeReasoning = new(false)
	}), Required)

	// Most clients send no chat_template_kwargs. A parser must then go by the prompt, which may open or close
	// reasoning.
	for _, answer := range []struct {
		name    string
		turn    Turn
		choices []Choice
	}{{"default-thinking", Calls, []Choice{Required}}, {"default-thinking-answer", Says, nil}} {
		base := b.Basic(Auto, answer.turn)
		if b.ThinksByDefault(base.Request) {
			base = b.Basic(Auto, Thinks|answer.turn)
		}
		b.repeat(add(base, Core, answer.name, "default-thinking", func(r *chat.Request) {
			r.TemplateArgs = chat.Value{}
		}), answer.choices...)
	}
}

// ThinksByDefault reports whether the model reasons when the request has no chat_template_kwargs.
func (c *Corpus) ThinksByDefault(request chat.Request) bool {
	request.TemplateArgs = chat.Value{}
	byDefault, defaultErr := c.Model.Render(request)
	thinking, thinkingErr := c.Model.Render(c.Thinking(request, true))
	if defaultErr != nil || thinkingErr != nil || byDefault != thinking {
		return false
	}
	// A template without a switch may close reasoning by itself.
	turn, err := c.Model.Completion(request,
		chat.Message{Role: "assistant", Reasoning: new(Reasoning), Content: new(Content)})
	return err == nil && strings.Contains(turn.Text, Reasoning)
}

// addHistories puts earlier turns before the answer. Their markers stay in the prompt, where a parser may trip on them.
func (b *builder) addHistories() {
	oneCall, reasoning := b.Basic(Auto, Calls), b.Basic(Auto, Thinks|Calls)
	withSystem := vary(oneCall, History, row{Core, "system-message", "system-message", ""}, func(e *Example) {
		e.Request.Messages = slices.Insert(slices.Clone(e.Request.Messages), 0, said("system", "Be brief."))
	})
	b.withSystemMessage = b.repeat(b.add(withSystem))
	add := func(name string, change func(*Example)) *Example {
		quiet := b.repeat(b.add(vary(oneCall, History, row{Core, name, name, ""}, change)), Required)
		reasoned := b.add(vary(reasoning, History, row{Core, name + "-and-reasoning", name, ""}, change))
		b.repeat(reasoned.also(quiet), Required)
		return quiet
	}
	b.afterAnswer = add("earlier-answer", func(e *Example) {
		e.follow(b.earlier(e, said("assistant", "Which port?")), said("user", "The nearest."))
	})
	b.afterResult = add("tool-result", func(e *Example) {
		e.follow(b.exchange(e, "No table for that port.", TideCall("Vigo"))...)
	})
}

func (b *builder) addResponseFormats() {
	const jsonObject = `{"type":"json_object"}`
	jsonSchema := `{"type":"json_schema","json_schema":{"name":"answer","strict":true,` +
		`"schema":` + ObjectOf(aString) + `}}`
	add := func(base *Example, tier Tier, name, trigger, format string) *Example {
		return b.add(vary(base, Setting, row{tier, name, trigger, JSONAnswer}, func(e *Example) {
			e.Request.ResponseFormat, e.Message.Content = chat.MustParse(format), new(`{"port": "Cork"}`)
		}))
	}
	plain := b.Basic(NoTools, Says)
	simplest := add(plain, Core, "schema", "response-format", jsonSchema)
	add(plain, Core, "object", "response-format", jsonObject).also(simplest)
	add(b.Basic(NoTools, Thinks|Says), Core, "reasoning", "response-format-and-reasoning", jsonSchema).also(simplest)
	b.repeat(add(b.Basic(Auto, Says), Default, "tools", "response-format-and-tools", jsonSchema).also(simplest))
}
