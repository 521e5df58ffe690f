package replay

import (
	"fmt"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/compare"
	"github.com/tokenzero/tokenzero/internal/requests"
)

// delivered judges the message that a front end made of the case's tokens, which the reproduction
// of a parser's fault holds. Our own parser reads those tokens well, so without it the file would pass.
func (s *Suite) delivered(c cases.Case) ([]finding.Result, error) {
	stored := c.Extra.Get("delivered")
	if !stored.Given() || c.Message == nil {
		return nil, nil
	}
	got, err := chat.DecodeMessage(stored)
	if err != nil {
		return nil, fmt.Errorf("delivered: %w", err)
	}
	want := *c.Message
	if c.Request != nil && requests.HidesReasoning(*c.Request) {
		want.Reasoning = nil
	}
	return []finding.Result{s.result("delivered", c, compare.Messages(want, got)...)}, nil
}
