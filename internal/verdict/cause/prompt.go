package cause

import "github.com/tokenzero/tokenzero/finding"

const (
	useModelsTemplate = "Serve the model's own chat template, and pass it the request unchanged."
	costsCache        = "Nothing, unless prefix cache misses matter to you. " +
		"A server avoids them by reusing the tokens that the model wrote."
	fixStoredTurns = "Fix how the server matches the turns that it has stored to those that the client sends back."
)

// The prompt: what the server makes of a request, on the first turn and on later ones.
var (
	RenderFails = Declare(Cause{
		Name: "render-fails", Impact: Lost,
		Summary: "The server fails on a valid request, or never answers it.",
		Remedy:  "Read the server's log for this request, and fix its chat template or its grammar builder.",
	})
	RequestRefused = Declare(Cause{
		Name: "request-refused", Impact: Lost,
		Summary: "The server refuses a valid request.",
		Remedy: "Leave out what the message names, or add support for it. If it is tools, turn tool calling on " +
			"(vLLM: --enable-auto-tool-choice --tool-call-parser NAME).",
	})
	CallsNotChecked = Declare(Cause{
		Name: "calls-not-checked", Impact: Limit, Blame: finding.Format,
		Summary: "The chat template writes no tool call that can be checked.",
		Remedy:  "Pass a template that renders tool_calls with --chat-template.",
	})
	PromptLosesText = Declare(Cause{
		Name: "prompt-loses-text", Impact: Lost,
		Summary: "Part of the conversation never reaches the model.",
		Remedy:  useModelsTemplate,
		Workaround: "Put that text elsewhere in the request, such as the first system message or the tool's " +
			"description.",
	})
	PromptAddsValue = Declare(Cause{
		Name: "prompt-adds-value", Impact: Changed,
		Summary: "The prompt shows the model a value, such as null, for something that the request left out.",
		Remedy: "Fill in the field in the request, or fix the server: it must pass only the fields that the " +
			"client set.",
	})
	PromptEndsOtherwise = Declare(Cause{
		Name: "prompt-ends-otherwise", Impact: Changed,
		Summary: "The prompt does not end as the chat template ends it, so the model starts its turn in the wrong " +
			"state.",
		Remedy: useModelsTemplate,
	})
	PromptMarkersDiffer = Declare(Cause{
		Name: "prompt-markers-differ", Impact: Changed,
		Summary: "The prompt has a marker as plain text, plain text as a marker, or two BOS tokens.",
		Remedy: "Encode the prompt with the model's own tokenizer and its added tokens, and with " +
			"add_special_tokens: false.",
	})
	PromptDiffers = Declare(Cause{
		Name: "prompt-differs", Impact: Cosmetic,
		Summary: "The prompt has the whole request, in other text or tokens than the chat template gives.",
		Remedy: "Serve the model's own chat template, and encode the whole prompt at once with the model's own " +
			"tokenizer.",
	})
	TurnReframed = Declare(Cause{
		Name: "turn-reframed", Impact: Cost, Blame: finding.Format,
		Summary: "The template gives a past turn other tokens than the model saw or wrote, so the prefix cache " +
			"misses.",
		Remedy: costsCache,
	})
	ReasoningDropped = Declare(Cause{
		Name: "reasoning-dropped", Impact: Cost, Blame: finding.Format,
		Summary: "The template drops past reasoning, so the prefix cache misses.",
		Remedy:  costsCache,
	})
	ArgumentsRespelled = Declare(Cause{
		Name: "arguments-respelled", Impact: Cost, Blame: finding.Format,
		Summary: "A past call's arguments are spelled anew, so the prefix cache misses.",
		Remedy:  costsCache,
	})
	PrefixNotReused = Declare(Cause{
		Name: "prefix-not-reused", Impact: Cost,
		Summary: "The server misses the prefix cache where the template would let it hit.",
		Remedy: "Turn prefix caching on (vLLM: --enable-prefix-caching). If it is on, fix the server so that a " +
			"parsed turn renders again as the model wrote it.",
	})
	NotSpliced = Declare(Cause{
		Name: "not-spliced", Impact: Cost,
		Summary: "In a session the server does not reuse the tokens that the model wrote.",
		Remedy:  fixStoredTurns,
	})
	SpliceWrong = Declare(Cause{
		Name: "splice-wrong", Impact: Changed,
		Summary: "In a session, the prompt loses a message, repeats or loses markup, or ignores the client's edit.",
		Remedy:  fixStoredTurns,
	})
	ReasoningNotHidden = Declare(Cause{
		Name: "reasoning-not-hidden", Impact: Unenforced,
		Summary: "The client gets reasoning, though return_reasoning is false.",
		Remedy:  "Fix the server so that it leaves reasoning out when asked to.",
	})
	ReturnReasoningUnchecked = Declare(Cause{
		Name: "return-reasoning-unchecked", Impact: Cosmetic,
		Summary: "A return_reasoning that is not a boolean is accepted, or is refused for a model that has no " +
			"reasoning.",
		Remedy: "Send true or false.",
	})
)
