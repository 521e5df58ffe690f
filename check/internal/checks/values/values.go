package values

import (
	"context"
	"errors"
	"slices"

	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/check/internal/readback"
	"github.com/tokenzero/tokenzero/internal/verdict/compare"
)

func plan(s *pass.Pass) ([]pass.Job, error) {
	return append(s.Diagnose(s.Corpus.Examples, s.Writer.WriteAdmitted, examine), s.UnusableInputs()...), nil
}

func examine(s *pass.Pass, g *generation.Generation) ([]outcome.Symptom, error) {
	if g.Message == nil {
		return nil, outcome.Skipf("the case holds no message")
	}
	reply, g, err := s.Target.Parse(g)
	if f, failed := errors.AsType[*outcome.Fault](err); failed && !errors.Is(err, context.DeadlineExceeded) &&
		readback.CannotCarry(s, g.Example) {
		return outcome.Symptoms(g, readback.Classify(s, g, reply.Message, f.Finding)), nil
	} else if err != nil {
		return nil, err
	}
	// A finish reason that claims calls is a fault of its own: clients loop on it.
	return outcome.Symptoms(g, slices.Concat(
		readback.Differences(s, g, reply.Message),
		readback.CallIDs(g, reply.Message),
		compare.Finish(g.Finish, reply.FinishReason, len(reply.Message.ToolCalls)),
	)...), nil
}
