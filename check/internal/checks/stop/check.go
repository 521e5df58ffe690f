// Package stop is the check stop.
package stop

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
	Name:   "stop",
	Doc:    "A stop token ends a whole turn and never half a call.",
	Manual: manual,
	Needs:  []target.Ability{target.TriesGrammar | target.AnyParser},
	Uses:   target.RunsXGrammar | target.SetsPrompt,
	Layer:  layer.Grammar,
	Plan:   plan,
}
