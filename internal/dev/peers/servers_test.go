//go:build peers

package peers

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/internal/target/launch"
	"github.com/tokenzero/tokenzero/report"
)

const qwen3, qwen35, glm47 = "Qwen/Qwen3-0.6B", "Qwen/Qwen3.5-4B", "zai-org/GLM-4.7-Flash"

// pythonParsers are vLLM's reasoning and tool parsers. Its Rust server chooses them by itself.
var pythonParsers = map[string][2]string{
	qwen3: {"qwen3", "hermes"}, qwen35: {"qwen3", "qwen3_coder"}, glm47: {"glm47", "glm47"},
}

// serverCommand returns what a user would deploy a model with, flags for GPUs included.
func serverCommand(t *testing.T, server, model string) []string {
	python := func(words ...string) []string {
		return slices.Concat([]string{Path(t, "vllm-python", "bin", "vllm")}, words, []string{
			"--enable-auto-tool-choice", "--tool-strict-level", "parameter",
			"--reasoning-parser", pythonParsers[model][0], "--tool-call-parser", pythonParsers[model][1],
		})
	}
	switch server {
	case "llama-cpp":
		return []string{Path(t, "llama-server"), "-m", "{model}", "--jinja", "-ngl", "99"}
	case "ollama":
		return []string{Path(t, "ollama"), "serve"}
	case "vllm-rs":
		return []string{Path(t, "vllm-rs"), "serve", model, "--tensor-parallel-size", "2", "--tool-strict-level", "parameter"}
	case "vllm-rs-render":
		return []string{Path(t, "vllm-rs"), "render", model, "--tool-strict-level", "parameter"}
	case "vllm":
		if pythonParsers[model][0] == "deepseek_v4" { // it has an encoder, and no chat template
			return python("serve", model, "--tokenizer-mode", "deepseek_v4")
		}
		return python("serve", model, "--gpu-memory-utilization", "0.9")
	case "vllm-render": // of the folders' trimmed configs it takes only Qwen3's, so that stands in
		m := testmodel.Real(t, model)
		size := fmt.Sprintf(`{"vocab_size":%d}`, m.Vocab().Size())
		config := filepath.Join(testenv.Models(t), qwen3)
		return python("launch", "render", model, "--hf-config-path", config, "--hf-overrides", size)
	case "sglang-rust":
		return append([]string{"SGLANG_RUST_SERVER=1"}, serverCommand(t, "sglang", model)...)
	case "sglang":
		words := []string{Path(t, "sglang", "bin", "python"), "-m", "sglang.launch_server", "--model-path", model, "--tp", "2"}
		return append(words, launch.SGLangFlags(testmodel.Real(t, model))...)
	}
	panic("no server is called " + server)
}

// tokenzero returns a run of the binary that make has built.
func tokenzero(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), filepath.Join(testenv.Root(), "bin", "tokenzero"), args...)
	// Without its bytecode, a Python server takes a minute longer to start.
	cmd.Env = append(os.Environ(), "TOKENZERO_MODELS="+testenv.Models(t), "PYTHONDONTWRITEBYTECODE=")
	return cmd
}

// A verdict is a run's report.
type verdict struct {
	text, json string
	Server     report.Server
	Findings   []finding.Finding
	Results    []finding.Result
}

// checked runs check on a server's command. It keeps the report in build/reports, to be read when a lock fails.
func checked(t *testing.T, model string, flags, server []string) (v verdict) {
	t.Helper()
	saved := filepath.Join(testenv.Root(), "build", "reports", t.Name()+".json")
	_ = os.Remove(saved) // an earlier run's
	cmd := tokenzero(t, slices.Concat([]string{"check", "--model", model, "--timeout", "2m", "--report", saved},
		flags, []string{"--"}, server)...)
	text, err := cmd.Output()
	exit, failed := errors.AsType[*exec.ExitError](err)
	if failed && exit.ExitCode() != 1 {
		t.Fatalf("%v: %s\n%s", err, exit.Stderr, text)
	}
	data, readErr := os.ReadFile(saved)
	if jsonErr := json.Unmarshal(data, &v); jsonErr != nil {
		t.Fatal(errors.Join(err, readErr, jsonErr))
	}
	if found := (finding.Result{Findings: v.Findings}).Failed(); found != failed {
		t.Errorf("errors found: %t, yet the command ends with %v", found, err)
	}
	if v.Server.Version == "" {
		t.Errorf("the report has no version of %s", v.Server.Name)
	}
	v.text, v.json = string(text), string(data)
	return v
}

// errorsOf returns the errors by "CHECK KIND", each with its messages and what the client got.
func (v verdict) errorsOf() map[string]string {
	said := map[string]string{}
	for _, f := range v.Findings {
		if f.Severity == finding.Error {
			said[f.Check+" "+f.Kind().String()] += fmt.Sprintln(path.Base(f.Case), f.Message, f.Actual)
		}
	}
	return said
}

// has reports whether an error has one of these causes.
func (v verdict) has(causes string) bool {
	return slices.ContainsFunc(v.Findings, func(f finding.Finding) bool {
		return f.Severity == finding.Error && slices.Contains(strings.Fields(causes), f.Cause)
	})
}
