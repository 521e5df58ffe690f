// Package pass is a run as one check sees it: the front end as far as the check declares it,
// the corpus, and the trial in which a case reports.
package pass

import (
	"context"
	"hash/fnv"
	"math/rand/v2"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/judge"
	"github.com/tokenzero/tokenzero/check/internal/target"
	"github.com/tokenzero/tokenzero/check/internal/writer"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/vocab"
)

// Pass holds the parts of a run. It is safe for concurrent use.
type Pass struct {
	Target *target.Target
	Corpus *corpus.Corpus
	Writer *writer.Writer
	Judge  judge.Judge
	// Masks runs the front end's grammars. It is nil unless the check declares
	// target.SeesGrammar or target.RunsXGrammar, and the front end has it.
	Masks *judge.XGrammar
	// XGrammar shows what XGrammar makes of a schema alone, whatever the front end does.
	XGrammar *judge.XGrammar

	Ctx     context.Context
	Model   *model.Model
	Vocab   *vocab.Vocab
	StopIDs []int
	Family  *family.Family // nil if it is unknown
	Syntax  syntax.Format  // what its file says, or zero
	Markup  corpus.Markup
	Seed    uint64

	budget Budget
}

// New returns the parts of a run on a target. Each check gets its view from [Pass.For].
func New(ctx context.Context, t *target.Target, c *corpus.Corpus, seed uint64, budget Budget) *Pass {
	m := c.Model
	p := &Pass{
		Target: t, Corpus: c, Writer: &writer.Writer{Model: m, Corpus: c, Target: t},
		Judge: t.Judge, XGrammar: t.XGrammar,
		Ctx: ctx, Model: m, Vocab: m.Vocab(), StopIDs: m.StopIDs(), Family: m.Family(), Markup: c.Markup,
		Seed: seed, budget: budget,
	}
	if p.Family != nil {
		p.Syntax = p.Family.Spec().Format
	}
	return p
}

// For returns the run as a check sees it.
func (p *Pass) For(c *Check) *Pass {
	view := *p
	view.Target = p.Target.Only(c.Name, c.Declared())
	if view.Target.Can(target.SeesGrammar | target.RunsXGrammar) {
		view.Masks = p.XGrammar
	}
	return &view
}

// Strictly returns the example that gets the most out of the front end's grammar: e with strict tools, if it takes
// those.
func (p *Pass) Strictly(e *corpus.Example) *corpus.Example {
	if e.StrictCopy == nil || p.Target.RefusesStrict {
		return e
	}
	return e.StrictCopy
}

// Strict returns the tool with strict: true, if the front end takes that.
func (p *Pass) Strict(tool chat.Tool) chat.Tool {
	tool.Strict = nil
	if !p.Target.RefusesStrict {
		tool.Strict = new(true)
	}
	return tool
}

// Requiring returns the request that requires a call of a tool, made [Pass.Strict].
func (p *Pass) Requiring(tool chat.Tool) chat.Request {
	return corpus.Forcing(p.Corpus.Ask(p.Strict(tool)), chat.Required, "")
}

// RandomFor returns a source that depends on the seed and a name alone.
func (p *Pass) RandomFor(name string) *rand.Rand {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(name))
	return rand.New(rand.NewPCG(p.Seed, hash.Sum64()))
}
