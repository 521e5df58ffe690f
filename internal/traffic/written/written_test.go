package written_test

import (
	"path/filepath"
	"testing"

	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/internal/traffic"
	"github.com/tokenzero/tokenzero/internal/traffic/written"
)

func TestAMessageWithoutItsReasoningIsWrittenAfterAPromptThatOpensIt(t *testing.T) {
	log := filepath.Join(testenv.Root(), "examples", "traffic", "log.jsonl")
	finder := written.NewFinder(testmodel.Real(t, "zai-org/GLM-4.7-Flash"))
	for e, err := range traffic.Read(t.Context(), traffic.Log{Paths: []string{log}, Prompts: true}) {
		if err != nil {
			t.Fatal(err)
		} else if len(e.Message.ToolCalls) == 0 {
			continue
		}
		e.Message.Reasoning = nil
		if out, err := finder.Find(e); err != nil || len(out.Case.Message.ToolCalls) != len(e.Message.ToolCalls) {
			t.Errorf("got %+v, %v", out, err)
		}
		return
	}
	t.Error("the log has no call")
}
