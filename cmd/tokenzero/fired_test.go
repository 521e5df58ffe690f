//go:build fired

package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// TestEveryCauseFired reads what the other tests recorded, so `make test` runs it last.
func TestEveryCauseFired(t *testing.T) {
	folder := os.Getenv(cause.FiredVariable)
	if folder == "" {
		t.Fatalf("%s must name the folder in which the other tests recorded their causes", cause.FiredVariable)
	}
	for _, c := range cause.All() {
		if _, err := os.Stat(filepath.Join(folder, c.Name)); err != nil {
			t.Errorf("no check returned %s in any test; write one in which it fires", c.Name)
		}
	}
}
