// Package parity is the check entry-point-parity.
package parity

import (
	_ "embed"

	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/check/internal/routes"
	"github.com/tokenzero/tokenzero/check/internal/target"
)

//go:embed manual.md
var manual string

// Check declares the check.
var Check = &pass.Check{
	Name:   "entry-point-parity",
	Doc:    "Chat, batch, Responses and Messages give the same message, whole and streamed.",
	Manual: manual,
	Needs:  []target.Ability{target.AnyRoute},
	Uses:   target.SetsChunks,
	Plan:   plan,
}

// checker is the front end's routes, with the rules of this check.
type checker struct{ routes.Client }
