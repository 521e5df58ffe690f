package cause

import "github.com/tokenzero/tokenzero/finding"

// Limits that look like one server's fault until a check finds that every server has them.
var (
	EscapeRefused            = declare("escape-refused", Limit, "XGrammar forbids JSON escapes such as \\n in a string that has a pattern, a format or a length bound.", unboundString)
	ControlCharacterAdmitted = declare("control-character-admitted", Limit, "XGrammar admits a raw control character in a string that has a pattern or a length bound.", unboundString)
	StopTokenIsGrammarText   = declare("stop-token-is-grammar-text", Limit, "The grammar spells out a stop token, which XGrammar takes as text only at the very end.", dropStopText)
	ValuesUntyped            = declare("values-untyped", Limit, "In this model's format the grammar admits any text as a value, whatever its type.", validateInClient)
	ValidNotSupported        = declare("valid-not-supported", Limit, "XGrammar forbids some arguments that the tool's schema allows.", "Rewrite the part of the schema that the message names, or drop strict.")
	SecondCallLeftToParser   = declare("second-call-left-to-parser", Limit, "The grammar admits a second call though parallel_tool_calls is false, and the parser could not be asked whether it drops it.", "Use only the first call in the client.")
	CallsUnconfirmed         = declare("calls-unconfirmed", Limit, "The output seems to hold a call that the grammar does not constrain, but the case has no message that confirms it.", "Add the message or the family to the case file.")
	ReadOtherwise            = declare("read-otherwise", Limit, "A marker that is spelled from ordinary tokens can be read in two ways, and the stream reads it differently.", "Nothing, unless your model spells its markers out.")
)

const (
	unboundString = "Remove pattern, format and length bounds from the string."
	dropStopText  = "Leave the stop token out of the structural tag's text."
)

var limitOf = map[*Cause]*Cause{
	EscapeForbidden:           EscapeRefused,
	ControlCharacterUnescaped: ControlCharacterAdmitted,
	TypesNotEnforced:          ValuesUntyped,
	ValidRefused:              ValidNotSupported,
	SecondCallAdmitted:        SecondCallLeftToParser,
	CallUnconstrained:         CallsUnconfirmed,
	TriggerNeverFired:         CallsUnconfirmed,
	TriggerHoldsName:          CallsUnconfirmed,
}

// AsLimit returns f for a fault that turns out to be no server's own, as when XGrammar alone
// refuses the same value. A finding whose cause has no such counterpart stays as it is.
func AsLimit(f finding.Finding) finding.Finding {
	if limit := limitOf[Of(f.Cause)]; limit != nil {
		return limit.Recast(f)
	}
	return f
}
