package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/internal/dev/testenv"
)

func TestTheArchitecturePageMapsEveryPackage(t *testing.T) {
	root := testenv.Root()
	page, err := os.ReadFile(filepath.Join(root, "docs", "architecture.md"))
	if err != nil {
		t.Fatal(err)
	}
	list := exec.CommandContext(t.Context(), "go", "list", "-f", "{{if .GoFiles}}{{.Dir}}{{end}}", "./...")
	list.Dir = root
	dirs, err := list.Output()
	if err != nil || len(dirs) == 0 {
		t.Fatalf("go list: %v", err)
	}
	for dir := range strings.Lines(string(dirs)) {
		name, _ := filepath.Rel(root, strings.TrimSpace(dir))
		name = strings.TrimPrefix(name, "check/internal/")
		floor, rest, _ := strings.Cut(name, "/")
		if group, _, _ := strings.Cut(rest, "/"); floor == "internal" || floor == "cmd" {
			floor += "/" + group
		}
		if floor != "examples" && !bytes.Contains(page, []byte("`"+floor+"`")) {
			t.Errorf("docs/architecture.md has no line for %s", name)
		}
	}
}
