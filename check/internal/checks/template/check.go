// Package template is the check template.
package template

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
	Name:   "template",
	Doc:    "The grammar accepts what the chat template writes, and a request that needs a grammar gets one.",
	Manual: manual,
	Needs:  []target.Ability{target.TriesGrammar},
	Layer:  layer.Grammar,
	Plan:   plan,
}
