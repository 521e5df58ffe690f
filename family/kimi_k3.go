package family

import (
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/syntax"
)

func k3Open(tag string) string  { return "<|open|>" + tag + "<|sep|>" }
func k3Close(tag string) string { return "<|close|>" + tag + "<|sep|>" }

func init() {
	declare(Family{
		Name:       "kimi_k3",
		Models:     []string{"moonshotai/Kimi-K3"},
		Encoder:    "kimi_k3",
		modelTypes: []string{"kimi_k3"},
		syntax: syntax.Format{
			Reasoning: syntax.Reasoning{Open: k3Open("think"), Close: k3Close("think"), EndsAt: []string{k3Open("response")}},
			Framing:   []string{k3Open("response"), k3Close("response"), k3Close("message")},
			Calls: syntax.Calls{
				Trigger: k3Open("tools"),
				Section: &syntax.Section{Open: k3Open("tools"), Close: k3Close("tools")},
				Open:    `<|open|>call tool="`, IndexOpen: `" index="`, IndexPattern: "[1-9][0-9]*", NameEnd: `"<|sep|>`, Close: k3Close("call"),
				Pairs: &syntax.Pairs{
					KeyOpen: `<|open|>argument key="`, TypeOpen: `" type="`, StringType: "string",
					ValueOpen: `"<|sep|>`, ValueClose: k3Close("argument"), EscapedAttributes: true,
					RawOpen: k3Open(`json type="object"`), RawClose: k3Close("json"),
				},
			},
		},
		arguments: spelledPairs,
		excludes:  []string{"<|open|>", "<|close|>", "<|end_of_msg|>"},
		turn:      k3Turn,
		finalTurn: k3FinalTurn,
	})
}

var k3MessageEnd = grammar.Optional(grammar.Const(k3Close("message")))

func k3Turn(b builder) grammar.Format {
	r, open := b.syntax.Reasoning, k3Open("response")
	if b.start.Marker == open {
		return grammar.Sequence(append(k3InResponse(b, k3Tools(b)), k3MessageEnd)...)
	}
	response := grammar.Tag(open, k3Body(b), k3Close("response"))
	var visible grammar.Format
	switch _, hasAnswer := b.answer(); {
	case b.mode() == chat.None:
		visible = response
	case b.forced():
		visible = grammar.Sequence(grammar.Optional(response), k3Tools(b))
	case hasAnswer:
		empty := grammar.Optional(grammar.Const(open + k3Close("response")))
		visible = grammar.Or(grammar.Sequence(response, grammar.Optional(k3Tools(b))), grammar.Sequence(empty, k3Tools(b)))
	default:
		visible = grammar.Or(grammar.Sequence(response, grammar.Optional(k3Tools(b))), k3Tools(b))
	}
	text := grammar.Text(r.Close, open, "<|end_of_msg|>")
	if b.start.Phase == syntax.Inside {
		return grammar.Sequence(grammar.Tag("", text, r.Close), visible, k3MessageEnd)
	}
	return grammar.Sequence(grammar.Optional(grammar.Tag(r.Open, text, r.Close)), visible, k3MessageEnd)
}

// k3FinalTurn is vLLM's first form, in which a named tool may be called again and again.
func k3FinalTurn(b builder) grammar.Format {
	calls := grammar.Separated("", b.callTags()...).AtLeastOne()
	if !b.setup.Request.Parallel() {
		calls = calls.StopAfterFirst()
	}
	elements := []grammar.Format{grammar.Optional(grammar.Const(k3Open("response")))}
	elements = append(elements, k3InResponse(b, grammar.Tag(k3Open("tools"), calls, k3Close("tools")))...)
	return grammar.Sequence(append(elements, k3MessageEnd)...)
}

// k3InResponse is the rest of a turn whose response is open.
func k3InResponse(b builder, tools grammar.Format) []grammar.Format {
	rest := grammar.Tag("", k3Body(b), k3Close("response"))
	switch _, hasAnswer := b.answer(); {
	case b.mode() == chat.None:
		return []grammar.Format{rest}
	case b.forced():
		return []grammar.Format{rest, tools}
	case hasAnswer:
		return []grammar.Format{grammar.Or(grammar.Sequence(rest, grammar.Optional(tools)), grammar.Sequence(grammar.Const(k3Close("response")), tools))}
	}
	return []grammar.Format{rest, grammar.Optional(tools)}
}

func k3Body(b builder) grammar.Format {
	if answer, ok := b.answer(); ok && !b.forced() {
		return answer
	}
	return grammar.Text(b.family.excludes...)
}

func k3Tools(b builder) grammar.Format {
	return grammar.Tag(k3Open("tools"), b.list("", b.callTags()), k3Close("tools"))
}
