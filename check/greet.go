package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/safetext"
)

// greet makes sure that the front end is there and serves this model, and learns whether it takes strict tools.
func (s *session) greet() error {
	rendered, err := s.render(s.ask())
	switch {
	case isSkip(err):
		return s.doesAnything()
	case errors.Is(err, frontend.ErrUnavailable):
		return err
	case errors.Is(err, frontend.ErrRefused):
		return fmt.Errorf("the simplest request gets no prompt: %w", err)
	case err == nil && len(rendered.PromptIDs) > 0:
		if prompt := s.vocab.Decode(rendered.PromptIDs); !strings.Contains(prompt, sampleQuestion) {
			return fmt.Errorf("the front end does not use the tokenizer of %s: its prompt for %q reads %q",
				s.model.Name(), sampleQuestion, safetext.Tail(prompt, 80))
		}
	}
	refuses := func(strict *bool) bool { // past s.render, which would remember how it blamed the refusal
		tide := s.tide()
		tide.Strict = strict
		_, err := call(s, func(ctx context.Context) (frontend.Rendered, error) {
			return s.frontEnd.(frontend.Renderer).Render(ctx, s.ask(tide))
		})
		return errors.Is(err, frontend.ErrRefused)
	}
	if !s.blind && refuses(s.strict) {
		if s.refusesTools = refuses(nil); !s.refusesTools {
			s.strict = nil
		}
	}
	return nil
}

// doesAnything returns an error if the front end neither renders nor parses a
// call. The few cases that need only the model's files would let it pass.
func (s *session) doesAnything() error {
	_, generates := s.frontEnd.(poster)
	needsMore := func(check string) bool {
		return !slices.Contains([]string{"entry-point-parity", "multi-turn-prefix", responsesCheck}, check)
	}
	if only := s.options.Only; generates && len(only) > 0 && !slices.ContainsFunc(only, needsMore) {
		return nil // these need only the routes that generate
	}
	if _, err := s.render(s.ask(s.tide())); !isSkip(err) {
		return nil
	}
	g, err := s.generateFrom(s.ask(s.tide()), calling(tideCall(sampleValue)))
	if err != nil {
		return nil //nolint:nilerr // the front end is not to blame, and the case that meets this reports it
	}
	if _, _, err := s.parse(g); isSkip(err) {
		return fmt.Errorf("the front end neither renders nor parses: %w", err)
	}
	return nil
}
