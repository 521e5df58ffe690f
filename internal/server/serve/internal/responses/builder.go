// Package responses turns chat deltas into the items and events of OpenAI's Responses API, and stores responses.
package responses

import (
	"cmp"
	"crypto/rand"
	"maps"
	"time"

	"github.com/tokenzero/tokenzero/chat"
)

// Builder adds chat deltas up to a response. Whole and streamed responses come
// from the same steps: a whole one just has nobody listening to the events.
type Builder struct {
	ID string

	head     object // the members that never change
	send     func(name string, event any)
	sequence int
	items    []*item
	open     *item
}

// Usage counts a response's tokens.
type Usage struct{ Input, Cached, Output, Reasoning int }

// NewBuilder starts the response to a request. It sends no event yet.
func NewBuilder(body chat.Value, model string, send func(name string, event any)) *Builder {
	b := &Builder{ID: "resp_" + rand.Text(), send: send}
	b.head = object{
		"id": b.ID, "object": "response", "created_at": time.Now().Unix(), "model": model,
		"error": nil, "incomplete_details": nil, "usage": nil,
	}
	for _, echoed := range chat.MustParse(`{"instructions": null, "max_output_tokens": null, "metadata": {},
		"parallel_tool_calls": true, "previous_response_id": null, "reasoning": null,
		"store": true, "temperature": null,
		"text": {"format": {"type": "text"}}, "tool_choice": "auto", "tools": [], "top_p": null}`).Members() {
		b.head[echoed.Key] = echoed.Value
		if body.Get(echoed.Key).Given() {
			b.head[echoed.Key] = body.Get(echoed.Key)
		}
	}
	return b
}

// Add takes the next delta. The log probabilities are those of exactly its content, or nil.
func (b *Builder) Add(delta chat.Delta, logprobs []any) {
	if delta.Reasoning != nil && *delta.Reasoning != "" {
		b.enter(reasoningKind, chat.ToolCallDelta{})
		b.write(*delta.Reasoning, object{})
	}
	if delta.Content != nil && *delta.Content != "" {
		b.enter(messageKind, chat.ToolCallDelta{})
		b.open.logprobs = append(b.open.logprobs, logprobs...)
		b.open.gap = b.open.gap || logprobs == nil
		b.write(*delta.Content, object{"logprobs": append([]any{}, logprobs...)})
	}
	for _, call := range delta.ToolCalls {
		b.enter(callKind, call)
		if call.Arguments != "" {
			b.write(call.Arguments, object{})
		}
	}
}

// Finish closes the response, as incomplete if the token limit ended it, and returns it.
func (b *Builder) Finish(truncated bool, usage Usage) any {
	status := "completed"
	if truncated {
		status = "incomplete"
	}
	b.closeItem(status)
	response := b.response(status)
	if truncated {
		response["incomplete_details"] = object{"reason": "max_output_tokens"}
	}
	response["usage"] = object{
		"input_tokens":          usage.Input,
		"input_tokens_details":  object{"cached_tokens": usage.Cached, "cache_write_tokens": 0},
		"output_tokens":         usage.Output,
		"output_tokens_details": object{"reasoning_tokens": usage.Reasoning},
		"total_tokens":          usage.Input + usage.Output,
	}
	b.event(status, object{"response": response})
	return response
}

// Fail ends a stream with an error, in both of the forms that clients look for. No item is closed.
func (b *Builder) Fail(message string, detail any) {
	if b.open != nil {
		b.open.status = "incomplete"
	}
	response := b.response("failed")
	response["error"] = object{"code": "server_error", "message": message}
	b.event("failed", object{"response": response})
	b.emit("error", object{"code": "server_error", "message": message, "param": nil, "error": detail})
}

// Start sends the opening events, unless they are out already.
func (b *Builder) Start() {
	if b.sequence == 0 {
		b.emit("response.created", object{"response": b.response("in_progress")})
		b.emit("response.in_progress", object{"response": b.response("in_progress")})
	}
}

// enter opens an item unless it is the open one. An item never changes its type.
func (b *Builder) enter(k kind, call chat.ToolCallDelta) {
	if b.open != nil && b.open.kind == k && b.open.call.Index == call.Index {
		b.open.call.ID = cmp.Or(b.open.call.ID, call.ID)
		b.open.call.Name += call.Name
		return
	}
	b.closeItem("completed")
	b.open = &item{kind: k, id: k.idPrefix + rand.Text(), call: call, status: "in_progress"}
	b.items = append(b.items, b.open)
	b.event("output_item.added", object{"output_index": len(b.items) - 1, "item": b.open.value()})
	b.partEvents("added")
}

// partEvents opens or closes the item's one part, if it has one.
func (b *Builder) partEvents(stage string) {
	if b.open.kind != callKind {
		b.itemEvent("content_part."+stage, object{"part": b.open.part()})
	}
	if b.open.kind == reasoningKind { // vLLM's name for the same, which its clients may wait for
		b.itemEvent("reasoning_part."+stage, object{"part": b.open.part()})
	}
}

func (b *Builder) write(text string, event object) {
	b.open.text.WriteString(text)
	event["delta"] = text
	b.itemEvent(b.open.deltaEvent+".delta", event)
}

func (b *Builder) closeItem(status string) {
	it := b.open
	if it == nil {
		return
	}
	it.status = status
	done := object{"text": it.text.String()}
	switch it.kind {
	case messageKind:
		done["logprobs"] = it.wholeLogprobs()
	case callKind:
		done = object{"name": it.call.Name, "arguments": it.text.String()}
	}
	b.itemEvent(it.deltaEvent+".done", done)
	b.partEvents("done")
	b.event("output_item.done", object{"output_index": len(b.items) - 1, "item": it.value()})
	b.open = nil
}

func (b *Builder) response(status string) object {
	output := make([]object, len(b.items))
	for i, it := range b.items {
		output[i] = it.value()
	}
	response := maps.Clone(b.head)
	response["status"], response["output"] = status, output
	return response
}

func (b *Builder) itemEvent(name string, event object) {
	event["item_id"], event["output_index"] = b.open.id, len(b.items)-1
	if b.open.kind != callKind {
		event["content_index"] = 0 // it numbers parts, not deltas, and an item has one part
	}
	b.event(name, event)
}

func (b *Builder) event(name string, event object) { b.emit("response."+name, event) }

func (b *Builder) emit(name string, event object) {
	event["type"], event["sequence_number"] = name, b.sequence
	b.sequence++
	b.send(name, event)
}
