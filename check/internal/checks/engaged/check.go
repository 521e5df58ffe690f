// Package engaged is the check engaged.
package engaged

import (
	_ "embed"

	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/check/internal/target"
	"github.com/tokenzero/tokenzero/internal/verdict/layer"
)

//go:embed manual.md
var manual string

// Check declares the check.
var Check = &pass.Check{
	Name:   "engaged",
	Doc:    "The grammar refuses what the request rules out, such as an unknown tool.",
	Manual: manual,
	Needs:  []target.Ability{target.TriesGrammar},
	Uses:   target.RunsXGrammar | target.AnyParser | target.Plays,
	Layer:  layer.Grammar,
	Plan:   plan,
}
