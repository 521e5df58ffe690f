package cause

import "github.com/tokenzero/tokenzero/finding"

const fixEvents = "Fix the server's /v1/responses stream. Until then, use stream: false or /v1/chat/completions."

// The HTTP routes: chat completions and the Responses API.
var (
	RouteFails = Declare(Cause{
		Name: "route-fails", Impact: Lost,
		Summary: "A route answers a valid request with an error, in another format than OpenAI's, or with another " +
			"request's answer.",
		Remedy: "Read the server's log for this request, and fix that route.",
	})
	ResponseFailed = Declare(Cause{
		Name: "response-failed", Impact: Limit, Delivery: finding.Responses,
		Summary: "A Responses stream ends with an error, so the rest of it was not checked.",
		Remedy:  "Read the server's log for this request.",
	})
	EventOrder = Declare(Cause{
		Name: "event-order", Impact: Lost, Delivery: finding.Responses,
		Summary: "A Responses event is missing or comes out of order, so client libraries fail on it.",
		Remedy:  fixEvents,
	})
	EventMismatch = Declare(Cause{
		Name: "event-mismatch", Impact: Changed, Delivery: finding.Responses,
		Summary: "A Responses event has an index, an ID, a text or a count that contradicts the other events.",
		Remedy:  fixEvents,
	})
	EventUntidy = Declare(Cause{
		Name: "event-untidy", Impact: Cosmetic, Delivery: finding.Responses,
		Summary: "A Responses event has no output_index, or opens a reasoning item that has no text.",
		Remedy:  fixEvents,
	})
)
