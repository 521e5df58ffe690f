// Package responsesstream is the check responses-stream.
package responsesstream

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
	Name:   "responses-stream",
	Doc:    "A Responses stream keeps its events in order, and marks an answer that was cut off.",
	Manual: manual,
	Needs:  []target.Ability{target.AnyRoute},
	Uses:   target.SetsChunks,
	Plan:   plan,
}

// checker is the front end's routes, with the rules of this check.
type checker struct{ routes.Client }
