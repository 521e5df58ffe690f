package routes

import (
	"testing"

	"github.com/tokenzero/tokenzero/chat"
)

func TestReasoningThatIsStreamedAsASummaryIsNotLost(t *testing.T) {
	const item = `{"id":"r","type":"reasoning","summary":[{"type":"summary_text","text":"Hm."}]}`
	s := ReadStream(chat.MustParse(`[
		{"type":"response.created"},
		{"type":"response.output_item.added","output_index":0,"item":{"id":"r","type":"reasoning","summary":[]}},
		{"type":"response.reasoning_summary_text.delta","output_index":0,"item_id":"r","delta":"Hm."},
		{"type":"response.output_item.done","output_index":0,"item":` + item + `},
		{"type":"response.completed","response":{"output":[` + item + `]}}]`).Items())
	if got := s.message().ReasoningText(); got != "Hm." || s.Findings != nil {
		t.Errorf("reasoning %q, findings %+v", got, s.Findings)
	}
}
