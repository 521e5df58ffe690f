// Package corpus holds the requests and legitimate answers that the checks use.
// Each example is a simpler one with one change, so a fault can be traced to that change.
package corpus

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/usertools"
	"github.com/tokenzero/tokenzero/internal/format/probe"
	"github.com/tokenzero/tokenzero/model"
)

// Format is what the examples need to know of the model's markup.
type Format struct {
	Markers       []string // such as <tool_call>
	Closer        string   // ends reasoning, such as </think>; "" if none is known
	FirstPrompt   string   // as the template wrote it when the run began
	AlwaysReasons bool     // the model cannot answer without reasoning first
}

// Corpus holds the examples for one model. Set the first group of fields, then call [Corpus.Build].
type Corpus struct {
	Model      *model.Model
	Format     Format
	Strict     *bool       // what the examples' tools ask for
	UserTools  []chat.Tool // as in User
	User       *usertools.Set
	Recordings []cases.Case
	Seed       uint64

	Examples []*Example // simpler ones first
	Unusable []Unusable

	findCallIDs sync.Once
	callIDs     probe.CallIDs
}

// Named returns the example with a name, such as "required/two-calls". The name must exist.
func (c *Corpus) Named(name string) *Example {
	i := slices.IndexFunc(c.Examples, func(e *Example) bool { return e.Name == name })
	if i < 0 {
		panic("check: the corpus has no example " + name)
	}
	return c.Examples[i]
}

// builder adds examples to a corpus.
type builder struct {
	*Corpus
	forced map[chat.Mode]map[*Example]*Example // each example as it is under required and named
	loose  map[*Example]*Example               // each example with tools that are not strict
}

// Build fills in the examples, simpler ones first.
func (c *Corpus) Build() {
	b := &builder{Corpus: c, forced: map[chat.Mode]map[*Example]*Example{chat.Required: {}, chat.Named: {}}, loose: map[*Example]*Example{}}
	oneCall := b.add(&Example{Name: "auto/one-call", Request: c.Ask(c.Tide()), Message: Calling(TideCall(Value))},
		chat.Required, chat.Named)
	b.addTurns(oneCall)
	b.addRequests(oneCall)
	first := len(b.Examples)
	b.addSchemas(oneCall)
	b.addStrings(oneCall)
	b.addMarkers(oneCall)
	for _, e := range b.Examples[first:] {
		e.VariesValue = true
	}
	b.addLooseCopies()
	b.addEndings()
	b.addTypings()
	b.addNumbers()
	b.addPlaces()
	b.addAgentRequests()
	seen := map[[2]string]bool{}
	for _, e := range b.Examples {
		key := [2]string{e.group(), e.Change}
		e.Repeats, seen[key] = e.Repeats || seen[key] && e.VariesValue, true
	}
	b.addUserTools(oneCall)
	b.addRecordings()
}

// add adds an example, and a copy of it under each of the given tool choices.
func (b *builder) add(e *Example, modes ...chat.Mode) *Example {
	b.Examples = append(b.Examples, e)
	previous := e
	for _, mode := range modes {
		_, what, _ := strings.Cut(e.Name, "/")
		copied := previous.vary(string(mode)+"/"+what, cmp.Or(e.Change, string(mode)+"-choice"), func(copied *Example) {
			copied.Request = Forcing(e.Request, mode, e.Message.ToolCalls[0].Name)
		})
		for _, a := range e.Ancestors() {
			if simpler, ok := b.forced[mode][a]; ok {
				copied.simpler = append(copied.simpler, simpler)
			}
		}
		b.Examples, b.forced[mode][e], previous = append(b.Examples, copied), copied, copied
	}
	return e
}

// addTurns varies what a turn holds: reasoning, content and the number of calls.
func (b *builder) addTurns(oneCall *Example) {
	think := func(e *Example) {
		e.Request, e.Message.Reasoning = b.Thinking(e.Request, true), new(Reasoning)
	}
	say := func(e *Example) { e.Message.Content = new(Content) }
	callAgain := func(call chat.ToolCall) func(*Example) {
		return func(e *Example) { e.Message.ToolCalls = append(slices.Clone(e.Message.ToolCalls), call) }
	}

	plain := b.add(&Example{Name: "no-tools/answer", Request: b.Ask(), Message: chat.Message{Role: "assistant", Content: new(Content)}})
	plainReasoning := b.add(plain.vary("no-tools/reasoning", "reasoning", think))
	answer := b.add(plain.vary("auto/answer", "no-call", func(e *Example) { e.Request = oneCall.Request }))
	b.add(answer.vary("auto/reasoning-and-answer", "reasoning", think)).also(plainReasoning)
	b.add(answer.vary("none/answer", "none-choice", func(e *Example) { e.Request = Forcing(e.Request, chat.None, "") }))

	reasoning := b.add(oneCall.vary("auto/reasoning", "reasoning", think), chat.Required, chat.Named)
	reasoning.also(plainReasoning)
	content := b.add(oneCall.vary("auto/content", "content", say))
	content.also(answer)
	two := b.add(oneCall.vary("auto/two-calls", "two-calls", callAgain(TideCall("Brest"))), chat.Required)
	b.add(two.vary("auto/three-calls", "three-calls", callAgain(TideCall("Vigo"))), chat.Required)
	both := []chat.Tool{b.Tide(), b.Tool(OtherTool, `{"type":"object","properties":{"days":{"type":"integer"}},"required":["days"]}`)}
	choice := b.add(oneCall.vary("auto/one-of-two-tools", "two-tools", func(e *Example) { e.Request.Tools = both }), chat.Required, chat.Named)
	twoTools := b.add(two.vary("auto/two-tools", "two-tools", func(e *Example) {
		e.Request.Tools, e.Message = both, Calling(OtherCall, TideCall(Value))
	}), chat.Required)
	twoTools.also(choice)
	b.add(twoTools.vary("auto/everything", "everything", func(e *Example) { think(e); say(e); e.Lenient = true })).also(reasoning, content)
	b.add(reasoning.vary("auto/paragraphs", "paragraphs", func(e *Example) {
		e.Lenient = true
		e.Message.Reasoning = new("Is 2 < 3?\n\n- Yes, \"clearly\" {so} go.")
		e.Message.Content = new("Marée:\n\n  1. a < b & c\n  2. 潮 {\"x\": 1}")
	})).also(content)
}

// also names further examples that are simpler than e.
func (e *Example) also(simpler ...*Example) { e.simpler = append(e.simpler, simpler...) }

// addRecordings adds real generations. A template shows how a turn is written
// into history, which is not always how the model writes it.
func (b *builder) addRecordings() {
	for i, c := range b.Recordings {
		name := "recorded/" + c.Variant
		if slices.ContainsFunc(b.Examples, func(e *Example) bool { return e.Name == name }) {
			name += fmt.Sprint("-", i+1)
		}
		if c.Request == nil {
			b.Unusable = append(b.Unusable, Unusable{Name: name, Reason: outcome.Skipf("the case holds no request")})
			continue
		}
		e := &Example{Name: name, Change: "recording", Request: *c.Request, Recorded: &c, simpler: []*Example{b.Named("auto/one-call")}}
		if c.Message != nil {
			e.Message = *c.Message
		}
		b.add(e)
	}
}

// Unusable is an input of the user's that gave no example.
type Unusable struct {
	Name   string
	Reason error
	Tools  []string
}
