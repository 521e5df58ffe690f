package encoder

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
)

// Kimi K3's fixed prompt strings. The vendor's encoding_k3.py is their source;
// these are as vLLM 0.35.0 renders them.
const (
	k3Tools  = "# Tools\nHere are the available tools, described in JSONSchema.\n\n```json\n%s\n```"
	k3Effort = "`thinking_effort` guides on how much to think in your thinking channel " +
		"(not including the response channel), " +
		"supported values include `low`, `medium`, `high`, and `max`.\n" +
		"Now the system is invoked with `thinking_effort=%s`."
	k3Required = "The system is invoked with `tool_choice=required`.\nYou MUST call tools in the next message."
	k3None     = "The system is invoked with `tool_choice=none`.\nYou MUST NOT call any tools in the next message."
	k3Format   = "The system is invoked with `response_format=%s`.\n" +
		"Your response must be raw JSON data without markdown code blocks (```json) or any additional formatting."
	k3Schema = "\nThe JSON data must match the following schema:\n```json\n%s\n```"
)

// kimiK3 writes the history between two groups of system messages. Only its
// markers are added tokens, so no text in a message can forge one.
func kimiK3(c Conversation) (Segments, error) {
	w := &xtml{thinking: c.thinking(true)}
	if len(c.Tools) > 0 {
		w.control("tool-declare", fmt.Sprintf(k3Tools, throughPython(chat.ArrayOf(c.Tools, declaration), true)))
	}
	if w.thinking {
		args := c.TemplateArgs
		effort := cmp.Or(args.Get("thinking_effort").Text(), args.Get("reasoning_effort").Text(), "max")
		if effort != "low" && effort != "high" && effort != "max" {
			return nil, errors.New("reasoning_effort must be low, high or max")
		}
		w.control("thinking-effort", fmt.Sprintf(k3Effort, effort))
	}
	if err := w.history(c.Messages); err != nil {
		return nil, err
	}
	if mode := c.Mode(); mode == chat.Required {
		w.control("tool-choice", k3Required)
	} else if mode == chat.None && len(c.Tools) > 0 {
		w.control("tool-choice", k3None)
	}
	switch kind := c.ResponseFormat.Get("type").Text(); kind {
	case "json_object":
		w.control("response-format", fmt.Sprintf(k3Format, kind))
	case "json_schema":
		w.control("response-format", fmt.Sprintf(k3Format+k3Schema, kind, throughPython(c.ResponseSchema(), true)))
	}
	if c.Generate {
		w.open("message", "role", "assistant")
		if w.thinking {
			w.open("think")
		} else {
			w.open("response")
		}
	}
	return w.segments, nil
}

// xtml writes K3's markup, in the segments that the vendor's encoder makes.
type xtml struct {
	thinking bool
	segments Segments
}

func (w *xtml) history(messages []chat.Message) error {
	var calls []chat.ToolCall
	for i := 0; i < len(messages); i++ {
		m := messages[i]
		attributes := []string{"role", strings.Replace(m.Role, "developer", "system", 1)}
		if m.Name != "" {
			attributes = append(attributes, "name", m.Name)
		}
		switch m.Role {
		case "system", "developer", "user":
			w.message(m.ContentText(), attributes...)
		case "assistant":
			w.assistant(m, attributes)
			calls = m.ToolCalls
		case "tool":
			results := leading(messages[i:], "tool")
			if err := w.results(calls, results); err != nil {
				return fmt.Errorf("messages[%d]: %w", i, err)
			}
			i += len(results) - 1
		default:
			return unknownRole(i, m)
		}
	}
	return nil
}

func (w *xtml) assistant(m chat.Message, attributes []string) {
	w.open("message", attributes...)
	if w.thinking && strings.TrimSpace(m.ReasoningText()) != "" {
		w.element("think", m.ReasoningText())
	} else if w.thinking {
		w.element("think", "")
	}
	w.element("response", m.ContentText())
	if len(m.ToolCalls) > 0 {
		w.open("tools")
		for i, call := range m.ToolCalls {
			w.open("call", "tool", call.Name, "index", strconv.Itoa(i+1))
			arguments, ok := parseArguments(call)
			if !ok {
				w.element("json", call.Arguments, "type", "object")
			}
			for _, a := range arguments.Members() {
				w.element("argument", argumentText(a.Value), "key", a.Key, "type", a.Value.Kind().String())
			}
			w.close("call")
		}
		w.close("tools")
	}
	w.close("message")
	w.marker("<|end_of_msg|>")
}

// results numbers results by position, so it first sorts them by their calls, if it knows them all.
func (w *xtml) results(calls []chat.ToolCall, results []chat.Message) error {
	known := !slices.ContainsFunc(results, func(m chat.Message) bool { return position(calls, m) < 0 })
	if known {
		results = inCallOrder(calls, results)
	}
	for i, result := range results {
		name := result.Name
		if at := position(calls, result); at >= 0 {
			name = calls[at].Name
		} else if name == "" {
			return errors.New("a tool result has neither a name nor the tool_call_id of an earlier call")
		}
		w.message(result.ContentText(), "role", "tool", "tool", name, "index", strconv.Itoa(i+1))
	}
	return nil
}

func (w *xtml) control(kind, body string) { w.message(body, "role", "system", "type", kind) }

func (w *xtml) message(body string, attributes ...string) {
	w.element("message", body, attributes...)
	w.marker("<|end_of_msg|>")
}

func (w *xtml) element(tag, body string, attributes ...string) {
	w.open(tag, attributes...)
	w.text(body)
	w.close(tag)
}

var escapeAttribute = strings.NewReplacer("&", "&amp;", `"`, "&quot;")

// open takes attributes as keys and values in turn.
func (w *xtml) open(tag string, attributes ...string) {
	w.marker("<|open|>")
	w.text(tag)
	for pair := range slices.Chunk(attributes, 2) {
		w.text(" "+pair[0], `="`, escapeAttribute.Replace(pair[1]), `"`)
	}
	w.marker("<|sep|>")
}

func (w *xtml) close(tag string) {
	w.marker("<|close|>")
	w.text(tag)
	w.marker("<|sep|>")
}

func (w *xtml) marker(text string) { w.segments = append(w.segments, Segment{Text: text}) }

func (w *xtml) text(texts ...string) {
	for _, text := range texts {
		w.segments = append(w.segments, Segment{Text: text, Ordinary: true})
	}
}
