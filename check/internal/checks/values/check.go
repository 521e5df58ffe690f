// Package values is the check values.
package values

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
	Name:   "values",
	Doc:    "The client gets the message that the model wrote, byte for byte.",
	Manual: manual,
	Needs:  []target.Ability{target.AnyParser},
	Layer:  layer.Parser,
	Plan:   plan,
}
