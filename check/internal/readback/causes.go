package readback

import (
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// The causes that only this package reports.
var (
	CallIDChanged = cause.Declare(cause.Cause{
		Name: "call-id-changed", Impact: cause.Changed,
		Summary: "A call comes back with another id than the model wrote, or with the id of an earlier call.",
		Remedy:  "Fix the server: keep the id that the model wrote, or else give each call an id of its own.",
	})
)
