package check

import (
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/replay"
)

func init() {
	register(Check{
		Name: "template",
		Doc:  "The grammar accepts what the chat template writes, and a request that needs a grammar gets one.",
		plan: func(s *session) ([]job, error) {
			return append(diagnose(s.examples, s.judgeTemplate), s.skippedInputs()...), nil
		},
	})
}

func (s *session) judgeTemplate(e *example) ([]symptom, error) {
	if e.name == "auto/one-call" {
		// Cases without calls still pass, and that must not read as "calls survive".
		if _, err := s.generate(e); isSkip(err) {
			return symptoms(nil, warningf("calls-not-checked", "no tool call can be checked: %v", err)), err
		}
	}
	rendered, err := s.render(e.request)
	if err != nil {
		return nil, err
	}
	if rendered.Grammar == nil {
		return missingGrammar(e)
	}
	g, err := s.generate(e)
	if err != nil {
		return nil, err
	}
	verdict, err := s.walk(g)
	switch {
	case err != nil:
		return nil, err
	case verdict.Outcome == replay.Accepted && e.recorded == nil && s.forcesJSON(e.request.Mode()):
		return symptoms(g, warningf("forced-calls-in-plain-json", "under tool_choice %s the grammar refuses the model's own format, and has it write plain JSON: %s",
			e.request.Mode(), quoted(s.text(g)))), nil
	case verdict.Outcome == replay.Accepted:
		return nil, nil
	}
	f, err := s.explain(g, verdict)
	if err != nil {
		return nil, err
	}
	if e.marker != "" && verdict.Outcome == replay.Rejected {
		// The format has no escape, and a grammar that keeps the marker out saves the parser from it.
		f.Severity, f.Cause = finding.Warning, "marker-refused-in-value"
		f.Message = "a value cannot hold " + quoted(e.marker) + ": " + f.Message
	}
	return symptoms(g, f), nil
}

func missingGrammar(e *example) ([]symptom, error) {
	g := &generation{request: e.request}
	switch {
	case forced(e.request):
		return symptoms(g, errorf("no-grammar", "tool_choice is %s, yet there is no grammar and no error, so nothing makes the model call", e.request.Mode())), nil
	case e.request.ResponseSchema().Given():
		return symptoms(g, errorf("no-grammar", "the request has a response_format, yet there is no grammar and no error")), nil
	}
	return nil, errNoGrammar
}
