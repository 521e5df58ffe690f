package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/dev/shipped"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/model"
)

// An ending is how a command ended.
type ending struct {
	status int
	output string // stdout and stderr
}

// capped runs tokenzero in dir with 3 GB for each process and two minutes in all. Neither cap may be what ends it.
func capped(t *testing.T, dir, line string) ending {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	script := "exec tokenzero " + line
	info, _ := debug.ReadBuildInfo()
	if racing := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}); runtime.GOOS == "linux" && !racing {
		script = "ulimit -d 3000000; " + script // the race detector reserves far more
	}
	cmd := exec.CommandContext(ctx, "sh", "-c", script)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "HF_HUB_OFFLINE=1", "TOKENZERO_MODELS=")
	output, err := cmd.CombinedOutput()
	status := cmd.ProcessState.ExitCode()
	if status < 0 || status > 2 || bytes.Contains(output, []byte("goroutine ")) {
		t.Fatalf("tokenzero %s: %v\n%.2000s", line, err, output)
	}
	return ending{status, string(output)}
}

func (e ending) want(t *testing.T, status int, text string) {
	t.Helper()
	if e.status != status || !strings.Contains(e.output, text) {
		t.Errorf("want exit status %d and %q, got %d:\n%.2000s", status, text, e.status, e.output)
	}
}

func writeFile(t *testing.T, dir, name, content string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

// inputsFor returns a folder with what each command needs to handle one call of a
// tool: model/, request.json, tools.json, output.txt and cases.json.
func inputsFor(t *testing.T, parameters, arguments string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(filepath.Join(dir, "model"), os.DirFS(testenv.TinyModel())); err != nil {
		t.Fatal(err)
	}
	m, err := model.Open(t.Context(), filepath.Join(dir, "model"), model.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer m.Close()
	// The real schema goes in as text at the end, since it may be one that we refuse to read.
	const placeholder = `{"title":"placeholder"}`
	tool := chat.Tool{Name: "hostile", Parameters: chat.MustParse(placeholder)}
	x := shipped.Conversation{
		Variant: "required",
		Request: chat.Request{Messages: []chat.Message{{Role: "user", Content: new("Go.")}}, Tools: []chat.Tool{tool}, ToolChoice: chat.ToolChoice{Mode: chat.Required}},
		Message: chat.Message{Role: "assistant", Reasoning: new("Go."), ToolCalls: []chat.ToolCall{{Name: tool.Name, Arguments: arguments}}},
	}
	c, err := shipped.Record(m, x)
	if err != nil {
		t.Fatal(err)
	}
	f := cases.New(m)
	f.Vocab = m.Vocab()
	processor, err := m.Start(f.Setup(c))
	if err != nil {
		t.Fatal(err)
	}
	g, err := processor.Grammar()
	if err != nil {
		t.Fatal(err)
	}
	c.Grammar = &g
	for name, content := range map[string]string{
		"request.json": x.Request.Value().String(), "tools.json": chat.Array(tool.Value()).String(), "output.txt": c.Completion,
		"cases.json": chat.MustParse(string(f.Single(m.Vocab(), c).Encode())).String(),
	} {
		writeFile(t, dir, name, strings.ReplaceAll(content, placeholder, parameters))
	}
	return dir
}

// everyCommand reads the files of inputsFor.
var everyCommand = map[string]string{
	"replay":  "replay cases.json",
	"mutate":  "mutate cases.json",
	"explain": "explain cases.json",
	"grammar": "grammar --model ./model --outline request.json",
	"render":  "render --model ./model request.json",
	"parse":   "parse --model ./model --request request.json output.txt",
	"check":   "check --model ./model --tools tools.json --run 'required/tool-hostile-minimal'",
}

// holding returns the schema of an object with one required member.
func holding(key, value string) string {
	return fmt.Sprintf(`{"type":"object","properties":{%q:%s},"required":[%[1]q]}`, key, value)
}
