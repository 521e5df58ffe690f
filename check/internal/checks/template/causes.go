package template

import (
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// The causes that only this package reports.
var (
	ForcedCallsInPlainJSON = cause.Declare(cause.Cause{
		Name: "forced-calls-in-plain-json", Impact: cause.Steered,
		Summary: "When tool_choice forces a call, the model must write plain JSON instead of the format it was " +
			"trained on.",
		Remedy: `Use tool_choice "auto", or give the server a structural tag for this model.`,
	})
	CallsNotChecked = cause.Declare(cause.Cause{
		Name: "calls-not-checked", Impact: cause.Limit, Blame: finding.Format,
		Summary: "The chat template writes no tool call that can be checked.",
		Remedy:  "Pass a template that renders tool_calls with --chat-template.",
	})
)
