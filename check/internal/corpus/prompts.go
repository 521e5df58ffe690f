package corpus

import (
	"slices"

	"github.com/tokenzero/tokenzero/chat"
)

func said(role, text string) chat.Message { return chat.Message{Role: role, Content: &text} }

// exchange returns a turn of calls, and a result for each.
func (b *builder) exchange(e *Example, result string, calls ...chat.ToolCall) []chat.Message {
	turn := b.WithCallIDs(e.Request.Messages, b.earlier(e, Calling(calls...)))
	messages := []chat.Message{turn}
	for _, call := range turn.ToolCalls {
		messages = append(messages, chat.Message{Role: "tool", ToolCallID: call.ID, Content: &result})
	}
	return messages
}

// earlier returns an assistant message as it stands in e's history: with reasoning, if the model reasons there.
func (b *builder) earlier(e *Example, m chat.Message) chat.Message {
	if e.Message.Reasoning != nil || b.Format.AlwaysReasons {
		m.Reasoning = new("First the harbour.")
	}
	return m
}

// follow adds messages to the end of e's request.
func (e *Example) follow(messages ...chat.Message) {
	e.Request.Messages = slices.Concat(e.Request.Messages, messages)
}

// promptPlaces are the places in a request. The answer reasons where it can, so
// that a marker in the prompt has a parser's state to disturb.
func (b *builder) promptPlaces() []place {
	base := b.loosely("auto/reasoning")
	at := func(name, simpler string, put func(*Example, string)) place {
		return place{name, InPrompt, base, simpler, func(e *Example, text string) {
			e.Lenient = true
			put(e, text)
		}}
	}
	first := func(role string) func(*Example, string) {
		return func(e *Example, text string) {
			e.Request.Messages = []chat.Message{said(role, text), said("user", Question)}
		}
	}
	return []place{
		at("user-message", "", func(e *Example, text string) { e.Request.Messages = []chat.Message{said("user", text)} }),
		at("system-message", "user-message", first("system")),
		at("developer-message", "system-message", first("developer")),
		at("earlier-answer", "user-message", func(e *Example, text string) {
			e.follow(b.earlier(e, said("assistant", text)), said("user", "The nearest."))
		}),
		at("tool-result", "user-message", func(e *Example, text string) { e.follow(b.exchange(e, text, TideCall("Vigo"))...) }),
		at("earlier-call", "tool-result", func(e *Example, text string) { e.follow(b.exchange(e, "No table.", TideCall(text))...) }),
		at("tool-description", "user-message", func(e *Example, text string) {
			e.Request.Tools = slices.Clone(e.Request.Tools)
			e.Request.Tools[0].Description = text
		}),
		at("parameter-description", "tool-description", func(e *Example, text string) {
			e.Request.Tools = []chat.Tool{b.looseTool("tide", ObjectOf(`{"type":"string","description":`+chat.String(text).String()+`}`))}
		}),
	}
}

// documentedSchema has the keywords that generators such as zod and Pydantic write, each with a value of its own to look for.
const documentedSchema = `{"$schema":"https://json-schema.org/draft/2020-12/schema","title":"TideQuery","type":"object","properties":{` +
	`"berth":{"$ref":"#/$defs/Berth"},"days":{"type":"integer","minimum":13,"maximum":358,"default":29},` +
	`"port":{"type":"string","description":"Where the boat lies."},"since":{"anyOf":[{"type":"string","format":"date"},{"type":"null"}]},` +
	`"units":{"type":"array","items":{"type":"string","enum":["fathoms","cubits"]}}},"required":["port"],"additionalProperties":false,` +
	`"$defs":{"Berth":{"type":"object","properties":{"quay":{"type":"string","description":"Painted on the bollard."}}}}}`

// addAgentRequests adds requests in the shapes that agents give them, around an unchanged answer.
func (b *builder) addAgentRequests() {
	add := func(name, base string, apply func(*Example)) {
		b.add(b.loosely(base).vary("auto/"+name, name, func(e *Example) {
			e.Place, e.VariesValue = InPrompt, true
			apply(e)
		}))
	}
	add("documented-schema", "auto/one-call", func(e *Example) { e.Request.Tools = []chat.Tool{b.looseTool("tide", documentedSchema)} })
	add("no-description", "auto/one-call", func(e *Example) {
		e.Request.Tools = slices.Clone(e.Request.Tools)
		e.Request.Tools[0].Description = ""
	})
	add("two-system-messages", "auto/system-message", func(e *Example) {
		e.Request.Messages = slices.Insert(slices.Clone(e.Request.Messages), 1, said("system", "Use metres."))
	})
	add("two-user-messages", "auto/one-call", func(e *Example) { e.follow(said("user", "And low water?")) })
	add("question-after-result", "auto/tool-result", func(e *Example) { e.follow(said("user", "Try the next port.")) })
	add("two-results", "auto/tool-result", func(e *Example) {
		messages := b.exchange(e, "At dawn.", TideCall("Ayr"), TideCall("Oban"))
		messages[2].Content = new("At dusk.")
		e.follow(messages...)
	})
	add("earlier-text-and-call", "auto/tool-result", func(e *Example) {
		messages := b.exchange(e, "At dawn.", TideCall("Ayr"))
		messages[0].Content = new("One moment.")
		e.follow(messages...)
	})
	add("earlier-typed-arguments", "auto/tool-result", func(e *Example) {
		e.follow(b.exchange(e, "At dawn.", chat.ToolCall{Name: "tide", Arguments: `{"at":{"x":[-7.25,9007199254740993]},"open":true,"port":"Ayr"}`})...)
	})
	add("earlier-call-without-arguments", "auto/tool-result", func(e *Example) {
		e.follow(b.exchange(e, "At dawn.", chat.ToolCall{Name: "tide", Arguments: `{}`})...)
	})
	for _, c := range []struct{ role, base string }{
		{"user", "auto/one-call"}, {"system", "auto/system-message"}, {"assistant", "auto/earlier-answer"}, {"tool", "auto/tool-result"},
	} {
		add(c.role+"-content-parts", c.base, func(e *Example) {
			e.Request.Messages = slices.Clone(e.Request.Messages)
			m := &e.Request.Messages[slices.IndexFunc(e.Request.Messages, func(m chat.Message) bool { return m.Role == c.role })]
			parts := chat.ArrayOf([]string{m.ContentText(), "That is all."}, func(text string) chat.Value {
				return chat.Object().With("type", chat.String("text")).With("text", chat.String(text))
			})
			m.AsWritten = m.Value().With("content", parts)
			m.Content = new(m.ContentText() + "\nThat is all.")
		})
	}
}
