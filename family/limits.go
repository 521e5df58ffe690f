package family

import "github.com/tokenzero/tokenzero/chat"

// Limits says what a family's template or grammar cannot carry, so that
// fixtures shrink to fit and checks raise no false alarm.
type Limits struct {
	AlwaysThinks, NeverThinks bool // there is no switch
	OneCall                   bool // the template refuses or drops a second call
	NoContentBesideCalls      bool // the template drops content from a turn with calls
	ReasoningOnlyWithCalls    bool // the template drops reasoning from a turn without calls
	SortsKeys                 bool // the template writes arguments in the order of their keys
	UntypedValues             bool // the grammar admits any text as a value
}

// Fit returns what the template carries of an assistant message.
func (l Limits) Fit(m chat.Message) chat.Message {
	calls := len(m.ToolCalls)
	if l.OneCall && calls > 1 {
		m.ToolCalls = m.ToolCalls[:1]
	}
	if l.NoContentBesideCalls && calls > 0 {
		m.Content = nil
	}
	if l.NeverThinks || l.ReasoningOnlyWithCalls && calls == 0 {
		m.Reasoning = nil
	}
	return m
}
