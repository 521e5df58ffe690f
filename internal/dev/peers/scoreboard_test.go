//go:build peers && peers_full && scoreboard

package peers

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tokenzero/tokenzero/internal/base/atomicfile"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
)

const gemma4, gptOSS, deepSeek = "google/gemma-4-E2B-it", "openai/gpt-oss-20b", "deepseek-ai/DeepSeek-V4-Flash"

var boardModels = []string{qwen3, qwen35, glm47, gemma4, gptOSS, deepSeek}

func init() {
	pythonParsers[gemma4] = [2]string{"gemma4", "gemma4"}
	pythonParsers[gptOSS] = [2]string{"openai_gptoss", "openai"}
	pythonParsers[deepSeek] = [2]string{"deepseek_v4", "deepseek_v4"}
}

// A boardServer is one column of the scoreboard.
type boardServer struct {
	name   string
	server string   // as serverCommand knows it
	cannot []string // the models that it cannot load
}

var boardServers = []boardServer{
	{name: "vLLM Python", server: "vllm"},
	{name: "vLLM Rust", server: "vllm-rs"},
	{name: "SGLang Python", server: "sglang", cannot: []string{deepSeek}}, // it needs the package sgl-deepseek-recipe
	{name: "SGLang Rust", server: "sglang-rust", cannot: []string{deepSeek}},
	{name: "llama.cpp", server: "llama-cpp", cannot: []string{deepSeek}},          // it has no Jinja template
	{name: "Ollama", server: "ollama", cannot: []string{qwen3, gptOSS, deepSeek}}, // it has no renderer for these
}

// The two runs of each server on each model.
const (
	checksRun, trafficRun = "checks", "traffic"
	playedAnswers         = "50"
)

func (s boardServer) reportPath(model, run string) string {
	return filepath.Join(testenv.Root(), "build", "scoreboard", path.Base(model), run, s.name+".json")
}

// rareOn is the model on which a server gets a default run. On the others it gets the core cases.
func (s boardServer) rareOn() string {
	return boardModels[slices.IndexFunc(boardModels, func(name string) bool { return !slices.Contains(s.cannot, name) })]
}

// TestScoreboardRuns saves a run of each server on each model, and one on real calls.
func TestScoreboardRuns(t *testing.T) {
	log := testenv.Data(t, "generations", "gpt-oss-20b-parsed.jsonl.gz")
	for _, server := range boardServers {
		for _, name := range boardModels {
			if slices.Contains(server.cannot, name) {
				continue
			}
			runs := map[string][]string{checksRun: {"--tier", "core"}, trafficRun: {"--traffic", log, "--sample", playedAnswers}}
			if name == server.rareOn() {
				runs[checksRun] = nil
			}
			for run, flags := range runs {
				t.Run(server.server+"/"+path.Base(name)+"/"+run, func(t *testing.T) {
					if err := os.RemoveAll(server.reportPath(name, run)); err != nil {
						t.Fatal(err)
					}
					report := checked(t, name, flags, serverCommand(t, server.server, name))
					if err := atomicfile.Write(server.reportPath(name, run), []byte(report.json)); err != nil {
						t.Fatal(err)
					}
				})
			}
		}
	}
}
