package check

import (
	"cmp"
	"errors"

	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/check/internal/target"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/verdict/layer"
	"github.com/tokenzero/tokenzero/replay"
)

// whyNoCalls returns a skip if not even the simplest tool call can be written for this model.
func whyNoCalls(p *pass.Pass) error {
	if _, err := p.Writer.Write(p.Corpus.Basic(corpus.Auto, corpus.Calls)); outcome.IsSkip(err) {
		return err
	}
	return nil
}

// cover says in a finished trial's result which layer it tried on a tool call, unless its job has said so itself.
func (t *planned) cover(p *pass.Pass) {
	c, e := t.check, t.Example
	switch {
	case c.Layer == "" || t.Result.Layers != nil:
	case !c.OnlyCalls && (e == nil || len(e.Message.ToolCalls) == 0):
	case t.Stopped != nil:
		t.Result.Layers = []string{failedLayer(t.Stopped)}
	case t.Result.Skipped != "" && !t.Result.Failed():
		t.Result.Layers = []string{c.Layer}
	case c.Layer == layer.Stream && !p.Target.Can(target.Streams): // output that was cut off is also judged whole
	case writesCall(p, e): // the prompt check also passes on a template that ignores tools
		t.Result.Layers = []string{c.Layer}
	}
}

func writesCall(p *pass.Pass, e *corpus.Example) bool {
	if e == nil {
		return whyNoCalls(p) == nil
	}
	_, err := p.Writer.Write(e)
	return !outcome.IsSkip(err)
}

// failedLayer returns the layer that a fault is in. The call never got to the later ones.
func failedLayer(f *outcome.Fault) string {
	if _, ok := errors.AsType[*replay.Failure](f); ok || f.Generation == nil {
		return layer.Grammar
	}
	return cmp.Or(f.Generation.Mark(finding.Finding{}).Layer, layer.Prompt)
}
