// Package sample is the check sample.
package sample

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
	Name:   "sample",
	Doc:    "Random outputs that the grammar allows reach the client as valid calls.",
	Manual: manual,
	Needs:  []target.Ability{target.TriesGrammar},
	Uses:   target.AnyGrammar | target.AnyParser,
	Layer:  layer.Grammar,
	Plan:   plan,
}
