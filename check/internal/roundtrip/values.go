package roundtrip

import (
	"context"
	"errors"
	"slices"

	"github.com/tokenzero/tokenzero/check/internal/corpus"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/session"
	"github.com/tokenzero/tokenzero/internal/verdict/compare"
)

// PlanValues lists the cases of the values check.
func PlanValues(s *session.Session) ([]session.Job, error) {
	return append(s.Diagnose(s.Corpus.Examples, judgeValues), s.SkippedInputs()...), nil
}

func judgeValues(s *session.Session, e *corpus.Example) ([]outcome.Symptom, error) {
	g, err := s.Witness.Parsable(e)
	if err != nil {
		return nil, err
	}
	if g.Message == nil {
		return nil, outcome.Skipf("the case holds no message")
	}
	reply, g, err := s.Target.Parse(g)
	if f, failed := errors.AsType[*outcome.Fault](err); failed && !errors.Is(err, context.DeadlineExceeded) && cannotCarry(s, e) {
		return outcome.Symptoms(g, classify(s, e, g, reply.Message, f.Finding)), nil
	} else if err != nil {
		return nil, err
	}
	// A finish reason that claims calls is a fault of its own: clients loop on it.
	return outcome.Symptoms(g, slices.Concat(
		differences(s, e, g, reply.Message),
		compareCallIDs(g, reply.Message),
		compare.Finish(g.Finish, reply.FinishReason, len(reply.Message.ToolCalls)),
	)...), nil
}
