package model_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/model"
)

func TestInferredPythonCallsAreReadAsPythonReadsThem(t *testing.T) {
	for name, frame := range map[string]string{
		"Llama-4-pythonic":   "<|python_start|>%s<|python_end|>",
		"Llama-3.2-pythonic": "<|python_tag|>%s",
		"LFM2.5-8B":          "<|tool_call_start|>%s<|tool_call_end|>",
	} {
		m := testmodel.Open(t, filepath.Join(testenv.MoreModels(t), name), model.Options{})
		p, err := m.Start(family.Setup{AnyTool: true})
		if err != nil {
			t.Fatal(err)
		}
		reader := p.NewParser()
		reader.FeedText(fmt.Sprintf(frame, `[moor(boat='Seal\'s \101rk', note="a\nb, c=d")]`))
		reader.Finish("stop")
		got := reader.Message()
		if len(got.ToolCalls) != 1 || got.ToolCalls[0].Arguments != `{"boat":"Seal's Ark","note":"a\nb, c=d"}` || got.Content != nil {
			t.Errorf("%s: got %s", name, got.Value())
		}
	}
}
