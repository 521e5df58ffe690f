package session

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/corpus"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/target"
	"github.com/tokenzero/tokenzero/check/internal/witness"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
)

// tryRender makes sure that the front end is there and serves this model, and learns whether it takes strict tools.
func (s *Session) tryRender() error {
	c := s.Corpus
	rendered, err := s.Target.Render(witness.Simplest(c))
	switch {
	case outcome.IsSkip(err):
		// A grammar builder may serve only requests with tools.
		if _, toolsErr := s.Target.Render(c.Ask(c.Tide())); outcome.IsSkip(toolsErr) || errors.Is(toolsErr, frontend.ErrUnavailable) {
			s.Target.Withdraw(target.SeesPrompt|target.SeesGrammar, err)
		}
		return nil
	case errors.Is(err, frontend.ErrUnavailable):
		return err
	case errors.Is(err, frontend.ErrRefused):
		return fmt.Errorf("the simplest request gets no prompt: %w", err)
	case err == nil && len(rendered.PromptIDs) > 0:
		if prompt := s.Vocab.Decode(rendered.PromptIDs); !strings.Contains(prompt, corpus.Question) {
			return fmt.Errorf("the front end does not use the tokenizer of %s: its prompt for %q reads %q",
				s.Model.Name(), corpus.Question, safetext.Tail(prompt, 80))
		}
	}
	refuses := func(strict *bool) bool {
		tide := c.Tide()
		tide.Strict = strict
		return s.Target.Refuses(c.Ask(tide))
	}
	if !s.Target.KnowsNoFormat && refuses(c.Strict) {
		if s.Target.RefusesTools = refuses(nil); !s.Target.RefusesTools {
			c.Strict = nil
		}
	}
	return nil
}

// tryParser withdraws a way of parsing that the front end offers neither for a call nor for an
// answer, as on a server without a derender route. Any other failure is for a case to report.
func (s *Session) tryParser() {
	c := s.Corpus
	call, callErr := s.Witness.GenerateFrom(c.Ask(c.Tide()), corpus.Calling(corpus.TideCall(corpus.Value)))
	answer, answerErr := s.Witness.GenerateFrom(c.Ask(), chat.Message{Role: "assistant", Content: new(corpus.Content)})
	if callErr != nil || answerErr != nil {
		return
	}
	renders := s.Target.Need(target.SeesPrompt) == nil
	try := func(ability target.Ability, parse func(*generation.Generation) error) {
		absent := func(err error) bool {
			return outcome.IsSkip(err) || !renders && errors.Is(err, frontend.ErrUnavailable)
		}
		if err := parse(call); absent(err) && absent(parse(answer)) {
			s.Target.Withdraw(ability, err)
		}
	}
	try(target.Parses, func(g *generation.Generation) error {
		_, err := s.Target.Derender(g)
		return err
	})
	try(target.Streams|target.SetsChunks, func(g *generation.Generation) error {
		_, err := s.Target.Stream(g, g.PerToken())
		return err
	})
}
