//go:build peers

package peers

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/target/launch"
)

// Each fault is absent with the sound flags, and with the others the remedy names the flag.
func TestAFlagThatARemedyNamesCuresItsFault(t *testing.T) {
	t.Parallel()
	narrow := []string{"--only", "values,engaged", "--run", "/auto/(one-call|reasoning)$"}
	for server, broken := range map[string][][3]string{
		"llama-cpp": {
			{"--reasoning-format none", "content-added reasoning-lost", "without --reasoning-format none"},
			{"--skip-chat-parsing", "call-lost", "without --skip-chat-parsing"},
		},
		"vllm-rs": {
			{"--reasoning-parser none", "content-added reasoning-lost", "without --reasoning-parser none"},
			{"--tool-call-parser none", "call-lost request-refused", "without --tool-call-parser none"},
		},
	} {
		t.Run(server, func(t *testing.T) {
			command := serverCommand(t, server, qwen3)
			sound := checked(t, qwen3, narrow, command)
			for _, b := range broken {
				v := checked(t, qwen3, narrow, slices.Concat(command, strings.Fields(b[0])))
				if sound.has(b[1]) || !v.has(b[1]) || !strings.Contains(v.text, "Start the server "+b[2]) {
					t.Errorf("with %s:\n%s\nand without:\n%s", b[0], v.text, sound.text)
				}
			}
		})
	}
}

// The maintainer starts the server as the folder says, and has neither tokenzero nor the model's files.
func TestAReproductionFailsUntilItsFaultIsMended(t *testing.T) {
	t.Parallel()
	saved, command := t.TempDir(), append(serverCommand(t, "llama-cpp", qwen3), "--skip-chat-parsing")
	checked(t, qwen3, []string{"--only", "values", "--run", "/auto/one-call$", "--repro", saved}, command)
	folder := filepath.Join(saved, "error.values.call-lost")
	readme, err := os.ReadFile(filepath.Join(folder, "README.md"))
	line := regexp.MustCompile(`(?m)^llama-server .*`).Find(readme)
	if err != nil || line == nil || strings.Contains(string(readme), testenv.Root()) {
		t.Fatalf("%v\n%s", err, readme)
	}
	for want, line := range []string{strings.Replace(string(line), " --skip-chat-parsing", "", 1), string(line), ""} {
		port, err := launch.FreePort()
		if err != nil {
			t.Fatal(err)
		}
		url := "http://127.0.0.1:" + port
		if line != "" {
			server := exec.Command("sh", "-c", strings.Replace(line, "8080", port, 1))
			server.Dir = folder
			server.Env = append(os.Environ(), "PATH="+Path(t)+":/usr/bin:/bin")
			await(t, server, url)
		}
		script := exec.CommandContext(t.Context(), "sh", filepath.Join(folder, "run.sh"))
		script.Env = []string{"PATH=/usr/bin:/bin", "TOKENZERO_URL=" + url}
		output, err := script.CombinedOutput()
		if _, ran := errors.AsType[*exec.ExitError](err); !ran && err != nil || script.ProcessState.ExitCode() != want {
			t.Errorf("with %q: got %v, want exit status %d\n%s", line, err, want, output)
		}
		if want == 1 && !strings.Contains(string(output), "the model wrote: <tool_call>") {
			t.Errorf("it does not prove what the model wrote:\n%s", output)
		}
	}
}

func TestTheFirstScreenNamesTheToolThatLosesWhitespace(t *testing.T) {
	t.Parallel()
	flags := []string{"--tools", testenv.Data(t, "tools", "mcp-filesystem.json"), "--only", "values", "--run", "write_file"}
	v := checked(t, qwen35, flags, serverCommand(t, "llama-cpp", qwen35))
	opening, _, _ := strings.Cut(v.text, "\n\n")
	if !regexp.MustCompile(`your tools: .*write_file.*loses leading whitespace`).MatchString(opening) {
		t.Error(v.text)
	}
}
