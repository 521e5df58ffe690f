package cause

import "github.com/tokenzero/tokenzero/finding"

const (
	fixToolParser = "Check that the server's tool parser (vLLM: --tool-call-parser) is the one for this model. " +
		"If it is, fix that parser."
	fixReasoningParser = "Check that the server's reasoning parser (vLLM: --reasoning-parser) is the one for this " +
		"model. If it is, fix that parser."
	fixValueReader = "Fix how the tool parser reads argument values: it must pass on exactly what the model wrote."
	nothingToDo    = "Nothing, unless your client compares the exact text."
)

// The answer: what the tool parser and the reasoning parser make of the model's output.
var (
	CallLost = Declare(Cause{
		Name: "call-lost", Impact: Lost,
		Summary: "The model writes a tool call, and the client does not get it.",
		Remedy:  fixToolParser,
	})
	CallAdded = Declare(Cause{
		Name: "call-added", Impact: Changed,
		Summary: "The client gets a tool call that the model did not make.",
		Remedy:  "Fix the tool parser: it must take only the model's real call markup for a call.",
	})
	CallsChanged = Declare(Cause{
		Name: "calls-changed", Impact: Changed,
		Summary: "The parser reads other tool calls than the case file holds.",
		Remedy:  "Record the case again if its message is wrong. Otherwise fix the family's parser.",
	})
	CallIDChanged = Declare(Cause{
		Name: "call-id-changed", Impact: Changed,
		Summary: "A call comes back with another id than the model wrote, or with the id of an earlier call.",
		Remedy:  "Fix the server: keep the id that the model wrote, or else give each call an id of its own.",
	})
	NameChanged = Declare(Cause{
		Name: "name-changed", Impact: Changed,
		Summary: "A call comes back under another tool's name.",
		Remedy:  "Fix how the tool parser reads names. Until then, use only letters, digits and _ in tool names.",
	})
	ArgumentsBroken = Declare(Cause{
		Name: "arguments-broken", Impact: Changed,
		Summary: "A call's arguments are not valid JSON.",
		Remedy:  fixValueReader,
	})
	ArgumentLost = Declare(Cause{
		Name: "argument-lost", Impact: Lost,
		Summary: "An argument that the model wrote is missing from the call.",
		Remedy:  fixValueReader,
	})
	ArgumentAdded = Declare(Cause{
		Name: "argument-added", Impact: Changed,
		Summary: "A call has an argument that the model did not write.",
		Remedy:  fixValueReader,
	})
	TypeChanged = Declare(Cause{
		Name: "type-changed", Impact: Changed,
		Summary: `An argument comes back with another JSON type, such as "7" for 7.`,
		Remedy: "Fix how the tool parser takes types from the schema. Until then, give the parameter a single " +
			`plain "type".`,
	})
	ValueChanged = Declare(Cause{
		Name: "value-changed", Impact: Changed,
		Summary: "An argument comes back with another value than the model wrote.",
		Remedy:  fixValueReader,
	})
	ContentLost = Declare(Cause{
		Name: "content-lost", Impact: Lost,
		Summary: "The model's text is missing from content.",
		Remedy:  "Fix the tool or reasoning parser: all text outside calls and reasoning belongs in content.",
	})
	ContentAdded = Declare(Cause{
		Name: "content-added", Impact: Changed,
		Summary: "content holds text, such as markup or reasoning, where the model wrote no answer.",
		Remedy: "Check that the server runs this model's tool and reasoning parsers on this route. If it does, " +
			"fix the one that leaks.",
	})
	ContentChanged = Declare(Cause{
		Name: "content-changed", Impact: Changed,
		Summary: "content differs from the text that the model wrote.",
		Remedy:  "Fix the tool or reasoning parser: it must pass on text outside calls and reasoning unchanged.",
	})
	ReasoningLost = Declare(Cause{
		Name: "reasoning-lost", Impact: Lost,
		Summary: "The model's reasoning is missing from the answer.",
		Remedy:  fixReasoningParser,
	})
	ReasoningChanged = Declare(Cause{
		Name: "reasoning-changed", Impact: Changed,
		Summary: "The reasoning differs from what the model wrote, or holds text that is no reasoning.",
		Remedy:  fixReasoningParser,
	})
	ReasoningAsContent = Declare(Cause{
		Name: "reasoning-as-content", Impact: Changed,
		Summary:    "Reasoning that max_tokens cut off comes back as the answer.",
		Remedy:     "Fix what the reasoning parser does when the output ends early. Until then, raise max_tokens.",
		Workaround: "Check finish_reason before you use content.",
	})
	FramingKept = Declare(Cause{
		Name: "framing-kept", Impact: Cosmetic,
		Summary: `Text or a value comes back with other whitespace around it, or as null for "".`,
		Remedy:  nothingToDo,
	})
	NumberRespelled = Declare(Cause{
		Name: "number-respelled", Impact: Cosmetic,
		Summary: "A number keeps its value and changes its spelling, such as 1.0 for 1.",
		Remedy:  nothingToDo,
	})
	FormatCannotCarryValue = Declare(Cause{
		Name: "format-cannot-carry-value", Impact: Limit, Blame: finding.Format,
		Summary: "A value cannot hold one of the format's markers: the format has no escape for it.",
		Remedy:  "Have the tool take such text encoded, for example as base64.",
	})
	FormatAmbiguous = Declare(Cause{
		Name: "format-ambiguous", Impact: Limit, Blame: finding.Format,
		Summary: `The output can be read in two ways, as when the format writes "null" and null alike.`,
		Remedy: "If it is about a value, give the parameter a single type. Otherwise nothing, unless your model " +
			"often writes such output.",
	})
	TruncationHidden = Declare(Cause{
		Name: "truncation-hidden", Impact: Changed, Delivery: finding.CutOff,
		Summary: "Output that max_tokens cut off looks complete, by its finish_reason or because an unfinished " +
			"call is closed.",
		Remedy: `Fix the server: after a cut, finish_reason is "length" and unfinished arguments stay unfinished. ` +
			"Until then, raise max_tokens.",
	})
	FinishReasonChanged = Declare(Cause{
		Name: "finish-reason-changed", Impact: Changed,
		Summary: "A complete answer has a finish_reason that does not fit it.",
		Remedy: `Fix the server: finish_reason is "length" only after a cut, and "tool_calls" only when there is ` +
			"a call.",
	})
	MarkerStripped = Declare(Cause{
		Name: "marker-stripped", Impact: Lost,
		Summary: "The server removes special tokens that its parser needs.",
		Remedy: "Send skip_special_tokens: false, or make the parser ask for that. Check that this route runs the " +
			"reasoning parser.",
	})
	DerenderFails = Declare(Cause{
		Name: "derender-fails", Impact: Lost,
		Summary: "The server fails on valid model output, or never finishes parsing it.",
		Remedy:  "Read the server's log for this request, and fix the parser that fails.",
	})
)
