package prompt

import (
	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/check/internal/prompts"
	"github.com/tokenzero/tokenzero/check/internal/target"
	"github.com/tokenzero/tokenzero/check/internal/writer"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

func plan(p *pass.Pass) ([]pass.Job, error) {
	begin := func(e *corpus.Example) (*generation.Generation, error) {
		if _, err := p.Model.Prompt(e.Request); err != nil {
			return nil, writer.BlameTemplate(err)
		}
		g, err := p.Writer.Begin(e.Request)
		if err == nil {
			g.Example = e
		}
		return g, err
	}
	seen := map[string]bool{}
	hasNewRequest := func(e *corpus.Example) bool {
		request := e.Request.Value().String()
		first := !seen[request]
		seen[request] = true
		return first && !e.Refusable && (e.HasPlainValues() || !e.Strict() && !e.Choice.Forces())
	}
	wanted, judge := hasNewRequest, examine
	if p.Target.Can(target.CountsPrompt) {
		wanted, judge = corpus.LongText.In, examineGrowth
	}
	jobs := p.Diagnose(p.Corpus.Where(wanted), begin, judge)
	for i, job := range jobs {
		if corpus.LongText.In(job.Example) { // every server can be asked for these, so they can be compared
			jobs[i].Tier = corpus.Core
		}
	}
	return jobs, nil
}

func examine(p *pass.Pass, g *generation.Generation) ([]outcome.Symptom, error) {
	e, rendered := g.Example, g.Rendered
	if g.NotRendered != nil {
		return nil, g.NotRendered
	}
	if len(rendered.PromptIDs) == 0 {
		return nil, outcome.Skipf("the front end gives no prompt IDs")
	}
	want, err := p.Model.Prompt(e.Request)
	if err != nil {
		return nil, writer.BlameTemplate(err)
	}
	found := prompts.Compare(e, g, want.IDs)
	if e.Place == corpus.InPrompt {
		inTemplate, inPrompt := prompts.Read(p.Vocab.Decode(want.IDs)), prompts.Read(p.Vocab.Decode(rendered.PromptIDs))
		found = append(found, omittedByTemplate(e, g, inTemplate, inPrompt)...)
	}
	return found, nil
}

// omittedByTemplate looks for a text that the example adds to the request, and that neither prompt shows.
func omittedByTemplate(e *corpus.Example, g *generation.Generation, want, got prompts.Shown) []outcome.Symptom {
	texts := prompts.Lines(e.Text)
	for _, m := range e.Request.Messages {
		texts = append(texts, prompts.Lines(m.ContentText())...)
	}
	if text, found := lo.Find(texts, func(text string) bool { return !want.Has(text) && !got.Has(text) }); found {
		return outcome.Symptoms(g, cause.PromptLosesText.Blaming(finding.Format).Newf(
			"the prompt lacks %s, which the template does not write", safetext.Quoted(text)))
	}
	return nil
}
