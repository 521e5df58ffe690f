package replay

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// contextBytes is how much of the text before a token a finding quotes.
const contextBytes = 48

// Explain turns the verdict on a generation that was not accepted into a
// finding, without check or case. It names the token, the text just before it,
// and what the grammar allowed there instead.
func (g *Grammar) Explain(ids []int, v Verdict) (finding.Finding, error) {
	repro := &finding.Repro{Outline: g.format.Outline(), Tokens: tokens.Listed(g.vocab, ids)}
	f := finding.Finding{Repro: repro}
	if c := cause.Of(string(v.Outcome)); c != nil { // each outcome but Accepted is the name of a cause
		f = c.Recast(f)
	}
	start, opened := g.Start(ids)
	switch {
	case v.Outcome == Unconstrained:
		f.Message = fmt.Sprintf("reasoning never closes with %q, so the grammar never applies", g.closer)
		return f, nil
	case v.Outcome == Accepted, !opened, v.Index < start, v.Index > len(ids),
		v.Index == len(ids) && v.Outcome != Unterminated:
		return finding.Finding{}, fmt.Errorf("%s at %d is no failure of a generation of %d tokens",
			v.Outcome, v.Index, len(ids))
	case len(ids) == 0:
		f.Message = "the generation is empty, so nothing terminates the matcher"
		return f, nil
	}

	at := min(v.Index, len(ids)-1)
	f = f.At(at, ids[at])
	f.Actual = g.vocab.Text(ids[at])
	token := fmt.Sprintf("token %d, %q (ID %d), %s", at, f.Actual, ids[at], place(g.vocab.Decode(ids[:at])))
	switch v.Outcome {
	case MaskOnly:
		f.Message = "the mask allows " + token + ", but the matcher refuses it"
	case AcceptOnly:
		f.Message = "the mask forbids " + token + ", but the matcher accepts it"
	case AfterStop:
		f.Message = token + ", follows the stop token that terminated the matcher"
	case Unterminated:
		f.Message = fmt.Sprintf("the last %s, does not terminate the matcher: the stop set is %v", token, g.stops)
	default:
		allowed, err := g.allowedAt(ids[start:at], ids[at])
		if err != nil {
			return finding.Finding{}, err
		}
		f.Expected = allowed.String()
		f.Message = "the grammar rejects " + token + "; it allows " + f.Expected
		switch {
		case slices.Contains(g.stops, ids[at]) && strings.HasPrefix(f.Expected, "any text"):
			f.Message += ", but that token is in the stop set"
		case f.Actual == "" && !slices.Contains(g.stops, ids[at]):
			f.Message += ", and the vocabulary has no token with that ID"
		case allowed.Stop && at == len(ids)-1:
			f.Message += fmt.Sprintf(", and the stop set is %v", g.stops)
		}
	}
	return f, nil
}

func place(before string) string {
	if before == "" {
		return "at the start"
	}
	return fmt.Sprintf("after %q", safetext.Tail(before, contextBytes))
}

// allowedAt describes what the grammar takes after prefix, in place of a token that it rejects.
func (g *Grammar) allowedAt(prefix []int, rejected int) (Allowed, error) {
	m := g.NewMatcher()
	defer m.Close()
	if _, err := m.Feed(prefix); err != nil {
		return Allowed{}, err
	}
	if slices.Contains(g.stops, rejected) { // A stop token is refused as a stop, so its text explains nothing.
		return m.Allowed("")
	}
	return m.Allowed(g.vocab.Text(rejected))
}
