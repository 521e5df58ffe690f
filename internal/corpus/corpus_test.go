package corpus_test

import (
	"testing"

	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
)

func TestEachExampleHasANameOfItsOwn(t *testing.T) {
	c, err := corpus.New(testmodel.Tiny(t))
	if err != nil {
		t.Fatal(err)
	}
	seen := map[string]bool{}
	for _, e := range c.Examples {
		if seen[e.Name] {
			t.Errorf("two examples are called %s", e.Name)
		}
		seen[e.Name] = true
	}
}
