package target

import (
	"context"
	"errors"

	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/target/script"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

// masker is a player whose server holds each script to a grammar that it does not show, as with a puppet.
type masker interface{ Masks() }

// Hidden reports whether the front end's grammar can only be tried, by playing a script. Each try runs a model, so it is slow.
func (t *Target) Hidden() bool { return t.can&Masks != 0 }

// Try plays g whole on the chat route. An error of the server after the model has written g is none here: it is the parser's.
func (t *Target) Try(g *generation.Generation) (script.Played, error) {
	played, err := call(t, func(ctx context.Context) (script.Played, error) {
		return t.player.Play(ctx, ScriptOf(g, openai.ChatRoute, nil))
	})
	if errors.Is(err, frontend.ErrRefused) {
		return played, t.blame("render", g.Parsed(), err)
	} else if played.Followed {
		return played, nil
	}
	return played, t.blame("derender", g.Parsed(), err)
}

// errRealModel skips what cannot be checked on a server that only answers in its model's own words.
var errRealModel = outcome.Skipf("the server has no render route and runs no puppet of this model, so its output cannot be chosen: " +
	"serve what `tokenzero puppet --model M --out PATH` writes, and check that")

// AdvisePuppet gives a server that neither renders nor parses one reason for all that it lacks. Only the start of a run may call it.
func (t *Target) AdvisePuppet() {
	if t.can&^SetsPrompt == Generates {
		for _, w := range words {
			t.whyNot[w.ability] = errRealModel
		}
	}
}
