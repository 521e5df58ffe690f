package writer

import (
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/replay"
)

// ForcesJSON reports whether, under a tool choice, the front end's grammar
// has the model write its calls as plain JSON in place of its own format.
// vLLM does so for parsers without a builder. Calls can survive that, so the
// checks follow the grammar there.
func (w *Writer) ForcesJSON(mode chat.Mode) bool {
	if mode != chat.Required && mode != chat.Named {
		return false
	}
	forces, _ := w.jsonModes.Get(mode, func() (bool, error) {
		request := corpus.Forcing(w.Corpus.Ask(corpus.Tide()), mode, "tide")
		message := corpus.Calling(corpus.TideCall(corpus.Value))
		accepted := func(g *generation.Generation, err error) bool { // the case that meets an error reports it
			if err != nil {
				return false
			}
			verdict, err := w.Target.Judge.Verdict(g)
			return err == nil && verdict.Outcome == replay.Accepted
		}
		return !accepted(w.writeNatively(request, message, false)) &&
			accepted(w.writeAsJSON(request, message, false)), nil
	})
	return forces
}

// writeAsJSON has the template write a message's calls as the answer: the
// arguments of a named call, or else a list of names and parameters.
func (w *Writer) writeAsJSON(request chat.Request, message chat.Message, lenient bool) (*generation.Generation, error) {
	var list []chat.Value
	for _, call := range message.ToolCalls {
		arguments, err := chat.Parse([]byte(call.Arguments))
		if err != nil {
			return nil, outcome.Skipf("the arguments are no JSON: %v", err)
		}
		list = append(list, chat.Object().With("name", chat.String(call.Name)).With("parameters", arguments))
	}
	answer := chat.Array(list...)
	if request.Mode() == chat.Named {
		answer = list[0].Get("parameters")
	}
	if message.ContentText() != "" || request.Mode() == chat.Named && len(list) > 1 {
		return nil, outcome.Skipf("calls in plain JSON cannot carry this message")
	}
	g, err := w.writeNatively(request,
		chat.Message{Role: "assistant", Reasoning: message.Reasoning, Content: new(answer.Spaced())}, lenient)
	if err != nil {
		return nil, err
	}
	g.Message.Content, g.Message.ToolCalls = nil, w.Corpus.WithCallIDs(request.Messages, message).ToolCalls
	return g, nil
}
