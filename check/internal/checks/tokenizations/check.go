// Package tokenizations is the check tokenizations.
package tokenizations

import (
	_ "embed"

	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/check/internal/target"
)

//go:embed manual.md
var manual string

// Check declares the check.
var Check = &pass.Check{
	Name:   "tokenizations",
	Doc:    "The same text in other tokens gives the same answer.",
	Manual: manual,
	Needs:  []target.Ability{target.TriesGrammar | target.AnyParser},
	Uses:   target.RunsXGrammar,
	Spends: target.Streams,
	Plan:   plan,
}
