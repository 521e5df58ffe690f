// Package testmodel opens models for tests, and closes them afterwards.
package testmodel

import (
	"testing"

	"github.com/tokenzero/tokenzero/internal/testenv"
	"github.com/tokenzero/tokenzero/model"
)

// Tiny returns the committed model.
func Tiny(t testing.TB) *model.Model { return open(t, testenv.TinyModel(), "") }

// Real returns a model by its hub name from TOKENZERO_MODELS, or skips the test.
func Real(t testing.TB, name string) *model.Model { return open(t, name, testenv.Models(t)) }

func open(t testing.TB, name, dir string) *model.Model {
	t.Helper()
	m, err := model.Open(t.Context(), name, model.Options{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.Close)
	return m
}
