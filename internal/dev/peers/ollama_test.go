//go:build peers

package peers

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/internal/dev/testenv"
)

// TestOllamaParsers runs the example, which is a module of its own so that Ollama is no dependency of ours.
func TestOllamaParsers(t *testing.T) {
	t.Parallel()
	testenv.Models(t)
	cmd := exec.CommandContext(t.Context(), "go", "test", "-C", filepath.Join(testenv.Root(), "examples", "ollama"), "-count=1", "-v")
	if !testenv.Full() {
		cmd.Args = append(cmd.Args, "-run", "/(tiny-model|Qwen3.5-4B)")
	}
	out, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(out), "--- PASS: TestParsers/Qwen3.5-4B/values") {
		t.Fatalf("%v\n%s", err, out)
	}
}
