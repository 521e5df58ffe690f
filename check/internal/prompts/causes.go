package prompts

import (
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// The causes that only this package reports.
var (
	PromptEndsOtherwise = cause.Declare(cause.Cause{
		Name: "prompt-ends-otherwise", Impact: cause.Changed,
		Summary: "The prompt does not end as the chat template ends it, so the model starts its turn in the wrong " +
			"state.",
		Remedy: cause.PromptLosesText.Remedy,
	})
)
