package cause

import "github.com/tokenzero/tokenzero/finding"

const (
	tightenGrammar = "Fix the server's grammar for this model. " +
		"Until then, validate each call in the client."
	validateInClient = "Validate the arguments in the client."
	simplifySchema   = "Simplify the tool's schema: remove large bounds, long patterns and deep nesting."
	reportToXGrammar = "Report it to XGrammar with the saved reproduction, and try another version of it."
	fixStopTokens    = "Add the token that ends a turn to eos_token_id in the model's generation_config.json, " +
		"or to stop_token_ids."
)

// The grammar: what it lets the model write, and what it forbids.
var (
	Rejected = Declare(Cause{
		Name: "rejected", Impact: Steered,
		Summary: "The grammar forbids a token of the model's own format.",
		Remedy: "Fix the server's grammar for this model, so that it admits what the chat " +
			"template writes.",
		Workaround: "Leave stop tokens out of the structural tag's text: XGrammar takes one as text only at the very " +
			"end.",
	})
	ValidRefused = Declare(Cause{
		Name: "valid-refused", Impact: Steered,
		Summary: "The grammar forbids arguments that the tool's schema allows.",
		Remedy: "Fix how the server turns this schema keyword into a grammar. Until then, remove the keyword or " +
			"drop strict.",
		Workaround: `Rewrite the part of the schema that the message names, or drop strict. For an escape such as ` +
			"\\n, remove pattern, format and length bounds from the string.",
	})
	KeyOrderFixed = Declare(Cause{
		Name: "key-order-fixed", Impact: Limit, Blame: finding.Engine,
		Summary: "The grammar takes keys only in the schema's order, so a model that writes a later one first " +
			"loses the earlier ones.",
		Remedy: "List the properties in the order in which the model tends to write them, or make them required. " +
			"XGrammar's any_order takes every order, " +
			"but then no longer enforces required or keeps a key from repeating.",
	})
	NoGrammar = Declare(Cause{
		Name: "no-grammar", Impact: Unenforced,
		Summary: "The request has a strict tool, a forced call or a response_format, and the server neither " +
			"enforces nor refuses it.",
		Remedy: "Turn on structured outputs for this model's tool parser, or have the server refuse such " +
			`requests. For a strict tool, try tool_choice "required".`,
	})
	Unconstrained = Declare(Cause{
		Name: "unconstrained", Impact: Unenforced,
		Summary: "The grammar waits for an end of reasoning that never comes or that the engine passes, so it " +
			"never applies.",
		Remedy: "Let exactly one of the engine and the grammar handle reasoning (vLLM: --reasoning-parser and " +
			"enable_in_reasoning).",
		Workaround: "If you use speculative decoding, check that your engine cuts a batch where reasoning ends.",
	})
	CallUnconstrained = Declare(Cause{
		Name: "call-unconstrained", Impact: Unenforced,
		Summary: "The model can write a call that the grammar does not constrain, even of a tool that the request " +
			"does not have.",
		Remedy: "Leave out of each tool's schema what the server cannot build a grammar for. The grammar's trigger " +
			"must match all that the tool parser takes for the start of a call, and end before the tool's name.",
	})
	TriggerNeverFired = Declare(Cause{
		Name: "trigger-never-fired", Impact: Unenforced,
		Summary: "The grammar waits for text that the model does not write, so calls are not constrained.",
		Remedy:  "Make the grammar's trigger a prefix of what the chat template writes for a call.",
	})
	CallsUnconfirmed = Declare(Cause{
		Name: "calls-unconfirmed", Impact: Limit,
		Summary: "The grammar seems to admit a call that it should refuse, but no parser or message confirms that " +
			"the client gets it.",
		Remedy: "In a case file, add the message or the family. In a client, validate each call.",
	})
	NoCall = Declare(Cause{
		Name: "no-call", Impact: Unenforced,
		Summary: "The client can get an answer without the call or the JSON that its request forces.",
		Remedy:  tightenGrammar,
	})
	WrongTool = Declare(Cause{
		Name: "wrong-tool", Impact: Unenforced,
		Summary: "The client can get a call of a tool that the request does not allow.",
		Remedy:  tightenGrammar,
	})
	TooManyCalls = Declare(Cause{
		Name: "too-many-calls", Impact: Unenforced,
		Summary:    "The client can get several calls, though the request allows only one.",
		Remedy:     tightenGrammar,
		Workaround: "Send parallel_tool_calls: false.",
	})
	NotJSON = Declare(Cause{
		Name: "not-json", Impact: Unenforced,
		Summary:    "Arguments, or an answer under response_format, reach the client as broken JSON.",
		Remedy:     "Make the server's grammar and its tool parser agree on how arguments are written.",
		Workaround: "Remove pattern, format and length bounds from the string.",
	})
	SchemaViolated = Declare(Cause{
		Name: "schema-violated", Impact: Unenforced,
		Summary: "Arguments reach the client that break the tool's schema.",
		Remedy: "Make the server's grammar and its tool parser agree on where a value ends. Until then, validate " +
			"in the client.",
		Workaround: "Set additionalProperties to false, and validate the arguments in the client.",
	})
	KeywordDropped = Declare(Cause{
		Name: "keyword-dropped", Impact: Unenforced,
		Summary: "The grammar does not enforce a keyword of the schema.",
		Remedy: "Fix the server so that it builds its grammar from the whole schema. Until then, validate in the " +
			"client.",
		Workaround: validateInClient,
	})
	UntypedValues = Declare(Cause{
		Name: "untyped-values", Impact: Unenforced,
		Summary:    "The grammar admits any text as a value, whatever type the strict tool's schema gives.",
		Remedy:     tightenGrammar,
		Workaround: validateInClient,
	})
	MarkupInText = Declare(Cause{
		Name: "markup-in-text", Impact: Limit, Blame: finding.Format,
		Summary: "The grammar lets free text hold markup or a special token, which the parser then acts on.",
		Remedy:  "Validate the arguments in the client. Forbid special tokens with bad_words or logit_bias.",
	})
	JSONOutOfRange = Declare(Cause{
		Name: "json-out-of-range", Impact: Limit, Blame: finding.Format,
		Summary: "JSON allows what a parser may refuse or round: a huge number, or half a surrogate pair.",
		Remedy:  "Give numbers a minimum and a maximum.",
	})
	Survived = Declare(Cause{
		Name: "survived", Impact: Unenforced,
		Summary: "The grammar accepts output that was broken on purpose.",
		Remedy:  tightenGrammar,
	})
	WrongPlace = Declare(Cause{
		Name: "wrong-place", Impact: Unenforced,
		Summary: "The grammar refuses broken output, but not at the token that is broken.",
		Remedy:  tightenGrammar,
	})
	DoesNotCompile = Declare(Cause{
		Name: "does-not-compile", Impact: Lost,
		Summary: "XGrammar cannot compile the server's grammar, so the request fails.",
		Remedy:  "Fix how the server builds the grammar; the message says what XGrammar refuses.",
	})
	Timeout = Declare(Cause{
		Name: "timeout", Impact: Lost,
		Summary: "XGrammar does not finish within the time limit.",
		Remedy:  simplifySchema,
	})
	OutOfMemory = Declare(Cause{
		Name: "out-of-memory", Impact: Lost,
		Summary: "XGrammar needs more memory than the limit.",
		Remedy:  simplifySchema,
	})
	Crash = Declare(Cause{
		Name: "crash", Impact: Lost,
		Summary: "XGrammar crashes on this grammar.",
		Remedy:  reportToXGrammar,
	})
	MaskOnly = Declare(Cause{
		Name: "mask-only", Impact: Lost,
		Summary: "The token mask allows a token that the matcher refuses, or an ID that has no token, which fails " +
			"the request.",
		Remedy: "Give XGrammar the tokenizer's real vocabulary and the model's vocab_size. If it has them, report " +
			"this to XGrammar.",
	})
	AcceptOnly = Declare(Cause{
		Name: "accept-only", Impact: Steered,
		Summary: "The token mask forbids a token that the grammar accepts.",
		Remedy:  reportToXGrammar,
	})
	Unterminated = Declare(Cause{
		Name: "unterminated", Impact: Lost,
		Summary: "The model's last token does not end the grammar, so generation runs on.",
		Remedy:  fixStopTokens,
	})
	TokensAfterStop = Declare(Cause{
		Name: "tokens-after-stop", Impact: Lost,
		Summary: "A stop token ends the output in the middle of a turn.",
		Remedy:  "Take that token out of the stop set.",
	})
	StopTooEarly = Declare(Cause{
		Name: "stop-too-early", Impact: Unenforced,
		Summary: "The grammar lets the model stop before the call or the JSON is complete.",
		Remedy:  tightenGrammar,
	})
	StopTokenMissing = Declare(Cause{
		Name: "stop-token-missing", Impact: Lost,
		Summary:    "The token that ends a turn is missing from a list of stop tokens, so generation may run on.",
		Remedy:     fixStopTokens,
		Workaround: fixStopTokens,
	})
	VocabularyMismatch = Declare(Cause{
		Name: "vocabulary-mismatch", Impact: Lost,
		Summary: "A stop token or a token of the chat template lies outside the model's vocabulary.",
		Remedy: "Check that the server and --model have the tokenizer that belongs to these weights, and correct " +
			"stop_token_ids.",
	})
)
