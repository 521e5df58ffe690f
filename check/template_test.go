package check

import (
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
)

func TestForcedCallWithoutGrammar(t *testing.T) {
	faulty{model: tiny(t), rendered: func(_ chat.Request, r *frontend.Rendered) error {
		r.Grammar = nil
		return nil
	}}.catches(t, "no-grammar-with-required-choice", "template")
}
