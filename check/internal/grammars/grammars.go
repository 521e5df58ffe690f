// Package grammars replays generations through the front end's grammars, as its engine would apply them.
package grammars

import (
	"errors"
	"fmt"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/memo"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/target"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/bridge/rendering"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/replay"
)

// Grammars compiles each grammar of a run once. It is safe for concurrent use.
type Grammars struct {
	Target *target.Target
	Model  *model.Model
	Closer string         // ends reasoning
	Worker *replay.Worker // nil runs XGrammar in this process
	// SkipsMasks, if set, picks the requests whose generations are only fed to the matcher. Masks are most of a new grammar's cost.
	SkipsMasks func(chat.Request) bool

	compilers memo.Map[string, *replay.Compiler]
	grammars  memo.Map[string, *replay.Grammar]
	verdicts  memo.Map[string, replay.Verdict]
}

// Close frees every grammar.
func (c *Grammars) Close() { c.compilers.Each((*replay.Compiler).Close) }

// ErrNoGrammar skips a case that needs a grammar. The template check says where that is a fault.
var ErrNoGrammar = outcome.Skipf("the front end gives this request no grammar")

// Compile returns the grammar of a rendered request, with its stop set and
// without the reasoning gate. Do not close it.
func (c *Grammars) Compile(rendered frontend.Rendered) (*replay.Grammar, error) {
	if rendered.Grammar == nil {
		return nil, ErrNoGrammar
	}
	if what := rendering.BeyondXGrammar(rendered.Grammar.Format); what != "" {
		return nil, outcome.Skipf("vLLM hands a schema with %s to llguidance, and we run only XGrammar", what)
	}
	compiler, err := c.compiler(rendered.StopIDs)
	if err != nil {
		return nil, err
	}
	format := rendered.Grammar.Format
	key := fmt.Sprint(rendered.StopIDs, format.Value().String())
	return c.grammars.Get(key, func() (*replay.Grammar, error) { return compiler.Compile(format) })
}

// Refusal returns why XGrammar does not compile a schema that it is given alone in a style such as "json", or nil.
func (c *Grammars) Refusal(schema chat.Value, style string) error {
	_, err := c.Compile(frontend.Rendered{Grammar: &grammar.Grammar{Format: grammar.Schema(schema, style)}, StopIDs: c.Model.StopIDs()})
	if failure, ok := errors.AsType[*replay.Failure](err); ok && cause.DoesNotCompile.Is(failure.Finding()) {
		return errors.New(failure.Message)
	}
	return nil // a time-out or a crash is for a case to report
}

// compiler returns the compiler for a stop set.
func (c *Grammars) compiler(stopIDs []int) (*replay.Compiler, error) {
	return c.compilers.Get(fmt.Sprint(stopIDs), func() (*replay.Compiler, error) {
		compiler, err := replay.NewCompiler(c.Model.Vocab(), stopIDs, c.Worker)
		if err != nil {
			return nil, &outcome.Fault{Finding: cause.VocabularyMismatch.With("stop-set").Newf("the front end's stop set cannot be used: %v", err)}
		}
		return compiler, nil
	})
}

// Of returns g's grammar as the engine applies it: behind the reasoning gate if it waits.
func (c *Grammars) Of(g *generation.Generation) (*replay.Grammar, error) {
	compiled, err := c.Compile(g.Rendered)
	if errors.Is(err, ErrNoGrammar) {
		// Where we cannot see the grammar, "no grammar" would be a guess.
		if unseen := c.Target.Need(target.SeesGrammar); unseen != nil {
			return nil, unseen
		}
		if _, renderErr := c.Target.Render(g.Request); renderErr != nil {
			return nil, renderErr
		}
	}
	switch {
	case err != nil:
		return nil, Blame(g, err)
	case !g.Waits():
		return compiled, nil
	case c.Closer == "":
		return nil, outcome.Skipf("the grammar waits for reasoning to close, and the template shows no closer")
	}
	return compiled.After(c.Closer), nil
}

// Walk replays g through its grammar, as the engine applies it.
func (c *Grammars) Walk(g *generation.Generation) (replay.Verdict, error) {
	if c.Target.Hidden() {
		return c.walkHidden(g)
	}
	if _, err := c.Of(g); err != nil {
		return replay.Verdict{}, err
	}
	// Many requests share a grammar and an answer.
	key := fmt.Sprint(g.Rendered.StopIDs, g.Rendered.Grammar.Format.Value().String(), g.Waits(), c.SkipsMasks != nil && c.SkipsMasks(g.Request), g.IDs)
	verdict, err := c.verdicts.Get(key, func() (replay.Verdict, error) {
		verdicts, err := c.WalkAll(g, [][]int{g.IDs})
		if err != nil {
			return replay.Verdict{}, err
		}
		return verdicts[0], nil
	})
	return verdict, Blame(g, err)
}

// WalkAll replays other generations through g's grammar.
func (c *Grammars) WalkAll(g *generation.Generation, generations [][]int) ([]replay.Verdict, error) {
	compiled, err := c.Of(g)
	if err != nil {
		return nil, err
	} else if c.SkipsMasks == nil || !c.SkipsMasks(g.Request) {
		return compiled.WalkAll(generations)
	}
	m := compiled.NewMatcher()
	defer m.Close()
	verdicts := make([]replay.Verdict, len(generations))
	for i, ids := range generations {
		verdicts[i] = replay.Verdict{Outcome: replay.Unconstrained, Index: len(ids)}
		if start, applies := compiled.Start(ids); applies {
			tried, err := m.TryAll([][]int{ids[start:]})
			if err != nil {
				return nil, err
			}
			verdicts[i] = replay.Verdict{Outcome: tried[0].Outcome, Index: start + tried[0].Index}
		}
	}
	return verdicts, nil
}

// Admitted returns a skip if the model cannot write g under the front end's
// grammar. A parser is not to blame for what it will never be given.
func (c *Grammars) Admitted(g *generation.Generation) error {
	if g.Rendered.Grammar == nil && !c.Target.Hidden() {
		return nil
	}
	verdict, err := c.Walk(g)
	if err == nil && verdict.Outcome != replay.Accepted && verdict.Outcome != replay.Unconstrained {
		return outcome.Skipf("the front end's own grammar forbids this output")
	}
	return err
}

// Blame gives a failure of XGrammar the generation that reproduces it.
func Blame(g *generation.Generation, err error) error {
	if failure, ok := errors.AsType[*replay.Failure](err); ok {
		return &outcome.Fault{Finding: failure.Finding(), Generation: g, Err: err}
	}
	return err
}

// Explain turns the verdict on a generation that was not accepted into a finding.
func (c *Grammars) Explain(g *generation.Generation, verdict replay.Verdict) (finding.Finding, error) {
	if c.Target.Hidden() {
		return c.explainHidden(g, verdict)
	}
	compiled, err := c.Of(g)
	if err != nil {
		return finding.Finding{}, err
	}
	f, err := compiled.Explain(g.IDs, verdict)
	return f, Blame(g, err)
}
