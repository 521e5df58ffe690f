package chattemplate

import (
	"slices"

	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/check/internal/prompts"
	"github.com/tokenzero/tokenzero/check/internal/target"
	"github.com/tokenzero/tokenzero/check/internal/writer"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// examineServer holds the front end's prompt to the rules that the template keeps.
// Without one, the template's verdict stands.
func examineServer(
	p *pass.Pass, g *generation.Generation, c *conversation, template rendering,
) ([]outcome.Symptom, error) {
	if !p.Target.Can(target.SeesPrompt|target.SeesPromptText) || c.long || c.unusual || c.setting && c.opposite == nil {
		return nil, nil
	}
	ids, command, err := p.Target.Prompt(c.request)
	if outcome.IsSkip(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	c.sawServer = true
	var found []outcome.Symptom
	if c.opposite != nil {
		found, err = examineSetting(p, g, c, template, ids)
	} else {
		found = examinePrompt(p, g, template, ids)
	}
	for i := range found {
		found[i].Repro = &finding.Repro{Command: command}
	}
	return found, err
}

func examinePrompt(p *pass.Pass, g *generation.Generation, template rendering, ids []int) (found []outcome.Symptom) {
	bos, hasBOS := p.Model.BOS()
	lacksBOS := hasBOS && slices.Index(template.ids, bos) == 0 && slices.Index(ids, bos) != 0
	if lacksBOS && p.Target.Can(target.SeesPromptText) {
		ids = slices.Concat([]int{bos}, ids) // the server's tokenizer adds it
	}
	inTemplate := template.flaws()
	for _, f := range read(g.Request, p.Vocab.Decode(ids)).flaws() {
		// A server may leave out reasoning, as some templates do.
		if f.among(inTemplate) || f.sign == string(inReasoning) {
			continue
		}
		servers := PromptGarblesText
		if f.Cause == LosesText.Name {
			servers = cause.PromptLosesText
		}
		found = append(found,
			outcome.Symptom{Finding: servers.Recast(f.Finding), Generation: g, Signs: []string{f.sign}})
	}
	if found != nil {
		return found
	}
	want := nearestPrompt(p, template, ids)
	shown := *g
	shown.Rendered.PromptIDs = ids
	// The rules above have judged the texts, and they allow for the ways in which servers join them.
	return slices.DeleteFunc(prompts.Compare(g.Example, &shown, want), func(s outcome.Symptom) bool {
		return s.Cause == cause.PromptLosesText.Name
	})
}

// nearestPrompt returns the template's prompt with thinking as the server has it, since each may choose its default.
func nearestPrompt(p *pass.Pass, template rendering, ids []int) []int {
	nearest := template.ids
	for _, on := range []bool{true, false} {
		other, err := p.Model.Prompt(p.Corpus.Thinking(template.request, on))
		isNearer := tokens.CommonPrefix(other.IDs, ids) > tokens.CommonPrefix(nearest, ids) ||
			!writer.EndAlike(nearest, ids)
		if err == nil && !slices.Equal(nearest, ids) && isNearer && writer.EndAlike(other.IDs, ids) {
			nearest = other.IDs
		}
	}
	return nearest
}

// examineSetting wants two prompts from the server where two values of a setting give two from the template.
func examineSetting(
	p *pass.Pass, g *generation.Generation, c *conversation, template rendering, ids []int,
) ([]outcome.Symptom, error) {
	if other, err := p.Model.Render(*c.opposite); err != nil || other == template.prompt {
		return nil, nil //nolint:nilerr // the opposite's own case reports that
	}
	other, _, err := p.Target.Prompt(*c.opposite)
	if err != nil || !slices.Equal(ids, other) {
		return nil, err
	}
	field := "chat_template_kwargs"
	if c.request.ReasoningEffort != "" {
		field = "reasoning_effort"
	}
	f := SettingIgnored.Newf("the server's prompt is the same for %s %s and %s, and the template's is not",
		field, c.request.Value().Get(field), c.opposite.Value().Get(field))
	return []outcome.Symptom{{Finding: f, Generation: g, Signs: []string{field}}}, nil
}
