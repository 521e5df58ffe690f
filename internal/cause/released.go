package cause

import "github.com/tokenzero/tokenzero/finding"

// releasedSeverity holds the causes whose severity does not follow from their impact yet.
var releasedSeverity = map[*Cause]finding.Severity{
	ContentAfterCallsLost: finding.Warning, CutReasoningAsContent: finding.Warning, ForcedCallsInPlainJSON: finding.Warning,
	StrictNotEnforced: finding.Warning, CallOutsideGrammar: finding.Warning, RequestRefused: finding.Warning, CallsNotStreamed: finding.Warning,
	PrefixLostByFrontEnd: finding.Error, OmittedReasoningIsEdit: finding.Error, NullReasoningIsEdit: finding.Error, RecordsMisaligned: finding.Error,
}
