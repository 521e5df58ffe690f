//go:build peers && peers_full && scoreboard

package peers

import (
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/base/atomicfile"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/model"
)

var boardModels = []string{"Qwen/Qwen3-0.6B", "Qwen/Qwen3.5-4B", "zai-org/GLM-4.7-Flash"}

// A boardServer is one column of the scoreboard.
type boardServer struct {
	name, way string
	start     starter
	version   []string          // a program under build/peers that prints it, and its arguments; nil for llama.cpp
	cannot    map[string]string // why it is not run on a model
}

func pythonVersion(venv, name string) []string {
	return []string{venv + "/bin/python", "-c", "import importlib.metadata as m; print(m.version('" + name + "'))"}
}

var boardServers = []boardServer{
	{name: "vLLM Python", way: "render and derender", start: startPython, version: pythonVersion("vllm-python", "vllm")},
	{name: "vLLM Rust", way: "`--vllm-engine`", version: []string{"vllm-rs", "--version"},
		start: func(t testing.TB, m *model.Model) process { return startRustFrontEnd(t, m.Folder()) }},
	{name: "SGLang Python", way: "puppet", start: startSGLangPython, version: pythonVersion("sglang", "sglang")},
	{name: "SGLang Rust", way: "puppet, with `SGLANG_RUST_SERVER=1`", start: startSGLangRust, version: pythonVersion("sglang", "sglang")},
	{name: "llama.cpp", way: "puppet", start: startLlamaCpp},
	{name: "Ollama", way: "puppet", start: startOllama, version: []string{"ollama", "--version"},
		cannot: map[string]string{"Qwen/Qwen3-0.6B": "it has no renderer for that model, and takes a template from its own library"}},
}

func (s boardServer) reportPath(model string) string {
	return filepath.Join(testenv.Root(), "build", "scoreboard", path.Base(model), s.name+".json")
}

// TestScoreboardRuns saves a default run of each server on each model, once every error's reproduction has failed again.
func TestScoreboardRuns(t *testing.T) {
	tokenzero := buildCommand(t)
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
				running, saved := server.start(t, testmodel.Real(t, name)), t.TempDir()
				report, _ := reportOf(t, tokenzero, name, running.url, append(running.checkFlags, "--timeout", "2m", "--repro", saved)...)
				scripts, _ := filepath.Glob(filepath.Join(saved, "error.*.sh"))
				for _, script := range scripts {
					if running.again != nil {
						running.again(t)
					}
					reproduce(t, script, filepath.Dir(tokenzero))
				}
				if t.Failed() {
					return
				}
				// The HTML page and the manual's show the notes, which must not name this machine's folders and ports.
				notes := chat.Array(chat.String(server.versionOf(t)), chat.String(flagsOf(running)))
				if err := atomicfile.Write(server.reportPath(name), []byte(errorsOnly(chat.MustParse(string(report))).Without("front_end").With("notes", notes).String())); err != nil {
					t.Fatal(err)
				}
			})
		}
	}
}

// errorsOnly leaves out the warnings, whose reproductions were not run.
func errorsOnly(report chat.Value) chat.Value {
	var kept []chat.Value
	for _, f := range report.Get("findings").Items() {
		if f.Get("severity").Text() == "error" {
			kept = append(kept, f)
		}
	}
	return report.With("findings", chat.Array(kept...))
}

func (s boardServer) versionOf(t *testing.T) string {
	if s.version == nil { // conda-forge's build calls itself version 1, so ask its package
		packages, _ := filepath.Glob(filepath.Join(Path(t), "*", "conda-meta", "llama.cpp-*.json"))
		if len(packages) != 1 {
			t.Fatalf("want one package of llama.cpp, got %q", packages)
		}
		return "build " + strings.Split(filepath.Base(packages[0]), "-")[1]
	}
	cmd := exec.CommandContext(t.Context(), Path(t, s.version[0]), s.version[1:]...)
	cmd.Env = append(os.Environ(), "OLLAMA_HOST=127.0.0.1:"+freePort(t)) // or Ollama's client would ask whichever server is running
	output, err := cmd.CombinedOutput()
	version := regexp.MustCompile(`\d+\.\d+\.\d+`).Find(output)
	if err != nil || version == nil {
		t.Fatalf("%s prints no version: %v\n%s", s.name, err, output)
	}
	return string(version)
}

// flagsOf returns the words of a server's command line that can change a result.
func flagsOf(server process) string {
	telling := regexp.MustCompile(`--(jinja|enable-auto-tool-choice|(tool-strict-level|reasoning-parser|tool-call-parser) \S+)|(RENDERER|PARSER) \S+`)
	return strings.Join(telling.FindAllString(strings.Join(server.args, " "), -1), " ")
}
