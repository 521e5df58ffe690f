package check_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tokenzero/tokenzero/check"
	"github.com/tokenzero/tokenzero/check/internal/rig"
	"github.com/tokenzero/tokenzero/frontend"
)

func TestTheRunnerSaysWhichNeedIsUnmet(t *testing.T) {
	m := rig.Tiny(t)
	parser := struct{ frontend.Derenderer }{frontend.Builtin{Model: m}}
	for name, want := range map[string]string{
		"schema":           "the front end does not show its grammar",
		"prompt":           "the front end does not show its prompt",
		"responses-stream": "the front end does not generate: it is no server",
	} {
		for _, r := range rig.Run(t, check.Options{Model: m, FrontEnd: parser, Only: []string{name}}) {
			if r.Skipped != want {
				t.Fatalf("%s, %s is skipped for %q, want %q", name, r.Case, r.Skipped, want)
			}
		}
	}
}

func TestAPointerToTheBuiltinFrontEndGetsTheSameChecks(t *testing.T) {
	m := rig.Tiny(t)
	only := []string{"entry-point-parity", "responses-stream"}
	byValue := rig.Run(t, check.Options{Model: m, FrontEnd: frontend.Builtin{Model: m}, Only: only})
	rig.WantSound(t, byValue)
	if diff := cmp.Diff(byValue, rig.Run(t, check.Options{Model: m, FrontEnd: &frontend.Builtin{Model: m}, Only: only})); diff != "" {
		t.Error(diff)
	}
}
