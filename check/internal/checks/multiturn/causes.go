package multiturn

import (
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

const costsCache = "Nothing, unless prefix cache misses matter to you. " +
	"A server avoids them by reusing the tokens that the model wrote."

const fixStoredTurns = "Fix how the server matches the turns that it has stored to those that the client sends back."

// The causes that only this package reports.
var (
	TurnReframed = cause.Declare(cause.Cause{
		Name: "turn-reframed", Impact: cause.Cost, Blame: finding.Format,
		Summary: "The template gives a past turn other tokens than the model saw or wrote, so the prefix cache " +
			"misses.",
		Remedy: costsCache,
	})
	ReasoningDropped = cause.Declare(cause.Cause{
		Name: "reasoning-dropped", Impact: cause.Cost, Blame: finding.Format,
		Summary: "The template drops past reasoning, so the prefix cache misses.",
		Remedy:  costsCache,
	})
	ArgumentsRespelled = cause.Declare(cause.Cause{
		Name: "arguments-respelled", Impact: cause.Cost, Blame: finding.Format,
		Summary: "A past call's arguments are spelled anew, so the prefix cache misses.",
		Remedy:  costsCache,
	})
	PrefixNotReused = cause.Declare(cause.Cause{
		Name: "prefix-not-reused", Impact: cause.Cost,
		Summary: "The server misses the prefix cache where the template would let it hit.",
		Remedy: "Turn prefix caching on (vLLM: --enable-prefix-caching). If it is on, fix the server so that a " +
			"parsed turn renders again as the model wrote it.",
	})
	NotSpliced = cause.Declare(cause.Cause{
		Name: "not-spliced", Impact: cause.Cost,
		Summary: "In a session the server does not reuse the tokens that the model wrote.",
		Remedy:  fixStoredTurns,
	})
	SpliceWrong = cause.Declare(cause.Cause{
		Name: "splice-wrong", Impact: cause.Changed,
		Summary: "In a session, the prompt loses a message, repeats or loses markup, or ignores the client's edit.",
		Remedy:  fixStoredTurns,
	})
	ReasoningNotHidden = cause.Declare(cause.Cause{
		Name: "reasoning-not-hidden", Impact: cause.Unenforced,
		Summary: "The client gets reasoning, though return_reasoning is false.",
		Remedy:  "Fix the server so that it leaves reasoning out when asked to.",
	})
	ReturnReasoningUnchecked = cause.Declare(cause.Cause{
		Name: "return-reasoning-unchecked", Impact: cause.Cosmetic,
		Summary: "A return_reasoning that is not a boolean is accepted, or is refused for a model that has no " +
			"reasoning.",
		Remedy: "Send true or false.",
	})
)
