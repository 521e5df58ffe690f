// Package promptstate is the check prompt-state.
package promptstate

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
	Name:   "prompt-state",
	Doc:    "The parser knows whether the prompt has left the model inside reasoning.",
	Manual: manual,
	Needs:  []target.Ability{target.AnyParser, target.SetsPrompt},
	Layer:  layer.Parser,
	Plan:   plan,
}
