//go:build peers

package peers

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hexops/autogold/v2"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/atomicfile"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
)

// A serverRun is what `tokenzero check` finds on a server for one model. Each
// entry is "CHECK CAUSE" and a part of a message.
type serverRun struct {
	model    string
	errors   map[string]string // some; testdata/render locks them all
	warnings map[string]string // some
}

var rustRuns = []serverRun{
	{model: "Qwen/Qwen3-0.6B", warnings: map[string]string{"schema escape-refused": `maxLength on a string forbids the escape \n`}},
	{model: "Qwen/Qwen3.5-4B", errors: map[string]string{
		"template rejected-with-no-arguments": `after "<tool_call>\n<function=tide>\n"`,
		"template rejected-with-boolean":      `"True"`,
		"template rejected-with-null":         `"None"`,
	}, warnings: map[string]string{"schema endless-whitespace": "2000 times"}},
	{model: "tencent/Hy3", errors: map[string]string{
		"schema keyword-dropped": "an undeclared key",
		"schema valid-refused":   "a further key",
	}, warnings: map[string]string{"schema values-untyped": "wrong type", "engaged second-call-left-to-parser": "parallel_tool_calls"}},
	{model: "google/gemma-4-E2B-it", errors: map[string]string{"template no-grammar-with-required-choice": "no grammar and no error"}},
	{model: "openai/gpt-oss-20b", errors: map[string]string{"template no-grammar-with-required-choice": "no grammar and no error"}},
	{model: "XiaomiMiMo/MiMo-V2.6-Flash-RL"},
	{model: "MiniMaxAI/MiniMax-M2.5"},
	{model: "deepseek-ai/DeepSeek-V4-Flash"},
	{model: "zai-org/GLM-4.7-Flash"},
	{model: "moonshotai/Kimi-K2.5"},
	{model: "moonshotai/Kimi-K3"},
	{model: "meta-llama/Llama-3.1-8B-Instruct"},
}

func TestCheckOnVLLMRust(t *testing.T) {
	tokenzero := buildCommand(t)
	for _, run := range rustRuns {
		t.Run(path.Base(run.model), func(t *testing.T) {
			run.verify(t, tokenzero, "rust", VLLMRust(t, filepath.Join(testenv.Models(t), run.model), "parameter"))
		})
	}
}

// TestCheckWithTheUsersTools runs the commands of docs/your-server.md.
func TestCheckWithTheUsersTools(t *testing.T) {
	const model = "Qwen/Qwen3.5-4B"
	url, saved, tokenzero := VLLMRust(t, filepath.Join(testenv.Models(t), model), "parameter"), t.TempDir(), buildCommand(t)
	found := findingsOf(t, tokenzero, model, url, "--tools", filepath.Join(testenv.Root(), "examples", "tools.json"), "--repro", saved)
	if !slices.ContainsFunc(found, func(f finding.Finding) bool {
		return f.Severity == finding.Error && strings.Contains(f.Case, "tool-list_ports")
	}) {
		t.Error("no error names the user's tool without parameters")
	}
	if output := reproduce(t, filepath.Join(saved, "error.template.rejected-with-no-arguments.sh"), filepath.Dir(tokenzero)); !bytes.Contains(output, []byte("structural_tag")) {
		t.Errorf("the curl line shows no grammar: %s", output)
	}
}

func buildCommand(t *testing.T) string {
	tokenzero := filepath.Join(t.TempDir(), "tokenzero")
	if output, err := exec.Command("go", "build", "-C", testenv.Root(), "-o", tokenzero, "./cmd/tokenzero").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return tokenzero
}

// findingsOf runs the command, and checks that its exit status fits its findings.
func findingsOf(t *testing.T, tokenzero, model, url string, flags ...string) []finding.Finding {
	_, found := reportOf(t, tokenzero, model, url, flags...)
	return found
}

// reportOf is findingsOf that also returns the JSON report. It keeps a copy in build/reports, to be read when a lock fails.
func reportOf(t *testing.T, tokenzero, model, url string, flags ...string) ([]byte, []finding.Finding) {
	cmd := exec.CommandContext(t.Context(), tokenzero, append([]string{"check", "--models", testenv.Models(t), "--model", model, "--url", url, "--format", "json"}, flags...)...)
	output, err := cmd.Output()
	if err := atomicfile.Write(filepath.Join(testenv.Root(), "build", "reports", t.Name()+".json"), output); err != nil {
		t.Error(err)
	}
	exit, exited := errors.AsType[*exec.ExitError](err)
	if exited && exit.ExitCode() != 1 {
		t.Fatalf("%v: %s\n%s", err, exit.Stderr, chat.MustParse(cmp.Or(string(output), "{}")).Get("errors"))
	}
	var report struct{ Findings []finding.Finding }
	if jsonErr := json.Unmarshal(output, &report); jsonErr != nil {
		t.Fatal(errors.Join(err, jsonErr))
	}
	if failed := (finding.Result{Findings: report.Findings}).Failed(); failed != exited {
		t.Errorf("errors found: %t, yet the command ends with %v", failed, err)
	}
	return output, report.Findings
}

// lockErrors compares the causes of a run's errors with a golden file. After -update, read each new one: -v prints them.
func lockErrors(t *testing.T, found []finding.Finding, dir, name string) {
	t.Helper()
	causes := map[string]bool{}
	for _, f := range found {
		if line := fmt.Sprintln(f.Check, f.Cause); f.Severity == finding.Error && !causes[line] {
			causes[line] = true
			t.Logf("%s %s, %s: %s; got %s", f.Check, f.Cause, f.Case, f.Message, f.Actual)
		}
	}
	autogold.ExpectFile(t, autogold.Raw("errors:\n"+strings.Join(slices.Sorted(maps.Keys(causes)), "")), autogold.Dir(dir), autogold.Name(name))
}

func (run serverRun) verify(t *testing.T, tokenzero, frontEnd, url string) {
	found := findingsOf(t, tokenzero, run.model, url)
	wantFindings(t, found, finding.Error, run.errors)
	wantFindings(t, found, finding.Warning, run.warnings)
	lockErrors(t, found, "testdata/render", frontEnd+"-"+path.Base(run.model))
}

// wantFindings demands for each "CHECK CAUSE" a finding whose message, or what the client got, holds the given part.
func wantFindings(t *testing.T, found []finding.Finding, severity finding.Severity, want map[string]string) {
	t.Helper()
	said := map[string]string{}
	for _, f := range found {
		if f.Severity == severity {
			said[f.Check+" "+f.Cause] += fmt.Sprintln(f.Message, f.Actual)
		}
	}
	for cause, part := range want {
		if !strings.Contains(said[cause], part) {
			t.Errorf("no %s %q says %q; got %q", severity, cause, part, said[cause])
		}
	}
}

// reproduce demands that a saved script finds its own cause again, and returns what it prints.
func reproduce(t *testing.T, script, binDir string) []byte {
	cmd := exec.CommandContext(t.Context(), "sh", script)
	cmd.Env = append(os.Environ(), "PATH="+binDir+":"+os.Getenv("PATH"))
	output, err := cmd.CombinedOutput()
	name := strings.Split(filepath.Base(script), ".") // error.CHECK.CAUSE.sh
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 1 || !bytes.Contains(output, []byte(name[1]+": "+name[2]+" (")) {
		t.Errorf("%s does not show its fault again: %v\n%s", filepath.Base(script), err, output[max(0, len(output)-1500):])
	}
	return output
}
