package prompt

import (
	"strings"

	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// examineGrowth is for a server that shows only how many tokens its prompt has.
// Where a longer text makes the template's prompt grow, the server's must grow too.
func examineGrowth(p *pass.Pass, long *generation.Generation) ([]outcome.Symptom, error) {
	short, err := p.Writer.Begin(long.Example.Base.Request)
	if err != nil {
		return nil, err
	}
	growth := len(long.PromptIDs) - len(short.PromptIDs)
	if growth <= 0 {
		return nil, outcome.Skipf("the template does not write this text")
	}
	word, err := p.Model.Encode(corpus.Value)
	if err != nil {
		return nil, err
	}
	var counts []int
	for _, g := range []*generation.Generation{short, long} {
		played, err := p.Target.Try(g.With(word[:1])) // every script is as long as any other
		if err != nil {
			return nil, err
		} else if played.PromptTokens == 0 {
			return nil, outcome.Skipf("the server does not count the prompt's tokens")
		}
		counts = append(counts, played.PromptTokens)
	}
	if counts[1] > counts[0] {
		return nil, nil
	}
	place := strings.ReplaceAll(long.Example.Base.Trigger, "-", " ")
	f := cause.PromptLosesText.Newf(
		"a longer text in the %s adds %d tokens to the template's prompt, and none to the server's", place, growth)
	return outcome.Symptoms(long.With(word[:1]).Parsed(), f), nil
}
