package prompt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/check/internal/target"
	"github.com/tokenzero/tokenzero/check/internal/writer"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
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
	if p.Target.Can(target.CountsPrompt) {
		jobs := p.Diagnose(p.Corpus.Where(corpus.LongText.In), begin, examineGrowth)
		for i := range jobs {
			jobs[i].Tier = corpus.Core
		}
		return jobs, nil
	}
	seen := map[string]bool{}
	return p.Diagnose(p.Corpus.Where(func(e *corpus.Example) bool {
		request := e.Request.Value().String()
		first := !seen[request]
		seen[request] = true
		return first && !e.Refusable && (e.HasPlainValues() || !e.Strict() && !e.Choice.Forces())
	}), begin, examine), nil
}

func examine(s *pass.Pass, g *generation.Generation) ([]outcome.Symptom, error) {
	e, rendered := g.Example, g.Rendered
	if g.NotRendered != nil {
		return nil, g.NotRendered
	}
	if len(rendered.PromptIDs) == 0 {
		return nil, outcome.Skipf("the front end gives no prompt IDs")
	}
	want, err := s.Model.Prompt(e.Request)
	if err != nil {
		return nil, writer.BlameTemplate(err)
	}
	found := comparePrompts(s, e, g, want.IDs)
	if e.Place == corpus.InPrompt {
		found = append(found, omittedByTemplate(e, g, read(s.Vocab.Decode(want.IDs)), read(s.Vocab.Decode(rendered.PromptIDs)))...)
	}
	return found, nil
}

// omittedByTemplate looks for a text that the example adds to the request, and that neither prompt shows.
func omittedByTemplate(e *corpus.Example, g *generation.Generation, want, got shown) []outcome.Symptom {
	texts := linesOf(e.Text)
	for _, m := range e.Request.Messages {
		texts = append(texts, linesOf(m.ContentText())...)
	}
	if i := slices.IndexFunc(texts, func(text string) bool { return !want.has(text) && !got.has(text) }); i >= 0 {
		return outcome.Symptoms(g, cause.PromptLosesText.Blaming(finding.Format).Newf("the prompt lacks %s, which the template does not write", outcome.Quoted(texts[i])))
	}
	return nil
}

// comparePrompts says how the front end's prompt differs from the template's. Servers may word
// a prompt in their own way, so only what changes the model's task or state is an error.
func comparePrompts(s *pass.Pass, e *corpus.Example, g *generation.Generation, want []int) (found []outcome.Symptom) {
	got := g.Rendered.PromptIDs
	wantText, gotText := s.Vocab.Decode(want), s.Vocab.Decode(got)
	switch {
	case slices.Equal(want, got):
		return nil
	case wantText == gotText && strings.Contains(e.Text, corpus.BeforeMarker):
		return nil // a server may keep a marker that a client sent from becoming the marker's token
	case wantText == gotText:
		return outcome.Symptoms(g, compareTokens(s, want, got))
	}
	at := tokens.CommonPrefix([]byte(wantText), []byte(gotText))
	add := func(f finding.Finding, signs ...string) {
		from := max(0, at-32)
		f.Expected, f.Actual = safetext.Head(strings.ToValidUTF8(wantText[from:], ""), 160), safetext.Head(strings.ToValidUTF8(gotText[from:], ""), 160)
		found = append(found, outcome.Symptom{Finding: f, Generation: g, Signs: signs})
	}
	inTemplate, inPrompt := read(wantText), read(gotText)
	if lost := slices.DeleteFunc(textsOf(e.Request), func(text string) bool { return !inTemplate.has(text) || inPrompt.has(text) }); len(lost) > 0 {
		add(cause.PromptLosesText.Newf("the prompt lacks %s, which the template writes", outcome.Quoted(lost[0])))
	} else if !writer.EndAlike(want, got) {
		add(PromptEndsOtherwise.Newf("the prompt ends in %q, and the template's in %q", safetext.Tail(gotText, 48), safetext.Tail(wantText, 48)))
	}
	if len(got) > 1 && len(want) > 1 && got[0] == got[1] && got[0] == want[0] && want[0] != want[1] {
		add(cause.PromptMarkersDiffer.Newf("the prompt begins with %q twice", s.Vocab.Text(got[0])))
	}
	for _, added := range addedPlaceholders(e.Request, wantText, gotText) {
		add(cause.PromptAddsValue.Newf("the prompt has %s, which neither the request nor the template has", outcome.Quoted(added)), added)
	}
	if len(found) == 0 {
		add(cause.PromptDiffers.Newf("after %q the prompt has %q, and the template writes %q",
			safetext.Tail(wantText[:at], 32), safetext.Head(gotText[at:], 48), safetext.Head(wantText[at:], 48)))
	}
	return found
}

// compareTokens says how two encodings of one text differ.
func compareTokens(s *pass.Pass, want, got []int) finding.Finding {
	at := tokens.CommonPrefix(want, got)
	show := func(ids []int) string {
		var texts []string
		for _, id := range ids[at:min(len(ids), at+4)] {
			texts = append(texts, s.Vocab.Text(id))
		}
		return fmt.Sprintf("%q", texts)
	}
	markers := func(ids []int) []int {
		return slices.DeleteFunc(slices.Clone(ids), func(id int) bool {
			token, _ := s.Vocab.Token(id)
			return !token.Added
		})
	}
	f := cause.PromptDiffers.Newf("the prompt has the template's text in other tokens: from token %d, %s for %s", at, show(got), show(want))
	if !slices.Equal(markers(want), markers(got)) {
		f = cause.PromptMarkersDiffer.Recast(f)
	}
	f.Expected, f.Actual = show(want), show(got)
	return f
}
