package replay

import "testing"

func TestACallEndsReasoningThatNeverCloses(t *testing.T) {
	everywhere(t, func(t *testing.T, c *Compiler) {
		g := must(c.Compile(callFormat)).After("</think>")
		for _, test := range []struct {
			ids  []int
			want Verdict
		}{
			{spell("hm", callID, "\ntide", stopID), Verdict{Accepted, 9}},
			{spell("hm", callID, "\nzzz", stopID), Verdict{Rejected, 4}},
			{spell(callID, "?", thinkID, callID, "\ntide", stopID), Verdict{Accepted, 10}},
			{spell("hm", stopID), Verdict{Unconstrained, 3}},
		} {
			if got := must(g.Walk(test.ids)); got != test.want {
				t.Errorf("Walk(%v) = %v, want %v", test.ids, got, test.want)
			}
		}
	})
}
