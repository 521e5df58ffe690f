package openai

import (
	"testing"

	"github.com/tokenzero/tokenzero/chat"
)

func TestReasoningMayComeAsASummary(t *testing.T) {
	answer := ReadResponse(chat.MustParse(`{"output":[{"type":"reasoning","summary":[{"type":"summary_text","text":"Hm."}]}]}`))
	if got := answer.Message.ReasoningText(); got != "Hm." {
		t.Errorf("the reasoning is %q", got)
	}
}
