// Package gate is the check gate.
package gate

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
	Name:   "gate",
	Doc:    "The model is free to think, and its call is constrained once it has.",
	Manual: manual,
	Needs:  []target.Ability{target.RunsXGrammar | target.SetsChunks},
	Uses:   target.Streams,
	Layer:  layer.Grammar,
	Plan:   plan,
}
