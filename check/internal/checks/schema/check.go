// Package schema is the check schema.
package schema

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
	Name:      "schema",
	Doc:       "The grammar enforces each keyword of a strict tool's schema, and takes all valid arguments.",
	Manual:    manual,
	Needs:     []target.Ability{target.TriesGrammar},
	Uses:      target.RunsXGrammar | target.AnyParser,
	Layer:     layer.Grammar,
	OnlyCalls: true,
	Plan:      plan,
}
