package cause

const (
	useModelsTemplate = "Serve the model's own chat template, and pass it the request unchanged."
	costsCache        = "Nothing, unless prefix cache misses matter to you. A server avoids them by reusing the tokens that the model wrote."
	fixStoredTurns    = "Fix how the server matches the turns that it has stored to those that the client sends back."
)

// The prompt: what the server makes of a request, on the first turn and on later ones.
var (
	RenderFails              = declare("render-fails", Lost, "The server fails on a valid request.", "Read the server's log for this request, and fix its chat template or its grammar builder.")
	RenderHangs              = declare("render-hangs", Lost, "The server never answers a valid request.", "Read the server's log for this request, and fix its chat template or its grammar builder.")
	ToolsRefused             = declare("tools-refused", Lost, "The server refuses every request that has a tool.", "Turn tool calling on (vLLM: --enable-auto-tool-choice --tool-call-parser NAME).")
	RequestRefused           = declare("request-refused", Lost, "The server refuses a valid request.", "Leave out of your requests what the message names, or add support for it to the server.")
	CallsNotChecked          = declare("calls-not-checked", Limit, "The chat template writes no tool call that can be checked.", "Pass a template that renders tool_calls with --chat-template.")
	PromptLosesText          = declare("prompt-loses-text", Lost, "Part of the request never reaches the model.", useModelsTemplate)
	PromptEndsOtherwise      = declare("prompt-ends-otherwise", Changed, "The prompt does not end as the chat template ends it, so the model starts its turn in the wrong state.", useModelsTemplate)
	PromptRepeatsFirstToken  = declare("prompt-repeats-first-token", Changed, "The prompt starts with two BOS tokens.", "Encode the rendered prompt with add_special_tokens: false.")
	PromptMarkersDiffer      = declare("prompt-markers-differ", Changed, "The prompt has a marker as plain text, or plain text as a marker.", "Encode the prompt with the model's own tokenizer and its added tokens.")
	PromptDiffers            = declare("prompt-differs", Cosmetic, "The prompt has the whole request, in other text than the chat template writes.", useModelsTemplate)
	PromptSplitOtherwise     = declare("prompt-split-otherwise", Cosmetic, "The prompt has the right text in other tokens.", "Encode the whole prompt at once, with the model's own tokenizer.")
	TurnReframed             = declare("turn-reframed", Cost, "The template writes a past turn differently from how the model wrote it, so the prefix cache misses.", costsCache)
	TokensMergeDifferently   = declare("tokens-merge-differently", Cost, "A past turn has the same text in other tokens, so the prefix cache misses.", costsCache)
	ReasoningDropped         = declare("reasoning-dropped", Cost, "The template drops past reasoning, so the prefix cache misses.", costsCache)
	PromptRewritten          = declare("prompt-rewritten", Cost, "The template rewrites the earlier prompt on each turn, so the prefix cache misses.", costsCache)
	ArgumentsRespelled       = declare("arguments-respelled", Cost, "A past call's arguments are spelled anew, so the prefix cache misses.", costsCache)
	PrefixLostByFrontEnd     = declare("prefix-lost-by-front-end", Cost, "The server changes a past turn that the template would keep, so the prefix cache misses.", "Fix the server so that a parsed turn renders again as the model wrote it.")
	PrefixNotReused          = declare("prefix-not-reused", Cost, "The server reports fewer cached tokens than the last turn had.", "Turn prefix caching on (vLLM: --enable-prefix-caching).")
	NotSpliced               = declare("not-spliced", Cost, "In a session the server does not reuse the tokens that the model wrote.", fixStoredTurns)
	OmittedReasoningIsEdit   = declare("omitted-reasoning-is-edit", Cost, "A turn that is sent back without its reasoning misses the prefix cache.", fixStoredTurns)
	NullReasoningIsEdit      = declare("null-reasoning-is-edit", Cost, "A turn that is sent back with reasoning: null misses the prefix cache.", fixStoredTurns)
	ReasoningComparedExactly = declare("reasoning-compared-exactly", Cost, "A turn whose reasoning differs only in whitespace misses the prefix cache.", fixStoredTurns)
	RecordsMisaligned        = declare("records-misaligned", Cost, "After one edited turn, every later turn of the session misses the prefix cache.", fixStoredTurns)
	RecordsDeleted           = declare("records-deleted", Cost, "One request with an edited turn makes the server forget the turns after it.", fixStoredTurns)
	EditIgnored              = declare("edit-ignored", Changed, "The client edits a past turn, and the model is shown the old one.", fixStoredTurns)
	UserTextDeleted          = declare("user-text-deleted", Lost, "In a session, a user's message is missing from the prompt.", fixStoredTurns)
	FramingDuplicated        = declare("framing-duplicated", Changed, "In a session, a past turn gets its opening markup twice.", fixStoredTurns)
	PreambleLost             = declare("preamble-lost", Lost, "In a session, a past turn loses the markup that opened it.", fixStoredTurns)
	ReasoningNotHidden       = declare("reasoning-not-hidden", Unenforced, "The client gets reasoning, though return_reasoning is false.", "Fix the server so that it leaves reasoning out when asked to.")
	ReturnReasoningRefused   = declare("return-reasoning-refused", Cosmetic, "An invalid return_reasoning is refused for a model that has no reasoning.", "Send true or false.")
	ReturnReasoningUnchecked = declare("return-reasoning-unchecked", Cosmetic, "A return_reasoning that is not a boolean is accepted.", "Send true or false.")
)
