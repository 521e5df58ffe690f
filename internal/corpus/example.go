package corpus

import (
	"slices"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/requests"
)

// Example is a request and a legitimate answer to it. Each is a simpler example
// with one change, so a fault that the simpler ones lack is known to come from that change.
type Example struct {
	Name    string // CHOICE/WHAT, such as "required/two-calls"
	Request chat.Request
	Message chat.Message

	// The axes, by which a check picks its examples. See also Turn and Strict.
	Tier   Tier
	Choice Choice
	Varies Aspect
	Place  Place // of Text
	// Repeats says that a simpler example has much the same text or types in the same sort of place.
	Repeats bool
	// Habit says that real models write such arguments, although a grammar may refuse them on every server.
	Habit bool

	// Trigger names the change, such as "two-calls", for a finding that needs it.
	Trigger string
	// Kind is the same for examples that put the same strain on a front end.
	// A run that cannot afford them all takes the first of each kind.
	Kind string
	// Base is the example that this one varies.
	Base *Example
	// StrictCopy is this example with strict tools, if the corpus has one.
	StrictCopy *Example
	// Tools names those of the user's tools that the example stands for.
	Tools []string

	Text   string // the awkward text or number
	Marker string // a marker of the format that Text holds

	// Refusable says that the request is not quite valid, so that a server may turn it down. It must not crash on it.
	Refusable bool

	// These say how the answer is written as tokens.
	Lenient  bool        // parts that the template drops are left out, and no reason to skip
	InBytes  bool        // characters outside ASCII are written one byte to a token
	Spelled  bool        // Marker is written in ordinary tokens
	Number   string      // a number of the message that keeps this spelling
	Ending   Ending      // how the turn is laid out
	Recorded *cases.Case // the generation, where it is not the template's

	simpler []*Example // beside Base
}

// Turn returns the parts that the answer has.
func (e *Example) Turn() (t Turn) {
	for part, has := range map[Turn]bool{
		Thinks:     e.Message.Reasoning != nil,
		Says:       e.Message.Content != nil,
		Calls:      len(e.Message.ToolCalls) > 0,
		CallsAgain: len(e.Message.ToolCalls) > 1,
	} {
		if has {
			t |= part
		}
	}
	return t
}

// Strict reports whether a tool of the request is strict.
func (e *Example) Strict() bool { return slices.ContainsFunc(e.Request.Tools, requests.IsStrict) }

// HasPlainValues reports whether e varies only the shape of the turn, the request's settings or its history.
func (e *Example) HasPlainValues() bool { return e.Varies < Schema }

// Edited reports whether the generation departs from what the template writes.
// A grammar may refuse that, and the parser is then never given it.
func (e *Example) Edited() bool { return e.Ending != AsTemplate || e.Number != "" || e.Spelled }

// Ancestors returns every example that is simpler than e, the simplest first.
func (e *Example) Ancestors() []*Example {
	var all []*Example
	seen := map[*Example]bool{nil: true}
	var visit func(*Example)
	visit = func(e *Example) {
		for _, parent := range append([]*Example{e.Base}, e.simpler...) {
			if !seen[parent] {
				seen[parent] = true
				visit(parent)
				all = append(all, parent)
			}
		}
	}
	visit(e)
	return all
}

// also names further examples that are simpler than e. Any may be nil.
func (e *Example) also(simpler ...*Example) *Example {
	e.simpler = append(e.simpler, simpler...)
	return e
}

// call makes the answer one call of a tool, which is the only one on offer.
func (e *Example) call(tool chat.Tool, arguments string) {
	e.Request.Tools = []chat.Tool{tool}
	e.Message = Calling(chat.ToolCall{Name: tool.Name, Arguments: arguments})
}

// follow adds messages to the end of e's request.
func (e *Example) follow(messages ...chat.Message) {
	e.Request.Messages = slices.Concat(e.Request.Messages, messages)
}

// Texts returns every key, string and number of a JSON value.
func Texts(v chat.Value) (texts []string) {
	switch v.Kind() {
	case chat.KindString:
		return []string{v.Text()}
	case chat.KindNumber:
		return []string{v.String()}
	default:
		for _, m := range v.Members() {
			texts = append(append(texts, m.Key), Texts(m.Value)...)
		}
		for _, item := range v.Items() {
			texts = append(texts, Texts(item)...)
		}
		return texts
	}
}

// ArgumentTexts returns the [Texts] of the calls' arguments. What is no JSON has none.
func ArgumentTexts(calls ...chat.ToolCall) (texts []string) {
	for _, call := range calls {
		arguments, _ := chat.Parse([]byte(call.Arguments))
		texts = append(texts, Texts(arguments)...)
	}
	return texts
}
