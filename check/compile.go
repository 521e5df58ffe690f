package check

import (
	"errors"
	"fmt"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/replay"
)

// errNoGrammar skips a case that needs a grammar. The template check says where that is a fault.
var errNoGrammar = skipf("the front end gives this request no grammar")

// compile returns the grammar of a rendered request, with its stop set and
// without the reasoning gate. The session owns it: do not close it.
func (s *session) compile(rendered frontend.Rendered) (*replay.Grammar, error) {
	if rendered.Grammar == nil {
		return nil, errNoGrammar
	}
	compiler, err := s.compiler(rendered.StopIDs)
	if err != nil {
		return nil, err
	}
	format := rendered.Grammar.Format
	key := fmt.Sprint(rendered.StopIDs, format.Value().String())
	return s.grammars.get(key, func() (*replay.Grammar, error) { return compiler.Compile(format) })
}

// compiler returns the session's compiler for a stop set.
func (s *session) compiler(stopIDs []int) (*replay.Compiler, error) {
	return s.compilers.get(fmt.Sprint(stopIDs), func() (*replay.Compiler, error) {
		compiler, err := replay.NewCompiler(s.vocab, stopIDs, s.options.Worker)
		if err != nil {
			return nil, &fault{Finding: errorf("bad-stop-set", "the front end's stop set cannot be used: %v", err)}
		}
		return compiler, nil
	})
}

// grammar returns g's grammar as the engine applies it: behind the reasoning gate if it waits.
func (s *session) grammar(g *generation) (*replay.Grammar, error) {
	compiled, err := s.compile(g.rendered)
	if errors.Is(err, errNoGrammar) {
		if _, renderErr := s.render(g.request); renderErr != nil {
			return nil, renderErr // it says that the front end does not render at all
		}
	}
	switch {
	case err != nil:
		return nil, blameGrammar(g, err)
	case !waits(g):
		return compiled, nil
	case s.closer == "":
		return nil, skipf("the grammar waits for reasoning to close, and the template shows no closer")
	}
	return compiled.After(s.closer), nil
}

// waits reports whether the engine holds g's grammar back until reasoning closes.
func waits(g *generation) bool {
	if ended := g.rendered.ReasoningEnded; ended != nil {
		return !*ended
	}
	return g.rendered.Grammar.Coverage == grammar.FinalOutputOnly && g.reasons
}

// walk replays g through its grammar, as the engine applies it.
func (s *session) walk(g *generation) (replay.Verdict, error) {
	compiled, err := s.grammar(g)
	if err != nil {
		return replay.Verdict{}, err
	}
	return s.verdicts.get(fmt.Sprint(g.request.Value().String(), g.reasons, g.ids), func() (replay.Verdict, error) {
		verdict, err := compiled.Walk(g.ids)
		return verdict, blameGrammar(g, err)
	})
}

// admitted returns a skip if the model cannot write g under the front end's
// grammar. A parser is not to blame for what it will never be given.
func (s *session) admitted(g *generation) error {
	if g.rendered.Grammar == nil {
		return nil
	}
	verdict, err := s.walk(g)
	if err == nil && verdict.Outcome != replay.Accepted && verdict.Outcome != replay.Unconstrained {
		return skipf("the front end's own grammar forbids this output")
	}
	return err
}

// blameGrammar gives a failure of XGrammar the generation that reproduces it.
func blameGrammar(g *generation, err error) error {
	if failure, ok := errors.AsType[*replay.Failure](err); ok {
		return &fault{failure.Finding(), g, err}
	}
	return err
}

// explain turns the verdict on a generation that was not accepted into a finding.
func (s *session) explain(g *generation, verdict replay.Verdict) (finding.Finding, error) {
	compiled, err := s.grammar(g)
	if err != nil {
		return finding.Finding{}, err
	}
	f, err := compiled.Explain(g.ids, verdict)
	return f, blameGrammar(g, err)
}
