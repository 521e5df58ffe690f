package target

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/target/script"
)

// settle tries each part of the front end once, and withdraws those that it implements and does not serve,
// as on a server without a derender route. Any other failure is for a case to report.
func (t *Target) settle(c *corpus.Corpus) error {
	if err := t.settleRenderer(c); err != nil {
		return err
	}
	t.settleParser(c)
	return nil
}

func (t *Target) withdraw(abilities Ability, why error) {
	for _, w := range words {
		if t.can&abilities&w.ability != 0 {
			t.whyNot[w.ability] = why
		}
	}
	t.can &^= abilities
}

// settleRenderer makes sure that the front end is there and serves this model, and learns which tools it takes.
func (t *Target) settleRenderer(c *corpus.Corpus) error {
	call := c.Basic(corpus.Auto, corpus.Calls)
	rendered, err := t.Render(c.Simplest())
	switch {
	case outcome.IsSkip(err):
		// A grammar builder may serve only requests with tools.
		_, toolsErr := t.Render(call.Request)
		if outcome.IsSkip(toolsErr) || errors.Is(toolsErr, frontend.ErrUnavailable) {
			t.withdraw((SeesPrompt|AnyGrammar)&^t.runsModel, err)
		}
		return nil
	case errors.Is(err, frontend.ErrUnavailable):
		return err
	case errors.Is(err, frontend.ErrRefused):
		return fmt.Errorf("the simplest request gets no prompt: %w", err)
	case err == nil && len(rendered.PromptIDs) > 0:
		if prompt := t.model.Vocab().Decode(rendered.PromptIDs); !strings.Contains(prompt, corpus.Question) {
			return fmt.Errorf("the front end does not use the tokenizer of %s: its prompt for %q reads %q",
				t.model.Name(), corpus.Question, safetext.Tail(prompt, 80))
		}
	}
	if !t.KnowsNoFormat && t.refuses(call.StrictCopy.Request) {
		t.refusesTools = t.refuses(call.Request)
		t.RefusesStrict = !t.refusesTools
	}
	return nil
}

// refuses keeps no answer, since its blame would depend on refusesTools.
func (t *Target) refuses(request chat.Request) bool {
	_, err := t.renderAnew(request)
	return errors.Is(err, frontend.ErrRefused)
}

// settleParser withdraws a way of parsing that the front end offers neither for a call nor for an answer.
func (t *Target) settleParser(c *corpus.Corpus) {
	var outputs []*generation.Generation
	for _, e := range []*corpus.Example{c.Basic(corpus.Auto, corpus.Calls), c.Basic(corpus.NoTools, corpus.Says)} {
		message := c.WithCallIDs(nil, e.Message)
		if c.Markup.AlwaysReasons {
			message.Reasoning = new(corpus.Reasoning)
		}
		if written, err := t.model.Completion(e.Request, message); err == nil {
			g := generation.Generation{
				Request: e.Request, PromptIDs: written.PromptIDs, IDs: written.IDs, Finish: "stop",
			}
			outputs = append(outputs, &g)
		}
	}
	renders := t.Can(SeesPrompt)
	try := func(ability Ability, parse func(*generation.Generation) error) {
		var err error
		for _, g := range outputs {
			err = parse(g)
			absent := outcome.IsSkip(err) && !errors.Is(err, script.ErrNotFollowed)
			if !absent && (renders || !errors.Is(err, frontend.ErrUnavailable)) {
				return
			}
		}
		if err != nil {
			t.withdraw(ability, err)
		}
	}
	try(Parses, func(g *generation.Generation) error {
		_, err := t.Derender(g)
		return err
	})
	try(Streams|SetsChunks, func(g *generation.Generation) error {
		_, err := t.Stream(g, g.PerToken())
		return err
	})
}
