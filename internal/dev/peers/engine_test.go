//go:build peers

package peers

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
)

// parserChecks are those in which an engine reaches further than the render route, where the others run.
const parserChecks = "values,chunking,tokenizations,gate,boundary-hand-off,entry-point-parity,responses-stream"

// TestEngineOfVLLMRust runs a third of the shipped models. The rest need the tag peers_full.
func TestEngineOfVLLMRust(t *testing.T) {
	tokenzero := buildCommand(t)
	t.Run("Qwen3-0.6B", func(t *testing.T) {
		found := runRustEngine(t, tokenzero, "Qwen/Qwen3-0.6B")
		wantError(t, found, "values", "value-holds-think")
	})
	runRustEngines(t, tokenzero, "Qwen/Qwen3.5-4B", "zai-org/GLM-4.7-Flash", "deepseek-ai/DeepSeek-V4-Flash", "moonshotai/Kimi-K2.5", "openai/gpt-oss-20b")
}

func runRustEngines(t *testing.T, tokenzero string, models ...string) {
	for _, model := range models {
		t.Run(path.Base(model), func(t *testing.T) { runRustEngine(t, tokenzero, model, "--only", parserChecks) })
	}
}

func runRustEngine(t *testing.T, tokenzero, model string, flags ...string) []finding.Finding {
	return runAsEngine(t, tokenzero, "rust", model, startRustFrontEnd(t, filepath.Join(testenv.Models(t), model)), flags...)
}

// startRustFrontEnd starts vllm-rs, which then waits for its engine.
func startRustFrontEnd(t testing.TB, folder string) process {
	port, handshake := freePort(t), freePort(t)
	start := func(t testing.TB) process {
		return launchOn(t, port, nil, Path(t, "vllm-rs"), "serve", folder, "--host", "127.0.0.1", "--port", "PORT",
			"--data-parallel-size-local", "0", "--handshake-port", handshake, "--language-model-only", "--tool-strict-level", "parameter")
	}
	server := start(t)
	last := server
	server.checkFlags = []string{"--vllm-engine", "127.0.0.1:" + handshake}
	server.again = func(t testing.TB) {
		<-last.exited // it does once its engine has gone
		last = start(t)
	}
	return server
}

// runAsEngine checks a front end that waits for its engine, and compares the causes of its errors with testdata/engine.
// After -update, read each new one: -v prints them.
func runAsEngine(t *testing.T, tokenzero, frontEnd, model string, server process, flags ...string) []finding.Finding {
	defer func() {
		if t.Failed() {
			t.Log(server.logTail())
		}
	}()
	found := findingsOf(t, tokenzero, model, server.url, slices.Concat(flags, server.checkFlags, []string{"--timeout", "2m"})...)
	lockErrors(t, found, "testdata/engine", frontEnd+"-"+path.Base(model))
	return found
}

// wantError demands an error of a check in a case whose name holds part, with a reproduction that plays it.
func wantError(t *testing.T, found []finding.Finding, check, part string) {
	t.Helper()
	if !slices.ContainsFunc(found, func(f finding.Finding) bool {
		return f.Severity == finding.Error && f.Check == check && strings.Contains(f.Case, part) && strings.Contains(f.Repro.Command, "--vllm-engine")
	}) {
		t.Errorf("%s finds no error in a case called %s", check, part)
	}
}
