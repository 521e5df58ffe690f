//go:build peers && peers_full && scoreboard

package peers

import (
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/base/atomicfile"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
)

var boardModels = []string{"Qwen/Qwen3-0.6B", "Qwen/Qwen3.5-4B", "zai-org/GLM-4.7-Flash"}

// A boardServer is one column of the scoreboard.
type boardServer struct {
	name, way string
	server    string            // as serverCommand knows it
	cannot    map[string]string // why it is not run on a model
}

var boardServers = []boardServer{
	{name: "vLLM Python", way: "render and derender", server: "vllm-render"},
	{name: "vLLM Rust", way: "our engine", server: "vllm-rs"},
	{name: "SGLang Python", way: "puppet", server: "sglang"},
	{name: "SGLang Rust", way: "puppet, with `SGLANG_RUST_SERVER=1`", server: "sglang-rust"},
	{name: "llama.cpp", way: "puppet", server: "llama-cpp"},
	{name: "Ollama", way: "puppet", server: "ollama",
		cannot: map[string]string{"Qwen/Qwen3-0.6B": "it has no renderer for that model, and takes a template from its own library"}},
}

func (s boardServer) reportPath(model string) string {
	return filepath.Join(testenv.Root(), "build", "scoreboard", path.Base(model), s.name+".json")
}

// TestScoreboardRuns saves a default run of each server on each model.
func TestScoreboardRuns(t *testing.T) {
	for _, server := range boardServers {
		for _, name := range boardModels {
			if server.cannot[name] != "" {
				continue
			}
			t.Run(server.name+"/"+path.Base(name), func(t *testing.T) {
				t.Parallel()
				if err := os.RemoveAll(server.reportPath(name)); err != nil {
					t.Fatal(err)
				}
				report := checked(t, name, nil, serverCommand(t, server.server, name))
				notes := chat.Array(chat.String(report.Server.Version), chat.String(strings.Join(report.Server.Flags, " ")))
				if err := atomicfile.Write(server.reportPath(name), []byte(errorsOnly(chat.MustParse(report.json)).Without("front_end").With("notes", notes).String())); err != nil {
					t.Fatal(err)
				}
			})
		}
	}
}

// errorsOnly leaves out the warnings.
func errorsOnly(report chat.Value) chat.Value {
	var kept []chat.Value
	for _, f := range report.Get("findings").Items() {
		if f.Get("severity").Text() == "error" {
			kept = append(kept, f)
		}
	}
	return report.With("findings", chat.Array(kept...))
}
