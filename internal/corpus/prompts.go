package corpus

import (
	"slices"

	"github.com/tokenzero/tokenzero/chat"
)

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
	if e.Message.Reasoning != nil || b.Markup.AlwaysReasons {
		m.Reasoning = new("First the harbour.")
	}
	return m
}

// promptSpots are the spots in a request. The answer reasons where it can, so
// that a marker in the prompt has a parser's state to disturb.
func (b *builder) promptSpots() []*spot {
	base := b.Basic(Auto, Thinks|Calls)
	at := func(name string, simpler *spot, put func(*Example, string)) *spot {
		return &spot{name: name, place: InPrompt, base: base, simpler: simpler, put: func(e *Example, text string) {
			e.Lenient = true
			put(e, text)
		}}
	}
	first := func(role string) func(*Example, string) {
		return func(e *Example, text string) {
			e.Request.Messages = []chat.Message{said(role, text), said("user", Question)}
		}
	}
	user := at("user-message", nil, func(e *Example, text string) {
		e.Request.Messages = []chat.Message{said("user", text)}
	})
	system := at("system-message", user, first("system"))
	answer := at("earlier-answer", user, func(e *Example, text string) {
		e.follow(b.earlier(e, said("assistant", text)), said("user", "The nearest."))
	})
	result := at("tool-result", user, func(e *Example, text string) {
		e.follow(b.exchange(e, text, TideCall("Vigo"))...)
	})
	call := at("earlier-call", result, func(e *Example, text string) {
		e.follow(b.exchange(e, "No table.", TideCall(text))...)
	})
	beforeCall := at("earlier-text-before-call", answer, func(e *Example, text string) {
		messages := b.exchange(e, "No table.", TideCall("Vigo"))
		messages[0].Content = &text
		e.follow(messages...)
	})
	tool := at("tool-description", user, func(e *Example, text string) {
		e.Request.Tools = []chat.Tool{Tide()}
		e.Request.Tools[0].Description = text
	})
	parameter := at("parameter-description", tool, func(e *Example, text string) {
		described := `{"type":"string","description":` + chat.String(text).String() + `}`
		e.Request.Tools = []chat.Tool{Tool("tide", ObjectOf(described))}
	})
	beforeCall.only = LongText.name
	return []*spot{
		user,
		system,
		at("developer-message", system, first("developer")),
		answer,
		result,
		call,
		beforeCall,
		tool,
		parameter,
	}
}

// documentedSchema has the keywords that generators such as zod and Pydantic write, each with a value of its own to
// look for.
const documentedSchema = `{"$schema":"https://json-schema.org/draft/2020-12/schema","title":"TideQuery",` +
	`"type":"object","properties":{"berth":{"$ref":"#/$defs/Berth"},` +
	`"days":{"type":"integer","minimum":13,"maximum":358,"default":29},` +
	`"port":{"type":"string","description":"Where the boat lies."},` +
	`"since":{"anyOf":[{"type":"string","format":"date"},{"type":"null"}]},` +
	`"units":{"type":"array","items":{"type":"string","enum":["fathoms","cubits"]}}},` +
	`"required":["port"],"additionalProperties":false,"$defs":{"Berth":{"type":"object",` +
	`"properties":{"quay":{"type":"string","description":"Painted on the bollard."}}}}}`

// addAgentRequests adds requests in the shapes that agents give them, around an unchanged answer.
func (b *builder) addAgentRequests() {
	oneCall := b.Basic(Auto, Calls)
	add := func(name string, base *Example, change func(*Example)) {
		b.add(vary(base, Text, row{Core, name, name, ""}, change)).Place = InPrompt
	}
	add("documented-schema", oneCall, func(e *Example) {
		e.Request.Tools = []chat.Tool{Tool("tide", documentedSchema)}
	})
	add("no-description", oneCall, func(e *Example) {
		e.Request.Tools = slices.Clone(e.Request.Tools)
		e.Request.Tools[0].Description = ""
	})
	add("two-system-messages", b.withSystemMessage, func(e *Example) {
		e.Request.Messages = slices.Insert(slices.Clone(e.Request.Messages), 1, said("system", "Use metres."))
	})
	add("two-user-messages", oneCall, func(e *Example) { e.follow(said("user", "And low water?")) })
	add("question-after-result", b.afterResult, func(e *Example) { e.follow(said("user", "Try the next port.")) })
	add("two-results", b.afterResult, func(e *Example) {
		messages := b.exchange(e, "At dawn.", TideCall("Ayr"), TideCall("Oban"))
		messages[2].Content = new("At dusk.")
		e.follow(messages...)
	})
	add("earlier-text-and-call", b.afterResult, func(e *Example) {
		messages := b.exchange(e, "At dawn.", TideCall("Ayr"))
		messages[0].Content = new("One moment.")
		e.follow(messages...)
	})
	add("earlier-typed-arguments", b.afterResult, func(e *Example) {
		const arguments = `{"at":{"x":[-7.25,9007199254740993]},"open":true,"port":"Ayr"}`
		e.follow(b.exchange(e, "At dawn.", chat.ToolCall{Name: "tide", Arguments: arguments})...)
	})
	add("earlier-call-without-arguments", b.afterResult, func(e *Example) {
		e.follow(b.exchange(e, "At dawn.", chat.ToolCall{Name: "tide", Arguments: `{}`})...)
	})
	// Agents send back whatever a model once wrote.
	for _, odd := range [][2]string{{"empty", ""}, {"listed", `["Ayr"]`}, {"broken", `{"port": "Ay`}} {
		name := "earlier-" + odd[0] + "-arguments"
		b.add(vary(b.afterResult, Text, row{Default, name, name, ""}, func(e *Example) {
			e.Place, e.Refusable = InPrompt, odd[1] != ""
			e.follow(b.exchange(e, "Try again.", chat.ToolCall{Name: "tide", Arguments: odd[1]})...)
		}))
	}
	for _, c := range []struct {
		role string
		base *Example
	}{
		{"user", oneCall}, {"system", b.withSystemMessage}, {"assistant", b.afterAnswer}, {"tool", b.afterResult},
	} {
		add(c.role+"-content-parts", c.base, func(e *Example) {
			e.Request.Messages = slices.Clone(e.Request.Messages)
			at := slices.IndexFunc(e.Request.Messages, func(m chat.Message) bool { return m.Role == c.role })
			m := &e.Request.Messages[at]
			parts := chat.ArrayOf([]string{m.ContentText(), "That is all."}, func(text string) chat.Value {
				return chat.Object().With("type", chat.String("text")).With("text", chat.String(text))
			})
			m.AsWritten = m.Value().With("content", parts)
			m.Content = new(m.ContentText() + "\nThat is all.")
		})
	}
}
