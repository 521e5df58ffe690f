package routes

import (
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

const fixEvents = "Fix the server's /v1/responses stream. Until then, use stream: false or /v1/chat/completions."

// The causes that only this package reports.
var (
	RouteFails = cause.Declare(cause.Cause{
		Name: "route-fails", Impact: cause.Lost,
		Summary: "A route answers a valid request with an error, in another format than OpenAI's, or with another " +
			"request's answer.",
		Remedy: "Read the server's log for this request, and fix that route.",
	})
	ResponseFailed = cause.Declare(cause.Cause{
		Name: "response-failed", Impact: cause.Limit, Delivery: finding.Responses,
		Summary: "A Responses stream ends with an error, so the rest of it was not checked.",
		Remedy:  "Read the server's log for this request.",
	})
	EventOrder = cause.Declare(cause.Cause{
		Name: "event-order", Impact: cause.Lost, Delivery: finding.Responses,
		Summary: "A Responses event is missing or comes out of order, so client libraries fail on it.",
		Remedy:  fixEvents,
	})
	EventMismatch = cause.Declare(cause.Cause{
		Name: "event-mismatch", Impact: cause.Changed, Delivery: finding.Responses,
		Summary: "A Responses event has an index, an ID, a text or a count that contradicts the other events.",
		Remedy:  fixEvents,
	})
	EventUntidy = cause.Declare(cause.Cause{
		Name: "event-untidy", Impact: cause.Cosmetic, Delivery: finding.Responses,
		Summary: "A Responses event has no output_index, or opens a reasoning item that has no text.",
		Remedy:  fixEvents,
	})
)
