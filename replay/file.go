package replay

import (
	"context"
	"errors"
	"fmt"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/controls/unknowntool"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// File replays every case of a file, and returns a result for each check of each case.
// An error means that something could not run, not that a case failed.
func File(ctx context.Context, f *cases.File, o Options) ([]finding.Result, error) {
	s, err := Open(ctx, f, o)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	var results []finding.Result
	for _, c := range f.Cases {
		more, err := s.Replay(c)
		if err = errors.Join(err, ctx.Err()); err != nil {
			return results, fmt.Errorf("%s: %w", f.Name(c), err)
		}
		results = append(results, more...)
	}
	return results, nil
}

// Replay runs the checks of one case: "drift", that its IDs stand for its completion;
// "replay", that its grammar accepts them and terminates; "engaged", that the grammar
// constrains its calls; "parse", that its family's parser reads its message; and, in a
// reproduction, "delivered", that the front end's stored answer is that message.
func (s *Suite) Replay(c cases.Case) ([]finding.Result, error) {
	c, drift, err := s.Prepare(c)
	if err != nil {
		return nil, err
	}
	if drift != nil {
		skipped := s.skipped("replay", c, "the IDs are not the completion's")
		return []finding.Result{s.result("drift", c, *drift), skipped}, nil
	}
	if c.Extra.Get("forbidden").Given() {
		return s.forbidden(c)
	}
	results, err := s.walk(c)
	// A parser is not to blame for output that the grammar refuses.
	if err == nil && !results[0].Failed() && s.family != nil && c.Request != nil && c.Message != nil {
		results = append(results, s.parse(c))
	}
	delivered, deliveredErr := s.delivered(c)
	return append(results, delivered...), errors.Join(err, deliveredErr)
}

func (s *Suite) walk(c cases.Case) ([]finding.Result, error) {
	if c.Grammar == nil {
		return []finding.Result{s.skipped("replay", c, "the case has no grammar")}, nil
	}
	results, err := s.walkGrammar(c)
	if failure, ok := errors.AsType[*Failure](err); ok {
		return []finding.Result{s.result("replay", c, failure.Finding())}, nil
	}
	return results, err
}

func (s *Suite) walkGrammar(c cases.Case) ([]finding.Result, error) {
	g, err := s.compiler.Compile(c.Grammar.Format)
	if err != nil {
		return nil, err
	}
	defer g.Close()
	replayed := s.result("replay", c)
	closer, known := s.Gate(c)
	if !known {
		why := "the grammar compiles, but it starts when reasoning ends, " +
			"and the file names no family that says where that is"
		return []finding.Result{s.skipped("replay", c, why)}, nil
	}
	if c.Grammar.Coverage == grammar.FinalOutputOnly {
		replayed.Notes = append(replayed.Notes, "final_output_only: compiled, and replayed only after reasoning closes")
	}
	g = g.After(closer)
	verdict, err := g.Walk(c.IDs)
	if err != nil {
		return nil, err
	}
	if verdict.Outcome != Accepted {
		f, err := g.Explain(c.IDs, verdict)
		replayed.Findings = s.result("replay", c, f).Findings
		return []finding.Result{replayed}, err
	}
	constrained, err := unknowntool.Check(&s.file, c, s.file.Vocab, g.admits)
	if err != nil || constrained.Skipped != "" { // a case without calls has nothing to constrain
		return []finding.Result{replayed}, err
	}
	return []finding.Result{replayed, s.result(unknowntool.Name, c, constrained.Findings...)}, nil
}

// admits reports which generations g accepts. It computes no masks.
func (g *Grammar) admits(generations [][]int) ([]bool, error) {
	admitted, gated := make([]bool, len(generations)), make([][]int, len(generations))
	for i, ids := range generations {
		start, opened := g.Start(ids)
		admitted[i], gated[i] = !opened, ids[start:]
	}
	m := g.NewMatcher()
	defer m.Close()
	verdicts, err := m.TryAll(gated)
	for i, v := range verdicts {
		admitted[i] = admitted[i] || v.Outcome == Accepted
	}
	return admitted, err
}

func (s *Suite) result(check string, c cases.Case, findings ...finding.Finding) finding.Result {
	name := s.file.Name(c)
	for i := range findings {
		findings[i].Check, findings[i].Case = check, name
		findings[i].Repro = s.reproduction(c, findings[i].Repro)
	}
	cause.Fired(findings...)
	r := finding.Result{Check: check, Model: s.file.Model(), Case: name, Notes: s.Notes(), Findings: findings}
	if c.Origin == cases.Recorded {
		r.Notes = append(r.Notes, "recorded")
		r.Private = true
	}
	return r
}

// reproduction adds the case, as a file that stands alone, to what a finding has.
func (s *Suite) reproduction(c cases.Case, repro *finding.Repro) *finding.Repro {
	if repro == nil {
		repro = &finding.Repro{}
	}
	if c.Request != nil {
		repro.Request = c.Request.Value()
	}
	if repro.CaseFile == nil {
		repro.CaseFile = s.file.Single(s.file.Vocab, c).Encode()
	}
	return repro
}

func (s *Suite) skipped(check string, c cases.Case, why string) finding.Result {
	r := s.result(check, c)
	r.Skipped = why
	return r
}
