// Package chunking is the check chunking.
package chunking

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
	Name:   "chunking",
	Doc:    "A stream adds up to the whole answer, however it is cut and wherever max_tokens ends it.",
	Manual: manual,
	Needs:  []target.Ability{target.AnyParser},
	Uses:   target.SetsChunks,
	Spends: target.Streams,
	Layer:  layer.Stream,
	Plan:   plan,
}
