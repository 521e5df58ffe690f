// Package gotest shows how a Go module replays cases in its own tests.
package gotest

import (
	"testing"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/replay"
)

func TestReplay(t *testing.T) {
	files, err := cases.Shipped() // or your own: cases.ReadAll("testdata")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		results, err := replay.File(t.Context(), file, replay.Options{})
		if err != nil {
			t.Fatal(err)
		}
		for _, result := range results {
			if result.Failed() {
				t.Errorf("%s: %s", result.Case, result.Findings[0].Message)
			}
		}
	}
}
