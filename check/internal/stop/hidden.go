package stop

import (
	"cmp"
	"slices"

	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/session"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// PlanHidden lists the cases of the stop check for a server that shows neither its stop set nor its mask.
func PlanHidden(s *session.Session) ([]session.Job, error) {
	return []session.Job{{Name: "inside-call/required/one-call", Run: func(t *session.Trial) error {
		g, err := t.Witness.Parsable(s.Corpus.Named("required/one-call"))
		if err != nil {
			return err
		}
		stop := g.IDs[len(g.IDs)-1]
		comesOut := func(at int) (*generation.Generation, bool, error) {
			cut := g.With(slices.Concat(g.IDs[:at], []int{stop}))
			played, err := t.Target.Try(cut)
			return cut.Parsed(), played.Followed, err
		}
		if _, out, err := comesOut(0); err != nil || out {
			return cmp.Or(err, outcome.Skipf("the server does not enforce tool_choice, which the engaged check reports"))
		}
		at := tokens.Spell(t.Vocab, g.IDs).Through("port")
		if at < 0 {
			return outcome.Skipf("the template does not write the argument's key")
		}
		cut, out, err := comesOut(at)
		if out {
			t.Report(cut, cause.StopTooEarly.Newf("the stop token %q may end the output %s, before the call is complete",
				t.Vocab.Text(stop), t.AfterTokens(g.IDs[:at])).At(at, stop))
		}
		return err
	}}}, nil
}
