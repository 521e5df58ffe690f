// Package mutate derives negative controls from a case file: mutants of its
// cases, each of which the grammar must refuse, and at the right token.
//
// What makes a mutant invalid is decided by the case's request and a JSON Schema
// validator, never by XGrammar. A parser says where the markup stands, so the
// operators do not depend on how the grammar is written.
package mutate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/controls/callspans"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/replay"
)

// parserCheck is the one check of [replay.Suite.Replay] that says nothing of the grammar.
const parserCheck = "parse"

// Controls are the negative controls of one case.
type Controls struct {
	Variant string
	// Mutants are in the order of [Operators].
	Mutants []Mutant
	// Results has an entry for each mutant that is not equivalent, with its
	// operator as the check, and one for whatever could not be tried. If the
	// case itself is not accepted, it has the reason and there are no mutants.
	Results []finding.Result

	subject *subject
}

// Operators returns the names of the ways in which cases are broken.
func Operators() []string {
	names := make([]string, len(operators))
	for i, o := range operators {
		names[i] = o.name
	}
	return names
}

// File runs the controls of the named variants of a file, or of all if none is
// named. An error means that something could not run, not that a mutant survived.
func File(ctx context.Context, f *cases.File, o replay.Options, variants ...string) ([]Controls, error) {
	suite, err := replay.Open(ctx, f, o)
	if err != nil {
		return nil, err
	}
	defer suite.Close()
	subjects, err := subjectsOf(suite)
	if err != nil {
		return nil, err
	}
	var all []Controls
	for _, c := range f.Cases {
		if len(variants) > 0 && !slices.Contains(variants, c.Variant) {
			continue
		}
		controls, err := controlsOf(ctx, suite, c, subjects[c.Variant])
		if err = errors.Join(err, ctx.Err()); err != nil {
			return all, fmt.Errorf("%s: %w", f.Name(c), err)
		}
		all = append(all, controls)
	}
	return all, nil
}

// subjectsOf takes apart, by variant, the cases that have a grammar and have not drifted.
func subjectsOf(suite *replay.Suite) (map[string]*subject, error) {
	f, subjects := suite.File(), map[string]*subject{}
	shared := &siblings{twoCalls: map[string]*subject{}, encoded: map[string][]int{}}
	known := cmp.Or(suite.Family(), callspans.FamilyOf(f))
	for _, stored := range f.Cases {
		c, drift, err := suite.Prepare(stored)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.Name(c), err)
		}
		if drift == nil && c.Grammar != nil {
			s := &subject{
				Layout:   callspans.InFamily(known, f, c, f.Vocab),
				original: c, suite: suite, siblings: shared, validators: map[string]toolValidator{},
			}
			subjects[c.Variant] = s
			shared.add(s)
		}
	}
	return subjects, nil
}

// controlsOf first replays the case. Refusing a mutant proves nothing unless the unchanged case is accepted.
func controlsOf(ctx context.Context, suite *replay.Suite, c cases.Case, s *subject) (Controls, error) {
	controls := Controls{Variant: c.Variant, subject: s}
	results, err := suite.Replay(c)
	if err != nil {
		return controls, err
	}
	for _, r := range results {
		if r.Check != parserCheck && (len(r.Findings) > 0 || s == nil && r.Skipped != "") {
			controls.Results = append(controls.Results, r)
		}
	}
	if s == nil || results[0].Failed() { // the grammar's verdict comes first
		return controls, nil
	}
	err = controls.run(ctx)
	if failure, ok := errors.AsType[*replay.Failure](err); ok {
		controls.Results = append(controls.Results, s.result("mutate", "mutants", failure.Finding()))
		err = nil
	}
	return controls, err
}

func (c *Controls) run(ctx context.Context) error {
	s := c.subject
	closer, known := s.suite.Gate(s.original)
	if !known {
		c.skip("mutate", "the grammar is final_output_only, and the end of reasoning is not known")
		return nil
	}
	g, err := s.suite.Compiler().Compile(s.original.Grammar.Format)
	if err != nil {
		return err
	}
	defer g.Close()
	g = g.After(closer)
	s.gate, _ = g.Start(s.original.IDs)

	switch message := s.original.Message; {
	case message == nil && len(s.Calls) == 0 && s.Answer == nil:
		c.skip("mutate", "the file holds no message, and no call was recognized in the completion")
	case message != nil && len(s.Calls) < len(message.ToolCalls):
		c.skip("mutate", "a call of the message was not found in the completion")
	case len(s.Calls) > maxCalls:
		c.skip("mutate", fmt.Sprintf("of a turn's calls, only the first %d are mutated", maxCalls))
	}
	var mutants []Mutant
	for _, o := range operators {
		edits, skipped := o.edits(s)
		if skipped != "" {
			c.skip(o.name, skipped)
		}
		for _, e := range edits {
			mutants = append(mutants, Mutant{Operator: o.name, Name: e.name, edit: e})
		}
	}
	if err := s.try(ctx, g, mutants); err != nil {
		return err
	}
	for _, m := range mutants {
		if m.Fate != "" {
			c.Mutants = append(c.Mutants, m)
		}
		if m.Fate != Equivalent {
			r := s.result(m.Operator, m.Operator+": "+m.Name, m.findings...)
			r.Skipped = m.skipped
			c.Results = append(c.Results, r)
		}
	}
	return nil
}

func (c *Controls) skip(check, why string) {
	r := c.subject.result(check, check)
	r.Skipped = why
	c.Results = append(c.Results, r)
}

func (s *subject) result(check, name string, findings ...finding.Finding) finding.Result {
	f := s.suite.File()
	name = f.Name(s.original) + "/" + name
	for i := range findings {
		findings[i].Check, findings[i].Case = check, name
	}
	cause.Fired(findings...)
	return finding.Result{Check: check, Model: f.Model(), Case: name, Notes: s.suite.Notes(), Findings: findings}
}
