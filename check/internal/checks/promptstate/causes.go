package promptstate

import (
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// The causes that only this package reports.
var (
	PromptIgnored = cause.Declare(cause.Cause{
		Name: "prompt-ignored", Impact: cause.Changed,
		Summary: "The parser does not see that the prompt opened or closed reasoning, so text lands in the wrong " +
			"field.",
		Remedy: "Fix the reasoning parser: it must take its first state from the end of the prompt. On the " +
			"derender route, that is the engine's prompt_token_ids, or else the caller's.",
		Workaround: "Nothing, unless your clients send token IDs as the prompt.",
	})
)
