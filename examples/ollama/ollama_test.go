package ollama_test

import (
	"log/slog"
	"os"
	"path"
	"testing"

	"example.com/ollama"

	"github.com/tokenzero/tokenzero/check"
	"github.com/tokenzero/tokenzero/check/checktest"
	"github.com/tokenzero/tokenzero/model"
)

const tinyModel = "../tiny-model"

var subjects = []struct{ model, parser string }{
	{tinyModel, "qwen3-thinking"},
	{"Qwen/Qwen3-0.6B", "qwen3-thinking"},
	{"Qwen/Qwen3.5-4B", "qwen3.5"},
	{"zai-org/GLM-4.7-Flash", "glm-4.7"},
	{"google/gemma-4-31B-it", "gemma4"},
	{"openai/gpt-oss-20b", "harmony"},
	{"meta-models/Muse-Glimmer-30B", "glimmer"},
}

func TestParsers(t *testing.T) {
	slog.SetDefault(slog.New(slog.DiscardHandler)) // the parsers log each malformed call
	for _, subject := range subjects {
		name := path.Base(subject.model)
		t.Run(name, func(t *testing.T) {
			if subject.model != tinyModel && os.Getenv("TOKENZERO_MODELS") == "" {
				t.Skip("needs real models: set TOKENZERO_MODELS to a folder of ORG/NAME folders")
			}
			m, err := model.Open(t.Context(), subject.model, model.Options{})
			if err != nil {
				t.Fatal(err)
			}
			defer m.Close()
			frontEnd := ollama.FrontEnd{Model: m, Parser: subject.parser}

			t.Run("snapshot", func(t *testing.T) { checktest.Snapshot(t, "testdata/snapshots", m, frontEnd) })
			checktest.RunKnown(t, check.Options{Model: m, FrontEnd: frontEnd}, "testdata/known.json")
		})
	}
}
