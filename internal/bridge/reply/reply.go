// Package reply turns a parser's events into what a chat client gets, by the
// rules that hold for every family and every route.
package reply

import (
	"cmp"
	"slices"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/requests"
	"github.com/tokenzero/tokenzero/parser"
)

// A Reader reads one generation. It is not safe for concurrent use.
type Reader struct {
	parser  *parser.Parser
	request chat.Request
	calls   int // that Feed and Finish have let through
	indexed int // calls that Delta has numbered
	begun   bool
}

// NewReader returns a reader of p's output, in answer to request.
func NewReader(p *parser.Parser, request chat.Request) *Reader {
	return &Reader{parser: p, request: request}
}

// Feed reads the next tokens, and returns the events that the client is to see.
func (r *Reader) Feed(ids ...int) []parser.Event { return r.filter(r.parser.Feed(ids...)) }

// Finish ends the generation for the engine's reason, and returns the last events.
func (r *Reader) Finish(reason string) []parser.Event { return r.filter(r.parser.Finish(reason)) }

func (r *Reader) filter(events []parser.Event) []parser.Event {
	return slices.DeleteFunc(events, func(e parser.Event) bool {
		if e.Kind != parser.Call {
			return e.Kind == parser.Reasoning && requests.HidesReasoning(r.request)
		}
		// Without a grammar nothing else holds the model to one call.
		if r.calls > 0 && !r.request.Parallel() {
			return true
		}
		r.calls++
		return false
	})
}

// Delta merges the events of one step, and reports whether there is anything to send.
// The first delta has the role, and so is always sent.
func (r *Reader) Delta(events []parser.Event) (delta chat.Delta, send bool) {
	var texts []chat.Delta
	for _, e := range events {
		switch e.Kind {
		case parser.Reasoning:
			texts = append(texts, chat.Delta{Reasoning: &e.Text})
		case parser.Content:
			texts = append(texts, chat.Delta{Content: &e.Text})
		case parser.Call:
			delta.ToolCalls = append(delta.ToolCalls, chat.ToolCallDelta{Index: r.indexed, ToolCall: e.Call})
			r.indexed++
		}
	}
	joined := chat.Join(texts)
	delta.Reasoning, delta.Content = joined.Reasoning, joined.Content
	if !r.begun {
		delta.Role, r.begun = "assistant", true
	}
	return delta, len(events) > 0 || delta.Role != ""
}

// Message returns the whole message so far.
func (r *Reader) Message() chat.Message {
	m := r.parser.Message()
	m.ToolCalls = m.ToolCalls[:r.calls]
	if requests.HidesReasoning(r.request) {
		m.Reasoning = nil
	}
	if m.Content == nil && requests.ForcesCall(r.request) {
		m.Content = new("")
	}
	return m
}

// FinishReason returns the client's finish reason, given the engine's.
func (r *Reader) FinishReason(engine string) string {
	engine = cmp.Or(engine, "stop")
	if engine == "stop" && r.calls > 0 && r.request.Mode() != chat.Named {
		return "tool_calls"
	}
	return engine
}
