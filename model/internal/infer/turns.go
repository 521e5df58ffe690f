// Package infer finds a model's family from the turns that its chat template
// writes: a shipped family if they fit one, and otherwise a new one that they
// show. A family fits only if every turn passes its parser and its grammar.
package infer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/internal/format/probe"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
	"github.com/tokenzero/tokenzero/vocab"
)

// A Model is what inference sees of a model.
type Model struct {
	Name, Type string
	Vocab      *vocab.Vocab
	StopIDs    []int
	Render     probe.Template
	// Write returns a request's prompt, and the text that follows it if the model answers with message.
	// Where the template does not show the whitespace around the closer of reasoning, it is that of known, if given.
	Write func(request chat.Request, message chat.Message, known syntax.Reasoning) (prompt, text string, err error)
}

// The texts of the probe turns, which no template holds by itself.
const (
	reasoning, content = "Zq reasoning.", "Zq content."
	firstTool          = "zq_first"
	secondTool         = "zq_second"
	typedTool          = "zq_typed"
	bareTool           = "zq_bare"
	firstKey, firstVal = "zq_a", "Zq value"
	otherKey, otherVal = "zq_b", "90417"

	plainArguments = `{"` + firstKey + `": "` + firstVal + `", "` + otherKey + `": ` + otherVal + `}`
	plainSchema    = `{"type": "object", "required": ["zq_a", "zq_b"], "properties": {
		"zq_a": {"type": "string", "description": "A text."}, "zq_b": {"type": "integer", "description": "A count."}}}`
	// The keys are out of order, which shows a template that sorts them.
	typedArguments = `{"zq_yes": true, "zq_part": 0.5, "zq_list": ["one", "two"], ` +
		`"zq_map": {"zq_inner": false}, "zq_digits": "12"}`
	typedSchema = `{"type": "object", "required": ["zq_yes", "zq_part", "zq_list", "zq_map", "zq_digits"],
	"properties": {
		"zq_yes": {"type": "boolean", "description": "A flag."},
		"zq_part": {"type": "number", "description": "A share."},
		"zq_list": {"type": "array", "description": "Texts.", "items": {"type": "string"}},
		"zq_map": {"type": "object", "description": "A record.", "required": ["zq_inner"],
			"properties": {"zq_inner": {"type": "boolean", "description": "A flag."}}},
		"zq_digits": {"type": "string", "description": "A text."}}}`
)

func tool(name, parameters string) chat.Tool {
	return chat.Tool{Name: name, Description: "A probe.", Parameters: chat.MustParse(parameters)}
}

// A shape is what a probe turn holds beside reasoning. Its value names the turn in messages.
type shape string

const (
	answer      shape = "an answer"
	oneCall     shape = "one call"
	twoCalls    shape = "two calls"
	contentCall shape = "content and a call"
	typedCall   shape = "a call with a value of each type"
	bareCall    shape = "a call with no arguments"
)

var shapes = []shape{oneCall, answer, twoCalls, contentCall, typedCall, bareCall}

// tools are few, so that a template which cannot print one of them still writes the other turns.
func (s shape) tools() []chat.Tool {
	switch s {
	case typedCall:
		return []chat.Tool{tool(typedTool, typedSchema)}
	case bareCall:
		return []chat.Tool{tool(bareTool, `{"type": "object", "properties": {}, "required": []}`)}
	}
	return []chat.Tool{tool(firstTool, plainSchema), tool(secondTool, plainSchema)}
}

func (s shape) message() chat.Message {
	m := chat.Message{Role: "assistant"}
	if s == answer || s == contentCall {
		m.Content = new(content)
	}
	switch first := (chat.ToolCall{Name: firstTool, Arguments: plainArguments}); s {
	case oneCall, contentCall:
		m.ToolCalls = []chat.ToolCall{first}
	case twoCalls:
		m.ToolCalls = []chat.ToolCall{first, {Name: secondTool, Arguments: plainArguments}}
	case typedCall:
		m.ToolCalls = []chat.ToolCall{{Name: typedTool, Arguments: typedArguments}}
	case bareCall:
		m.ToolCalls = []chat.ToolCall{{Name: bareTool, Arguments: "{}"}}
	}
	return m
}

// A turn is a probe message as the template wrote it.
type turn struct {
	shape        shape
	request      chat.Request
	asked        chat.Message
	message      chat.Message // asked, less what the template left out
	prompt, text string
	err          error // why the template wrote nothing
}

func (t turn) reasons() bool { return t.message.Reasoning != nil }

// whole reports whether the template wrote all of the turn's content and calls.
func (t turn) whole() bool {
	return t.err == nil && len(t.message.ToolCalls) == len(t.asked.ToolCalls) &&
		t.message.ContentText() == t.asked.ContentText()
}

func (t turn) String() string {
	name := string(t.shape)
	if t.reasons() {
		name = "reasoning and " + name
	}
	return fmt.Sprintf("the turn with %s (chat_template_kwargs %s)", name, t.request.TemplateArgs)
}

// A witness has a template write probe turns, each once.
type witness struct {
	Model
	alphabet *alphabet
	callIDs  probe.CallIDs
	written  map[turnKey]turn
	ofType   *family.Family // the shipped family of the model_type, or nil
}

type turnKey struct {
	templateArgs string
	shape        shape
	reasons      bool
}

func newWitness(m Model) *witness {
	return &witness{
		Model: m, alphabet: newAlphabet(m.Vocab, m.StopIDs), callIDs: m.Render.CallIDs(),
		written: map[turnKey]turn{},
	}
}

func (w *witness) turn(templateArgs chat.Value, s shape, reasons bool) turn {
	key := turnKey{templateArgs.String(), s, reasons}
	t, ok := w.written[key]
	if ok {
		return t
	}
	t = turn{shape: s, request: probe.Question(s.tools()...), message: w.callIDs.Number(nil, s.message())}
	t.request.TemplateArgs = templateArgs
	if reasons {
		t.message.Reasoning = new(reasoning)
	}
	t.asked, t.message.ToolCalls = t.message, slices.Clone(t.message.ToolCalls)
	t.prompt, t.text, t.err = w.Write(t.request, t.message, syntax.Reasoning{})
	if !strings.Contains(t.text, reasoning) {
		t.message.Reasoning = nil
	}
	if !strings.Contains(t.text, content) {
		t.message.Content = nil
	}
	unwritten := func(c chat.ToolCall) bool { return !strings.Contains(t.text, c.Name) }
	t.message.ToolCalls = slices.DeleteFunc(t.message.ToolCalls, unwritten)
	w.written[key] = t
	return t
}

// A mode is the chat_template_kwargs that turn reasoning on and off.
type mode struct{ on, off chat.Value }

// turns returns the probe turns of one shape that the template writes: with
// reasoning, without it, and with it turned off.
func (w *witness) turns(m mode, s shape) []turn {
	all := []turn{w.turn(m.on, s, true), w.turn(m.on, s, false), w.turn(m.off, s, false)}
	return slices.DeleteFunc(all, func(t turn) bool {
		return t.err != nil || t.message.Content == nil && len(t.message.ToolCalls) == 0
	})
}

// plainest returns the whole turn of a shape that has the least reasoning markup, if there is one.
func (w *witness) plainest(m mode, s shape) (turn, bool) {
	for _, t := range slices.Backward(w.turns(m, s)) {
		if t.whole() {
			return t, true
		}
	}
	return turn{}, false
}
