package sample

import (
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// The causes that only this package reports.
var (
	DeadEnd = cause.Declare(cause.Cause{
		Name: "dead-end", Impact: cause.Lost,
		Summary: "The grammar can reach a point where it allows no token, which fails the request.",
		Remedy:  "Remove the part of the schema that nothing can satisfy, or fix the server's grammar.",
	})
)
