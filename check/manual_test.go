package check

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/internal/dev/testenv"
)

// The page is its own text up to the list of checks, and then each check's section.
func TestTheManualHasEachChecksSection(t *testing.T) {
	const heading = "## The checks\n"
	path := filepath.Join(testenv.Root(), "docs", "checks.md")
	stored, err := os.ReadFile(path)
	page, _, found := strings.Cut(string(stored), heading)
	if err != nil || !found {
		t.Fatalf("%s has no heading %q: %v", path, heading, err)
	}
	page += heading
	for _, c := range table {
		page += fmt.Sprintf("\n### %s\n\n%s\n%s", c.Name, c.Doc, c.Manual)
	}
	if os.Getenv("TOKENZERO_UPDATE") == "1" {
		err = os.WriteFile(path, []byte(page), 0o644)
	} else if page != string(stored) {
		err = errors.New("docs/checks.md is out of date: run TOKENZERO_UPDATE=1 go test ./check -run Manual")
	}
	if err != nil {
		t.Error(err)
	}
}
