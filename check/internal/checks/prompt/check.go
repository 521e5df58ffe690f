// Package prompt is the check prompt.
package prompt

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
	Name:   "prompt",
	Doc:    "The server's prompt is the one that the model's own template and tokenizer give.",
	Manual: manual,
	Needs:  []target.Ability{target.SeesPrompt | target.CountsPrompt},
	Layer:  layer.Prompt,
	Plan:   plan,
}
