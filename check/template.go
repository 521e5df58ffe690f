package check

import (
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/replay"
)

func init() {
	register(Check{
		Name: "template",
		Doc:  "The grammar accepts what the chat template writes, and forced calls have a grammar.",
		plan: func(s *session) ([]job, error) {
			return append(diagnose(s.corpus(), s.judgeTemplate), s.skippedInputs()...), nil
		},
	})
}

func (s *session) judgeTemplate(e *example) ([]symptom, error) {
	if _, err := s.render(e.request); err != nil {
		return nil, err
	}
	g, err := s.generate(e)
	if err != nil {
		return nil, err
	}
	if mode := e.request.Mode(); g.rendered.Grammar == nil && (mode == chat.Required || mode == chat.Named) {
		return symptoms(g, errorf("no-grammar", "tool_choice is %s, yet there is no grammar and no error, so nothing makes the model call", mode)), nil
	}
	verdict, err := s.walk(g)
	if err != nil || verdict.Outcome == replay.Accepted {
		return nil, err
	}
	f, err := s.explain(g, verdict)
	if err != nil {
		return nil, err
	}
	return symptoms(g, f), nil
}
