package openai

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tokenzero/tokenzero/chat"
)

func readClosingEvent(events []chat.Value) (Answer, error) {
	for _, e := range slices.Backward(events) {
		switch e.Get("type").Text() {
		case "response.completed", "response.incomplete":
			return ReadResponse(e.Get("response")), nil
		case "response.failed":
			return Answer{}, fmt.Errorf("the response failed: %s", e.Get("response").Get("error").Get("message"))
		}
	}
	return Answer{}, errors.New("the stream ends without response.completed or response.incomplete")
}

// ReadResponse reads a response: a whole one, or the one in a stream's closing event.
func ReadResponse(response chat.Value) Answer {
	var deltas []chat.Delta
	for i, item := range response.Get("output").Items() {
		deltas = append(deltas, ItemDelta(i, item, TextOrSummary(item)))
	}
	a := Answer{Message: chat.Join(deltas), HasMessage: true, FinishReason: "stop"}
	if response.Get("status").Text() == "incomplete" {
		a.FinishReason = "length"
	} else if len(a.Message.ToolCalls) > 0 {
		a.FinishReason = "tool_calls"
	}
	a.readUsage(response.Get("usage"))
	return a
}

// ItemText returns an output item's arguments, or the text of its parts.
func ItemText(item chat.Value) string {
	text := item.Get("arguments").Text()
	for _, part := range item.Get("content").Items() {
		text += part.Get("text").Text()
	}
	return text
}

// TextOrSummary is [ItemText], or else the item's summary, which is where Ollama puts reasoning.
func TextOrSummary(item chat.Value) string {
	return cmp.Or(ItemText(item), ItemText(item.With("content", item.Get("summary"))))
}

// ItemDelta returns the chat delta that stands for the output item at an index, given its text.
func ItemDelta(index int, item chat.Value, text string) chat.Delta {
	switch item.Get("type").Text() {
	case "reasoning":
		return chat.Delta{Reasoning: &text}
	case "message":
		return chat.Delta{Content: &text}
	case "function_call":
		call := chat.ToolCall{ID: item.Get("call_id").Text(), Name: item.Get("name").Text(), Arguments: text}
		return chat.Delta{ToolCalls: []chat.ToolCallDelta{{Index: index, ToolCall: call}}}
	}
	return chat.Delta{}
}
