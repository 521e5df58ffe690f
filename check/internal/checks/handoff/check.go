// Package handoff is the check boundary-hand-off.
package handoff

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
	Name:   "boundary-hand-off",
	Doc:    "A call that arrives in one chunk with the end of reasoning is not lost.",
	Manual: manual,
	Needs:  []target.Ability{target.AnyParser},
	Uses:   target.SetsChunks,
	Layer:  layer.Parser,
	Plan:   plan,
}
