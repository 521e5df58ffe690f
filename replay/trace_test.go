package replay

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tokenzero/tokenzero/grammar"
)

func TestTraceSaysWhatSteppingTokenByTokenSays(t *testing.T) {
	format := grammar.Sequence(grammar.Regex(`[a-z]*;[0-9]*;( ab)*`), callFormat)
	long := strings.Repeat("harbour", traceBatch/3) + ";1234;" + strings.Repeat(" ab", 300)
	everywhere(t, func(t *testing.T, c *Compiler) {
		g := must(c.Compile(format))
		for _, ids := range [][]int{spell(long, callID, "\nwind", stopID, "x"), spell("port;8x9")} {
			stepped := g.NewMatcher()
			var want []Step
			for _, id := range ids {
				mask := must(stepped.Mask())
				step := Step{Allowed: must(stepped.Allowed("")).String(), MaskSize: mask.Count(), InMask: mask.Has(id), Accepted: must(stepped.Accept(id))}
				want = append(want, step)
				if !step.Accepted || stepped.Terminated() {
					break
				}
			}
			traced := g.NewMatcher()
			if diff := cmp.Diff(want, must(traced.Trace(ids))); diff != "" || len(want) != len(ids)-1 || traced.Terminated() != stepped.Terminated() {
				t.Errorf("%d steps for %d tokens; (-stepped +traced):\n%s", len(want), len(ids), diff)
			}
		}
	})
}
