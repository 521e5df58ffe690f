package checktest_test

import (
	"testing"

	"github.com/tokenzero/tokenzero/check"
	"github.com/tokenzero/tokenzero/check/checktest"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/model"
)

// The function is the body of your test. examples/ollama has a whole one.
func Example() {
	_ = func(t *testing.T) {
		m, err := model.Open(t.Context(), "Qwen/Qwen3-0.6B", model.Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer m.Close()
		mine := frontend.Builtin{Model: m} // in its place, your value with Render, Derender or both

		checktest.Run(t, check.Options{Model: m, FrontEnd: mine})
		checktest.Snapshot(t, "testdata/snapshots", m, mine)
	}
}
