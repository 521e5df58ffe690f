package encoder

import (
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
)

func TestDeepSeekV41TakesEachReasoningEffort(t *testing.T) {
	for effort, budget := range map[string]string{"minimal": "50", "low": "50", "medium": "75", "high": "75", "max": "100"} {
		segments, err := deepSeekV41(Conversation{Request: chat.Request{
			Messages:     []chat.Message{{Role: "user", Content: new("Go.")}},
			TemplateArgs: chat.Object().With("reasoning_effort", chat.String(effort)),
		}})
		if err != nil || !strings.Contains(segments.Text(), "Reasoning Effort: "+budget+" ") {
			t.Errorf("%s gives %q, %v", effort, segments.Text(), err)
		}
	}
}
