package answer

import (
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// The causes that only the judge of answers reports.
var (
	CallMalformed = cause.Declare(cause.Cause{
		Name: "call-malformed", Impact: cause.Limit, Blame: finding.Model,
		Summary: "The model writes a call that departs from its own format, so a server may leave it in content.",
		Remedy:  "Have the server hold calls to a grammar: make the tools strict, or force a call with tool_choice.",
	})
	AnswerCutOff = cause.Declare(cause.Cause{
		Name: "answer-cut-off", Impact: cause.Limit, Blame: finding.Model, Delivery: finding.CutOff,
		Summary: "max_tokens ends the output inside a call, or before the answer begins.",
		Remedy:  "Raise max_tokens, or lower reasoning_effort.",
	})
	AnswerEmpty = cause.Declare(cause.Cause{
		Name: "answer-empty", Impact: cause.Lost,
		Summary:    "The answer has neither content nor a call.",
		Remedy:     "Fix the server's parsers: output that they cannot read belongs in content.",
		Workaround: `Ask again, or send tool_choice "required" where a call is due.`,
	})
)
