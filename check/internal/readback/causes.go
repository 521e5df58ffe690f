package readback

import (
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// The causes that only this package reports.
var (
	StreamMalformed = cause.Declare(cause.Cause{
		Name: "stream-malformed", Impact: cause.Lost, Delivery: finding.Streamed,
		Summary: "A chat stream breaks OpenAI's format, so client libraries lose the call or fail.",
		Remedy:  "Fix how the server, or a gateway before it, sends chat streams. Until then, use stream: false.",
	})
)
