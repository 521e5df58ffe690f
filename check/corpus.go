package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/schema/argumentgen"
)

// The texts of the simplest examples. Each is found again in a completion, so none holds another.
const (
	sampleQuestion  = "When is high water?"
	sampleReasoning = "I need the table."
	sampleContent   = "Let me look."
	sampleValue     = "Cork"
)

// otherTool is the second tool of a request. Its name starts with the first one's.
const otherTool = "tide_table"

var otherCall = chat.ToolCall{Name: otherTool, Arguments: `{"days": 2}`}

// example returns the example with a name, such as "required/two-calls". The name must exist.
func (s *session) example(name string) *example {
	i := slices.IndexFunc(s.examples, func(e *example) bool { return e.name == name })
	if i < 0 {
		panic("check: the corpus has no example " + name)
	}
	return s.examples[i]
}

// ask returns the simplest request that offers these tools, with thinking off where the model allows it.
func (s *session) ask(tools ...chat.Tool) chat.Request {
	return s.thinking(chat.Request{
		Messages: []chat.Message{{Role: "user", Content: new(sampleQuestion)}},
		Tools:    tools,
	}, false)
}

// tool returns a tool whose parameters are a JSON Schema. It is strict unless the front end refuses that.
func (s *session) tool(name, parameters string) chat.Tool {
	return chat.Tool{Name: name, Description: "Looks it up.", Parameters: chat.MustParse(parameters), Strict: s.strict}
}

// tide is the tool of the simplest examples.
func (s *session) tide() chat.Tool { return s.tool("tide", objectOf(`{"type":"string"}`)) }

// objectOf returns the schema of arguments whose only key, port, has the given schema.
func objectOf(property string) string {
	return `{"type":"object","properties":{"port":` + property + `},"required":["port"]}`
}

func tideCall(port string) chat.ToolCall {
	return chat.ToolCall{Name: "tide", Arguments: `{"port": ` + chat.String(port).String() + `}`}
}

// calling returns an assistant message that makes these calls. They get their IDs when it is rendered.
func calling(calls ...chat.ToolCall) chat.Message {
	return chat.Message{Role: "assistant", ToolCalls: calls}
}

// forcing returns the request with a tool choice. Under chat.Named it names the tool.
func forcing(request chat.Request, mode chat.Mode, tool string) chat.Request {
	request.ToolChoice = chat.ToolChoice{Mode: mode}
	if mode == chat.Named {
		request.ToolChoice.Name = tool
	}
	return request
}

// corpusBuilder adds examples to a session.
type corpusBuilder struct {
	*session
	forced map[chat.Mode]map[*example]*example // the twin of an example under each forced choice
}

// buildCorpus fills the session's examples, simpler ones first.
func (s *session) buildCorpus() {
	b := &corpusBuilder{session: s, forced: map[chat.Mode]map[*example]*example{chat.Required: {}, chat.Named: {}}}
	oneCall := b.add(&example{name: "auto/one-call", request: s.ask(s.tide()), message: calling(tideCall(sampleValue))},
		chat.Required, chat.Named)
	b.addTurns(oneCall)
	b.addRequests(oneCall)
	first := len(b.examples)
	b.addSchemas(oneCall)
	b.addStrings(oneCall)
	b.addMarkers(oneCall)
	for _, e := range b.examples[first:] {
		e.detail = true
	}
	b.addUserTools(oneCall)
	b.addRecordings()
}

// add adds an example, and its twin under each of the forced choices.
func (b *corpusBuilder) add(e *example, modes ...chat.Mode) *example {
	b.examples = append(b.examples, e)
	previous := e
	for _, mode := range modes {
		_, what, _ := strings.Cut(e.name, "/")
		twin := previous.vary(string(mode)+"/"+what, cmp.Or(e.aspect, string(mode)+"-choice"), func(twin *example) {
			twin.request = forcing(e.request, mode, e.message.ToolCalls[0].Name)
		})
		for _, a := range e.ancestors() {
			if simpler, ok := b.forced[mode][a]; ok {
				twin.simpler = append(twin.simpler, simpler)
			}
		}
		b.examples, b.forced[mode][e], previous = append(b.examples, twin), twin, twin
	}
	return e
}

// addTurns varies what a turn holds: reasoning, content and the number of calls.
func (b *corpusBuilder) addTurns(oneCall *example) {
	think := func(e *example) {
		e.request, e.message.Reasoning = b.thinking(e.request, true), new(sampleReasoning)
	}
	say := func(e *example) { e.message.Content = new(sampleContent) }
	callAgain := func(call chat.ToolCall) func(*example) {
		return func(e *example) { e.message.ToolCalls = append(slices.Clone(e.message.ToolCalls), call) }
	}

	plain := b.add(&example{name: "no-tools/answer", request: b.ask(), message: chat.Message{Role: "assistant", Content: new(sampleContent)}})
	plainReasoning := b.add(plain.vary("no-tools/reasoning", "reasoning", think))
	answer := b.add(plain.vary("auto/answer", "no-call", func(e *example) { e.request = oneCall.request }))
	b.add(answer.vary("auto/reasoning-and-answer", "reasoning", think)).also(plainReasoning)
	b.add(answer.vary("none/answer", "none-choice", func(e *example) { e.request = forcing(e.request, chat.None, "") }))

	reasoning := b.add(oneCall.vary("auto/reasoning", "reasoning", think), chat.Required, chat.Named)
	reasoning.also(plainReasoning)
	content := b.add(oneCall.vary("auto/content", "content", say))
	content.also(answer)
	two := b.add(oneCall.vary("auto/two-calls", "two-calls", callAgain(tideCall("Brest"))), chat.Required)
	b.add(two.vary("auto/three-calls", "three-calls", callAgain(tideCall("Vigo"))), chat.Required)
	both := []chat.Tool{b.tide(), b.tool(otherTool, `{"type":"object","properties":{"days":{"type":"integer"}},"required":["days"]}`)}
	choice := b.add(oneCall.vary("auto/one-of-two-tools", "two-tools", func(e *example) { e.request.Tools = both }), chat.Required, chat.Named)
	twoTools := b.add(two.vary("auto/two-tools", "two-tools", func(e *example) {
		e.request.Tools, e.message = both, calling(otherCall, tideCall(sampleValue))
	}), chat.Required)
	twoTools.also(choice)
	b.add(twoTools.vary("auto/everything", "everything", func(e *example) { think(e); say(e); e.lenient = true })).also(reasoning, content)
	b.add(reasoning.vary("auto/paragraphs", "paragraphs", func(e *example) {
		e.lenient = true
		e.message.Reasoning = new("Is 2 < 3?\n\n- Yes, \"clearly\" {so} go.")
		e.message.Content = new("Marée:\n\n  1. a < b & c\n  2. 潮 {\"x\": 1}")
	})).also(content)
}

// also names further examples that are simpler than e.
func (e *example) also(simpler ...*example) { e.simpler = append(e.simpler, simpler...) }

// addUserTools calls each of the user's tools with generated arguments, and offers them all at once.
func (b *corpusBuilder) addUserTools(oneCall *example) {
	var called []*example
	for _, tool := range b.options.Tools {
		set, err := argumentgen.Generate(tool.Parameters, b.seed)
		if tool.Parameters.IsZero() {
			set, err = argumentgen.Set{Minimal: chat.Object()}, nil
		}
		if err != nil || set.Minimal.Kind() != chat.KindObject {
			b.unusable = append(b.unusable, unusable{"auto/tool-" + tool.Name, skipf("found no arguments that fit the tool: %v", cmp.Or(err, errNoObject))})
			continue
		}
		simpler := oneCall
		for i, arguments := range []chat.Value{set.Minimal, set.Full, set.Awkward} {
			if arguments.IsZero() || i > 0 && arguments.Spaced() == simpler.message.ToolCalls[0].Arguments {
				continue
			}
			name := fmt.Sprintf("auto/tool-%s-%s", tool.Name, []string{"minimal", "full", "awkward"}[i])
			simpler = simpler.vary(name, "user-tool", func(e *example) {
				e.request.Tools, e.message = []chat.Tool{tool}, calling(chat.ToolCall{Name: tool.Name, Arguments: arguments.Spaced()})
			})
			b.add(simpler, chat.Required)
		}
		called = append(called, simpler)
	}
	if len(called) > 1 {
		all := called[len(called)-1].vary("auto/all-tools", "all-user-tools", func(e *example) { e.request.Tools = b.options.Tools })
		all.also(called...)
		b.add(all, chat.Required)
	}
}

// addRecordings adds real generations. A template shows how a turn is written
// into history, which is not always how the model writes it.
func (b *corpusBuilder) addRecordings() {
	for i, c := range b.options.Cases {
		name := "recorded/" + c.Variant
		if slices.ContainsFunc(b.examples, func(e *example) bool { return e.name == name }) {
			name += fmt.Sprint("-", i+1)
		}
		if c.Request == nil {
			b.unusable = append(b.unusable, unusable{name, skipf("the case holds no request")})
			continue
		}
		e := &example{name: name, aspect: "recording", request: *c.Request, recorded: &c, simpler: []*example{b.example("auto/one-call")}}
		if c.Message != nil {
			e.message = *c.Message
		}
		b.add(e)
	}
}

var errNoObject = skipf("its parameters describe no object")

// unusable is an input of the user's that gave no example.
type unusable struct {
	name   string
	reason error
}

// skippedInputs returns a job for each, so that it is not passed over in silence.
func (s *session) skippedInputs() []job {
	jobs := make([]job, len(s.unusable))
	for i, u := range s.unusable {
		jobs[i] = job{u.name, func(*trial) error { return u.reason }}
	}
	return jobs
}
