// Package multiturn is the check multi-turn-prefix.
package multiturn

import (
	_ "embed"

	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/check/internal/routes"
	"github.com/tokenzero/tokenzero/check/internal/target"
)

//go:embed manual.md
var manual string

// Check declares the check.
var Check = &pass.Check{
	Name:   "multi-turn-prefix",
	Doc:    "Each turn extends the prompt of the last, so the prefix cache hits.",
	Manual: manual,
	Needs:  []target.Ability{target.SeesPrompt | target.Generates},
	Uses:   target.AnyParser | target.Plays,
	Plan:   plan,
}

// checker is the front end's routes, with the rules of this check.
type checker struct{ routes.Client }
