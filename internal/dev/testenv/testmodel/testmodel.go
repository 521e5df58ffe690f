// Package testmodel opens models for tests, and closes them afterwards.
package testmodel

import (
	"testing"

	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/model"
)

// Tiny returns the committed model.
func Tiny(t testing.TB) *model.Model { return Open(t, testenv.TinyModel(), model.Options{}) }

// Real returns a model by its hub name from TOKENZERO_MODELS, or skips the test.
func Real(t testing.TB, name string) *model.Model {
	return Open(t, name, model.Options{Dir: testenv.Models(t)})
}

// Open returns any model.
func Open(t testing.TB, name string, options model.Options) *model.Model {
	t.Helper()
	m, err := model.Open(t.Context(), name, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.Close)
	return m
}
