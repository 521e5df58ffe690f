package replay

import (
	"fmt"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/format/requests"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/internal/verdict/compare"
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
	if c.Request != nil {
		want = requests.Delivered(*c.Request, want)
	}
	return []finding.Result{s.result("delivered", c, compare.Messages(want, got)...)}, nil
}

// forbidden replays output that breaks its request, which the grammar must therefore refuse. The
// case's member "forbidden" names the cause to report if it does not.
func (s *Suite) forbidden(c cases.Case) ([]finding.Result, error) {
	named, _ := cause.Former(c.Extra.Get("forbidden").Text())
	admitted := cause.Of(named.Cause)
	if admitted == nil {
		return nil, fmt.Errorf("forbidden: %s is no cause", c.Extra.Get("forbidden"))
	}
	results, err := s.walk(c)
	if err != nil || results[0].Skipped != "" {
		return results, err
	}
	if _, known := s.Gate(c); !known {
		return []finding.Result{s.skipped("replay", c, "the end of reasoning is not known")}, nil
	}
	switch found := results[0].Findings; {
	case len(found) == 0:
		f := admitted.Newf("the grammar accepts output that the request rules out: %q",
			safetext.Head(c.Completion, 200))
		return []finding.Result{s.result("replay", c, f)}, nil
	case cause.Rejected.Is(found[0]):
		return []finding.Result{s.result("replay", c)}, nil
	}
	return results, nil
}
