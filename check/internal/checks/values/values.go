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

func plan(p *pass.Pass) ([]pass.Job, error) {
	return append(p.Diagnose(p.Corpus.Examples, p.Writer.WriteAdmitted, examine), p.UnusableInputs()...), nil
}

func examine(p *pass.Pass, g *generation.Generation) ([]outcome.Symptom, error) {
	if g.Message == nil {
		return nil, outcome.Skipf("the case holds no message")
	}
	reply, g, err := p.Target.Parse(g)
	if f, failed := errors.AsType[*outcome.Fault](err); failed && !errors.Is(err, context.DeadlineExceeded) &&
		readback.CannotCarry(p, g.Example) {
		return outcome.Symptoms(g, readback.Classify(p, g, reply.Message, f.Finding)), nil
	} else if err != nil {
		return nil, err
	}
	// A finish reason that claims calls is a fault of its own: clients loop on it.
	return outcome.Symptoms(g, slices.Concat(
		readback.Differences(p, g, reply.Message),
		readback.CallIDs(g, reply.Message),
		compare.Finish(g.Finish, reply.FinishReason, len(reply.Message.ToolCalls)),
	)...), nil
}
