package check_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check"
	"github.com/tokenzero/tokenzero/check/internal/rig"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
)

var allTools = flag.Bool("all-tools", false, "check every file of real tools on each wire shape and three seeds, which takes half an hour of CPU")

func TestOurFrontEndPassesRealTools(t *testing.T) {
	pattern, seeds, models := "mcp-fetch.json", uint64(1), []string{"zai-org/GLM-4.7-Flash"}
	if *allTools {
		pattern, seeds = "*.json", 3
		models = append(models, "Qwen/Qwen3-0.6B", "Qwen/Qwen3.5-4B", "deepseek-ai/DeepSeek-V4-Flash", "MiniMaxAI/MiniMax-M2.5", "moonshotai/Kimi-K2.5",
			"moonshotai/Kimi-K3", "google/gemma-4-31B-it", "openai/gpt-oss-20b", "tencent/Hy3", "IFM/K2-Horizon-7B", "meta-models/Muse-Glimmer-30B", "meta-llama/Llama-3.1-8B-Instruct")
		for _, template := range []string{"Mistral-Nemo", "LFM2.5-8B", "Seed-OSS", "MiniMax-M3"} {
			models = append(models, filepath.Join(testenv.MoreModels(t), template))
		}
	}
	files, _ := filepath.Glob(filepath.Join(testenv.Data(t, "tools"), pattern))
	if len(files) == 0 {
		t.Fatalf("no file of tools matches %s", pattern)
	}
	for _, name := range models {
		t.Run(filepath.Base(name), func(t *testing.T) {
			m := testmodel.Real(t, name)
			for _, file := range files {
				for seed := range seeds {
					t.Run(fmt.Sprint(filepath.Base(file), "/", seed), func(t *testing.T) {
						rig.WantSound(t, rig.Run(t, check.Options{
							Model: m, FrontEnd: frontend.Builtin{Model: m}, Tools: toolsIn(t, file), Seed: seed,
							Only: []string{"template", "values", "chunking", "schema", "sample"}, Keep: rig.Matching(userCases),
						}))
					})
				}
			}
		})
	}
}

func toolsIn(t *testing.T, file string) []chat.Tool {
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	list := chat.MustParse(string(data))
	for _, key := range []string{"result", "tools"} {
		if list.Get(key).Given() {
			list = list.Get(key)
		}
	}
	request, err := chat.DecodeRequest(chat.Object().With("tools", list))
	if err != nil || len(request.Tools) == 0 {
		t.Fatalf("%s: %d tools, %v", file, len(request.Tools), err)
	}
	return request.Tools
}
