package cause

const (
	fixToolParser      = "Check that the server's tool parser (vLLM: --tool-call-parser) is the one for this model. If it is, fix that parser."
	fixReasoningParser = "Check that the server's reasoning parser (vLLM: --reasoning-parser) is the one for this model. If it is, fix that parser."
	fixValueReader     = "Fix how the tool parser reads argument values: it must pass on exactly what the model wrote."
	fixFinishReason    = `Fix the server: finish_reason is "length" after a cut, and "tool_calls" only when there is a call.`
	fixStreamEnd       = "Fix what the parser does when the output ends early. Until then, raise max_tokens."
	fixCrash           = "Read the server's log for this request, and fix the parser that fails."
	nothingToDo        = "Nothing, unless your client compares the exact text."
)

// The answer: what the tool parser and the reasoning parser make of the model's output.
var (
	CallLost                = declare("call-lost", Lost, "The model writes a tool call, and the client does not get it.", fixToolParser)
	CallAdded               = declare("call-added", Changed, "The client gets a tool call that the model did not make.", "Fix the tool parser: it must take only the model's real call markup for a call.")
	CallsChanged            = declare("calls-changed", Changed, "The parser reads other tool calls than the case file holds.", "Record the case again if its message is wrong. Otherwise fix the family's parser.")
	NameChanged             = declare("name-changed", Changed, "A call comes back under another tool's name.", "Fix how the tool parser reads names. Until then, use only letters, digits and _ in tool names.")
	ArgumentsBroken         = declare("arguments-broken", Changed, "A call's arguments are not valid JSON.", fixValueReader)
	ArgumentLost            = declare("argument-lost", Lost, "An argument that the model wrote is missing from the call.", fixValueReader)
	ArgumentAdded           = declare("argument-added", Changed, "A call has an argument that the model did not write.", fixValueReader)
	TypeChanged             = declare("type-changed", Changed, `An argument comes back with another JSON type, such as "7" for 7.`, `Fix how the tool parser takes types from the schema. Until then, give the parameter a single plain "type".`)
	ValueChanged            = declare("value-changed", Changed, "An argument comes back with another value than the model wrote.", fixValueReader)
	ContentLost             = declare("content-lost", Lost, "The model's text is missing from content.", "Fix the tool or reasoning parser: all text outside calls and reasoning belongs in content.")
	ContentAfterCallsLost   = declare("content-after-calls-lost", Lost, "Text that the model writes after a tool call is missing from content.", "Fix the tool parser: it must keep the text that follows a call.")
	ContentAdded            = declare("content-added", Changed, "content holds text, such as markup or reasoning, where the model wrote no answer.", "Check that the server's tool and reasoning parsers are those for this model. If they are, fix the one that leaks.")
	ContentChanged          = declare("content-changed", Changed, "content differs from the text that the model wrote.", "Fix the tool or reasoning parser: it must pass on text outside calls and reasoning unchanged.")
	ReasoningLost           = declare("reasoning-lost", Lost, "The model's reasoning is missing from the answer.", fixReasoningParser)
	ReasoningAdded          = declare("reasoning-added", Changed, "Text that is not reasoning comes back as reasoning.", fixReasoningParser)
	ReasoningChanged        = declare("reasoning-changed", Changed, "The reasoning differs from what the model wrote.", fixReasoningParser)
	FramingKept             = declare("framing-kept", Cosmetic, "Text or a value comes back with other whitespace around it.", nothingToDo)
	NumberRespelled         = declare("number-respelled", Cosmetic, "A number keeps its value and changes its spelling, such as 1.0 for 1.", nothingToDo)
	ValuePadded             = declare("value-padded", Cosmetic, "A value keeps whitespace that the grammar allows around it.", "Trim values in the client.")
	FormatCannotCarryValue  = declare("format-cannot-carry-value", Limit, "A value cannot hold the marker that ends a value: the model's format has no escape for it.", "Have the tool take such text encoded, for example as base64.")
	FormatAmbiguous         = declare("format-ambiguous", Limit, `The model's format writes two valid values alike, such as "null" and null.`, "Give the parameter a single type.")
	TruncationHidden        = declare("truncation-hidden", Changed, "Output that max_tokens cut off is reported as complete.", fixFinishReason)
	FinishReasonChanged     = declare("finish-reason-changed", Changed, "A complete answer has a finish_reason that says otherwise.", fixFinishReason)
	FinishReasonClaimsCalls = declare("finish-reason-claims-calls", Changed, `finish_reason is "tool_calls", and there is no call.`, fixFinishReason)
	CutTextDiffers          = declare("cut-text-differs", Changed, "When max_tokens cuts the output off, the streamed text differs from the unstreamed text.", fixStreamEnd)
	CutLosesFinishedCall    = declare("cut-loses-finished-call", Lost, "When max_tokens cuts the output off, a call that was already complete is lost.", fixStreamEnd)
	CutLeaksMarkup          = declare("cut-leaks-markup", Changed, "When max_tokens cuts a call off, its markup appears in content.", fixStreamEnd)
	CutReasoningAsContent   = declare("cut-reasoning-as-content", Changed, "When max_tokens cuts reasoning off, it comes back as the answer.", fixStreamEnd)
	BatchLosesCall          = declare("batch-loses-call", Lost, "A call is lost or changed when it arrives in one chunk with the end of reasoning.", "Fix the hand-over from the reasoning parser to the tool parser. Until then, turn speculative decoding off.")
	SplittingDiverges       = declare("splitting-diverges", Limit, "Output that does not close its reasoning properly can be read in two ways, and servers differ.", "Nothing, unless your model often writes such output.")
	EmptyReasoningNull      = declare("empty-reasoning-null", Cosmetic, "Empty reasoning comes back as null, and this model's template needs a string.", `Send "" as the reasoning when you send the turn back.`)
	BlankReasoningSent      = declare("blank-reasoning-sent", Cosmetic, "Reasoning that is only whitespace is sent to the client.", nothingToDo)
	MarkerStripped          = declare("marker-stripped", Lost, "The server removes special tokens that its parser needs.", "Send skip_special_tokens: false, or make the parser ask for that.")
	MarkersStripped         = declare("markers-stripped", Changed, "Reasoning and answer come back as one text, with no marker between them.", "Turn on the reasoning parser for this route, and decode with skip_special_tokens: false.")
	MarkersUnparsed         = declare("markers-unparsed", Changed, "The model's markers appear in content, because no parser read them.", "Turn on the tool and reasoning parsers for this route.")
	PromptIgnored           = declare("prompt-ignored", Changed, "The parser does not see that the prompt opened or closed reasoning, so text lands in the wrong field.", "Fix the reasoning parser: it must take its first state from the end of the prompt.")
	MadeUpPromptIgnored     = declare("made-up-prompt-ignored", Limit, "The parser ignores how a prompt ends that the chat template would never write.", "Nothing, unless your clients send token IDs as the prompt.")
	CallersPromptIgnored    = declare("callers-prompt-ignored", Changed, "The parser ignores the prompt IDs that come with a derender request.", "Fix the derender route: pass prompt_token_ids to the parser.")
	EnginesPromptIgnored    = declare("engines-prompt-ignored", Changed, "A caller's partial prompt overrides the full prompt that the engine reports.", "Fix the derender route: prefer the engine's prompt_token_ids.")
	ThirdResult             = declare("third-result", Changed, "Given only the end of the prompt, the parser answers neither as for the full prompt nor as for none.", "Send the full prompt to the derender route, or fix how the parser reads a partial one.")
	MarkerInTailIgnored     = declare("marker-in-tail-ignored", Changed, "The parser ignores a reasoning marker in the end of the prompt that it was sent.", "Send the full prompt to the derender route, or fix how the parser reads a partial one.")
	DerenderFails           = declare("derender-fails", Lost, "The server answers valid model output with an error.", fixCrash)
	DerenderHangs           = declare("derender-hangs", Lost, "The server never finishes parsing valid model output.", fixCrash)
	StreamFails             = declare("stream-fails", Lost, "The stream breaks off with an error on valid model output.", fixCrash)
	StreamHangs             = declare("stream-hangs", Lost, "The stream never ends on valid model output.", fixCrash)
)
