package judge

import (
	"errors"
	"fmt"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/base/memo"
	"github.com/tokenzero/tokenzero/internal/bridge/grammarwalk"
	"github.com/tokenzero/tokenzero/internal/bridge/rendering"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/replay"
	"github.com/tokenzero/tokenzero/vocab"
)

// XGrammar is the [Judge] for grammars that a front end shows. It applies each as the engine would, and also
// gives its masks. It compiles each grammar of a run once.
type XGrammar struct {
	Model  *model.Model
	Vocab  *vocab.Vocab   // the model's
	Closer string         // ends reasoning
	Worker *replay.Worker // nil runs XGrammar in this process
	// SkipsMasks, if set, picks the requests whose generations are only fed to the matcher.
	// Masks are most of a new grammar's cost.
	SkipsMasks func(chat.Request) bool
	// OneOff says that nearly every output comes with a grammar of its own. Each is then compiled for the tokens of its
	// output alone, so set SkipsMasks too.
	OneOff bool

	compilers memo.Map[string, *replay.Compiler]
	grammars  memo.Map[string, *replay.Grammar]
	verdicts  memo.Map[string, replay.Verdict]
}

// Close frees every grammar.
func (c *XGrammar) Close() { c.compilers.Each((*replay.Compiler).Close) }

// Forget frees the grammars and verdicts so far. Nothing may use them meanwhile.
func (c *XGrammar) Forget() {
	c.grammars.Each((*replay.Grammar).Close)
	c.grammars.Clear()
	c.verdicts.Clear()
}

// Compile returns the grammar of a rendered request, with its stop set and
// without the reasoning gate. Do not close it.
func (c *XGrammar) Compile(rendered frontend.Rendered) (*replay.Grammar, error) {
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
func (c *XGrammar) Refusal(schema chat.Value, style string) error {
	alone := &grammar.Grammar{Format: grammar.Schema(schema, style)}
	_, err := c.Compile(frontend.Rendered{Grammar: alone, StopIDs: c.Model.StopIDs()})
	if failure, ok := errors.AsType[*replay.Failure](err); ok && cause.DoesNotCompile.Is(failure.Finding()) {
		return errors.New(failure.Message)
	}
	return nil // a time-out or a crash is for a case to report
}

// compiler returns the compiler for a stop set.
func (c *XGrammar) compiler(stopIDs []int) (*replay.Compiler, error) {
	return c.compilers.Get(fmt.Sprint(stopIDs), func() (*replay.Compiler, error) {
		compiler, err := replay.NewCompiler(c.Vocab, stopIDs, c.Worker)
		if err != nil {
			return nil, &outcome.Fault{
				Finding: cause.VocabularyMismatch.With("stop-set").
					Newf("the front end's stop set cannot be used: %v", err),
			}
		}
		return compiler, nil
	})
}

// Of returns g's grammar as the engine applies it: behind the reasoning gate if it waits.
func (c *XGrammar) Of(g *generation.Generation) (*replay.Grammar, error) {
	if g.Rendered.Grammar == nil {
		return nil, Absent(g)
	}
	compiled, err := c.Compile(g.Rendered)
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

// Verdict implements [Judge].
func (c *XGrammar) Verdict(g *generation.Generation) (replay.Verdict, error) {
	if g.Rendered.Grammar == nil {
		return replay.Verdict{Outcome: NoGrammar, Index: len(g.IDs)}, nil
	}
	// Many requests share a grammar and an answer.
	key := fmt.Sprint(g.Rendered.StopIDs, g.Rendered.Grammar.Format.Value().String(), g.Waits(), c.skipsMasks(g), g.IDs)
	verdict, err := c.verdicts.Get(key, func() (replay.Verdict, error) {
		walker := c
		if c.OneOff {
			walker = c.forTokensOf(g)
			defer walker.Close()
		}
		verdicts, err := walker.WalkAll(g, [][]int{g.IDs})
		if err != nil {
			return replay.Verdict{}, err
		}
		return verdicts[0], nil
	})
	return verdict, Blame(g, err)
}

// forTokensOf returns a judge whose vocabulary has only what g needs, as a case file's has. XGrammar reads
// the whole vocabulary as it compiles, which takes far longer than accepting an output.
func (c *XGrammar) forTokensOf(g *generation.Generation) *XGrammar {
	one := cases.Case{IDs: g.IDs, Grammar: g.Rendered.Grammar}
	file := cases.File{StopIDs: g.Rendered.StopIDs, Cases: []cases.Case{one}}
	file.Embed(c.Vocab)
	return &XGrammar{Model: c.Model, Vocab: file.Vocab, Closer: c.Closer, Worker: c.Worker, SkipsMasks: c.SkipsMasks}
}

// Admits implements [Judge]. It computes no masks, one of which can take seconds inside a bounded string.
func (c *XGrammar) Admits(g, _ *generation.Generation) (admitted bool, err error) {
	err = c.WithCursor(g, func(cursor *grammarwalk.Cursor) error {
		admitted, err = cursor.Admits(g.IDs)
		return err
	})
	return admitted, err
}

func (c *XGrammar) skipsMasks(g *generation.Generation) bool {
	return !g.OnXGrammar() || c.SkipsMasks != nil && c.SkipsMasks(g.Request)
}

// WalkAll replays other generations through g's grammar.
func (c *XGrammar) WalkAll(g *generation.Generation, generations [][]int) ([]replay.Verdict, error) {
	compiled, err := c.Of(g)
	if err != nil {
		return nil, err
	} else if !c.skipsMasks(g) {
		return compiled.WalkAll(generations)
	}
	return WithoutMasks(compiled, generations...)
}

// WithoutMasks is [replay.Grammar.WalkAll] that only feeds the matcher.
func WithoutMasks(compiled *replay.Grammar, generations ...[]int) ([]replay.Verdict, error) {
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

// Blame gives a failure of XGrammar the generation that reproduces it.
func Blame(g *generation.Generation, err error) error {
	if failure, ok := errors.AsType[*replay.Failure](err); ok {
		return &outcome.Fault{Finding: failure.Finding(), Generation: g, Err: err}
	}
	return err
}

// Explain implements [Judge].
func (c *XGrammar) Explain(g *generation.Generation, verdict replay.Verdict) (finding.Finding, error) {
	compiled, err := c.Of(g)
	if err != nil {
		return finding.Finding{}, err
	}
	f, err := compiled.Explain(g.IDs, verdict)
	return f, Blame(g, err)
}
