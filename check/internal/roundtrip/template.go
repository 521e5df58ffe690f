// Package roundtrip holds the checks that send the corpus through the grammar
// and the parser: template, engaged, values, chunking and tokenizations.
package roundtrip

import (
	"github.com/tokenzero/tokenzero/check/internal/corpus"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/grammars"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/session"
	"github.com/tokenzero/tokenzero/internal/cause"
	"github.com/tokenzero/tokenzero/internal/requests"
	"github.com/tokenzero/tokenzero/replay"
)

// PlanTemplate lists the cases of the template check.
func PlanTemplate(s *session.Session) ([]session.Job, error) {
	return append(s.Diagnose(s.Corpus.Examples, judgeTemplate), s.SkippedInputs()...), nil
}

func judgeTemplate(s *session.Session, e *corpus.Example) ([]outcome.Symptom, error) {
	if e.Name == "auto/one-call" {
		// Cases without calls still pass, and that must not read as "calls survive".
		if _, err := s.Witness.Generate(e); outcome.IsSkip(err) {
			return outcome.Symptoms(nil, cause.CallsNotChecked.Newf("no tool call can be checked: %v", err)), err
		}
	}
	rendered, err := s.Target.Render(e.Request)
	if err != nil {
		return nil, err
	}
	if rendered.Grammar == nil {
		return missingGrammar(e)
	}
	g, err := s.Witness.Generate(e)
	if err != nil {
		return nil, err
	}
	verdict, err := s.Grammars.Walk(g)
	switch {
	case err != nil:
		return nil, err
	case verdict.Outcome == replay.Accepted && e.Recorded == nil && s.Witness.ForcesJSON(e.Request.Mode()):
		return outcome.Symptoms(g, cause.ForcedCallsInPlainJSON.Newf("under tool_choice %s the grammar refuses the model's own format, and has it write plain JSON: %s",
			e.Request.Mode(), outcome.Quoted(g.Text()))), nil
	case verdict.Outcome == replay.Accepted:
		return nil, nil
	}
	f, err := s.Grammars.Explain(g, verdict)
	if err != nil {
		return nil, err
	}
	if e.Marker != "" && verdict.Outcome == replay.Rejected {
		// The format has no escape, and a grammar that keeps the marker out saves the parser from it.
		f = cause.MarkerRefusedInValue.Recast(f)
		f.Message = "a value cannot hold " + outcome.Quoted(e.Marker) + ": " + f.Message
	}
	return outcome.Symptoms(g, f), nil
}

func missingGrammar(e *corpus.Example) ([]outcome.Symptom, error) {
	g := &generation.Generation{Request: e.Request}
	switch {
	case requests.ForcesCall(e.Request):
		return outcome.Symptoms(g, cause.NoGrammar.Newf("tool_choice is %s, yet there is no grammar and no error, so nothing makes the model call", e.Request.Mode())), nil
	case e.Request.ResponseSchema().Given():
		return outcome.Symptoms(g, cause.NoGrammar.Newf("the request has a response_format, yet there is no grammar and no error")), nil
	}
	return nil, grammars.ErrNoGrammar
}
