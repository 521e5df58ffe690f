package check

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
)

func TestTheManualListsEachCheckAsItIsDeclared(t *testing.T) {
	want := "| check | shows | needs |\n|---|---|---|\n"
	for _, c := range All() {
		want += fmt.Sprintf("| `%s` | %s | %s |\n", c.Name, c.Doc, c.Needs())
	}
	manual, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "checks.md"))
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(string(manual), want+"\n") {
		t.Errorf("docs/checks.md should hold this table:\n%s", want)
	}
}

func TestTheRunnerSaysWhichNeedIsUnmet(t *testing.T) {
	m := tiny(t)
	parser := struct{ frontend.Derenderer }{frontend.Builtin{Model: m}}
	for check, want := range map[string]string{
		"schema":           "the front end does not show its grammar",
		"prompt":           "the front end does not show its prompt",
		"responses-stream": "the front end does not generate: it is no server",
	} {
		for _, r := range runChecks(t, Options{Model: m, FrontEnd: parser, Only: []string{check}}) {
			if r.Skipped != want {
				t.Fatalf("%s, %s is skipped for %q, want %q", check, r.Case, r.Skipped, want)
			}
		}
	}
}

func TestAPointerToTheBuiltinFrontEndGetsTheSameChecks(t *testing.T) {
	m := tiny(t)
	only := []string{"entry-point-parity", "responses-stream"}
	byValue := runChecks(t, Options{Model: m, FrontEnd: frontend.Builtin{Model: m}, Only: only})
	wantSound(t, byValue)
	if diff := cmp.Diff(byValue, runChecks(t, Options{Model: m, FrontEnd: &frontend.Builtin{Model: m}, Only: only})); diff != "" {
		t.Error(diff)
	}
}
