package cause

import (
	"slices"
	"strings"
)

// Known-findings files match on names, so these tables keep working the names of the first release,
// in which a cause could be a warning in one place and an error in another.

// wereWarnings are errors that keep the plain name that they had as warnings, without "-with-…".
var wereWarnings = []*Cause{
	ContentAfterCallsLost, CutReasoningAsContent, ForcedCallsInPlainJSON, StrictNotEnforced, CallOutsideGrammar, RequestRefused, CallsNotStreamed,
}

// splitFrom lists the causes under whose names a cause used to be reported.
var splitFrom = map[*Cause][]*Cause{
	EscapeForbidden:           {EscapeRefused},
	ControlCharacterUnescaped: {ControlCharacterAdmitted},
	StopTokenRejectsTurn:      {StopTokenIsGrammarText},
	TypesNotEnforced:          {ValuesUntyped},
	ValidNotSupported:         {ValidRefused},
	SecondCallLeftToParser:    {SecondCallAdmitted},
	CallsUnconfirmed:          {CallUnconstrained, TriggerNeverFired, TriggerHoldsName},
	ReadOtherwise: {
		CallLost, CallAdded, NameChanged, ArgumentsBroken, ArgumentLost, ArgumentAdded, TypeChanged, ValueChanged,
		ContentLost, ContentAdded, ContentChanged, ReasoningLost, ReasoningAdded, ReasoningChanged, FramingKept, NumberRespelled,
	},
}

// falseAlarms are names under which the first release reported what was no fault.
var falseAlarms = []*Cause{WhitespaceTrap, TokensMergeDifferently}

// WasFalseAlarm reports whether a stored name may stand for a finding that has gone because we were wrong, and not because anything was fixed.
func WasFalseAlarm(stored string) bool { return slices.Contains(falseAlarms, Of(stored)) }

// Matches reports whether a name that a user has stored stands for a finding's cause.
func Matches(stored, name string) bool {
	c := Of(name)
	return stored == name || slices.ContainsFunc(splitFrom[c], func(former *Cause) bool {
		return stored == strings.Replace(name, c.Name, former.Name, 1)
	})
}
