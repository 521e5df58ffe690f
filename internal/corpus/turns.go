package corpus

import (
	"slices"

	"github.com/tokenzero/tokenzero/chat"
)

// addTurns varies what a turn holds: reasoning, content and the number of calls.
func (b *builder) addTurns() {
	add := func(base *Example, r row, change func(*Example)) *Example {
		return b.add(vary(base, TurnShape, r, change))
	}
	think := func(e *Example) {
		e.Request, e.Message.Reasoning = b.Thinking(e.Request, true), new(Reasoning)
	}
	say := func(e *Example) { e.Message.Content = new(Content) }
	callAgain := func(port string) func(*Example) {
		return func(e *Example) { e.Message.ToolCalls = append(slices.Clone(e.Message.ToolCalls), TideCall(port)) }
	}

	oneCall := &Example{Name: "auto/one-call", Choice: Auto, Request: b.Ask(Tide()), Message: Calling(TideCall(Value))}
	b.add(oneCall)
	b.repeat(oneCall, Required, Named)
	for _, e := range b.Examples {
		e.Tier = Core // with strict tools too
	}

	plain := &Example{Name: "no-tools/answer", Choice: NoTools, Request: b.Ask(), Message: said("assistant", Content)}
	b.add(plain)
	plainReasoning := add(plain, row{Core, "reasoning", "reasoning", ""}, think)
	withTools := func(e *Example) { e.Request = oneCall.Request }
	answer := b.repeat(add(plain, row{Core, "answer", "no-call", Auto}, withTools))
	b.repeat(add(answer, row{Core, "reasoning-and-answer", "reasoning", ""}, think).also(plainReasoning))
	b.repeat(add(answer, row{Core, "answer", "none-choice", None}, func(e *Example) {
		e.Request = Forcing(e.Request, chat.None, "")
	}))

	reasoning := add(oneCall, row{Core, "reasoning", "reasoning", ""}, think).also(plainReasoning)
	b.repeat(reasoning, Required, Named)
	content := b.repeat(add(oneCall, row{Core, "content", "content", ""}, say).also(answer))
	b.twoCalls = b.repeat(add(oneCall, row{Core, "two-calls", "two-calls", ""}, callAgain("Brest")), Required)
	b.repeat(add(b.twoCalls, row{Default, "three-calls", "three-calls", ""}, callAgain("Vigo")), Required)

	both := []chat.Tool{
		Tide(),
		Tool(OtherTool, `{"type":"object","properties":{"days":`+anInteger+`},"required":["days"]}`),
	}
	oneOfTwo := add(oneCall, row{Core, "one-of-two-tools", "two-tools", ""},
		func(e *Example) { e.Request.Tools = both })
	b.repeat(oneOfTwo, Required, Named)
	twoTools := add(b.twoCalls, row{Core, "two-tools", "two-tools", ""}, func(e *Example) {
		e.Request.Tools, e.Message = both, Calling(OtherCall, TideCall(Value))
	})
	b.repeat(twoTools.also(oneOfTwo), Required)
	b.repeat(add(twoTools, row{Core, "everything", "everything", ""}, func(e *Example) {
		think(e)
		say(e)
		e.Lenient = true
	}).also(reasoning, content))
	b.repeat(add(reasoning, row{Core, "paragraphs", "paragraphs", ""}, func(e *Example) {
		e.Lenient = true
		e.Message.Reasoning = new("Is 2 < 3?\n\n- Yes, \"clearly\" {so} go.")
		e.Message.Content = new("Marée:\n\n  1. a < b & c\n  2. 潮 {\"x\": 1}")
	}).also(content))
}

// addLayouts adds the turns that no template writes.
func (b *builder) addLayouts() {
	add := func(tier Tier, name string, base Turn, ending Ending) *Example {
		layOut := func(e *Example) { e.Ending = ending }
		return b.add(vary(b.Basic(Auto, base), Layout, row{tier, name, name, ""}, layOut))
	}
	add(Default, "stop-in-reasoning", Thinks|Calls, StopInReasoning)
	// Without tools no grammar keeps this one from the parser.
	withoutTools := row{Default, "stop-in-reasoning", "stop-in-reasoning", ""}
	b.add(vary(b.Basic(NoTools, Thinks|Says), Layout, withoutTools, func(e *Example) {
		e.Ending, e.Kind = StopInReasoning, "stop-in-reasoning without tools"
	})).
		also(b.Examples[len(b.Examples)-2])
	add(Default, "call-in-reasoning", Thinks|Calls, CallInReasoning)
	add(Default, "call-drafted-in-reasoning", Thinks|Calls, DraftInReasoning)
	b.textAfterCall = add(Core, "text-after-call", Says|Calls, TextAfterCall)
}
