package check

import (
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/replay"
)

// forcesJSON reports whether, under a tool choice, the front end's grammar
// has the model write its calls as plain JSON in place of its own format.
// vLLM does so for parsers without a builder. Calls can survive that, so the
// checks follow the grammar there.
func (s *session) forcesJSON(mode chat.Mode) bool {
	if mode != chat.Required && mode != chat.Named {
		return false
	}
	forces, _ := s.jsonModes.get(mode, func() (bool, error) {
		request, message := forcing(s.ask(s.tide()), mode, "tide"), calling(tideCall(sampleValue))
		accepted := func(g *generation, err error) bool { // the case that meets an error reports it
			if err != nil {
				return false
			}
			verdict, err := s.walk(g)
			return err == nil && verdict.Outcome == replay.Accepted
		}
		return !accepted(s.writeNatively(request, message, false)) && accepted(s.writeAsJSON(request, message, false)), nil
	})
	return forces
}

// writeAsJSON has the template write a message's calls as the answer: the
// arguments of a named call, or else a list of names and parameters.
func (s *session) writeAsJSON(request chat.Request, message chat.Message, lenient bool) (*generation, error) {
	var list []chat.Value
	for _, call := range message.ToolCalls {
		arguments, err := chat.Parse([]byte(call.Arguments))
		if err != nil {
			return nil, skipf("the arguments are no JSON: %v", err)
		}
		list = append(list, chat.Object().With("name", chat.String(call.Name)).With("parameters", arguments))
	}
	answer := chat.Array(list...)
	if request.Mode() == chat.Named {
		answer = list[0].Get("parameters")
	}
	if message.ContentText() != "" || request.Mode() == chat.Named && len(list) > 1 {
		return nil, skipf("calls in plain JSON cannot carry this message")
	}
	g, err := s.writeNatively(request, chat.Message{Role: "assistant", Reasoning: message.Reasoning, Content: new(answer.Spaced())}, lenient)
	if err != nil {
		return nil, err
	}
	g.message.Content, g.message.ToolCalls = nil, s.withCallIDs(request.Messages, message).ToolCalls
	return g, nil
}
