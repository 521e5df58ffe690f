package grammars

import (
	"fmt"

	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/replay"
)

// With a puppet the grammar is hidden, and a walk is a try: the server's own mask lets the script out or bends it.

func (c *Grammars) walkHidden(g *generation.Generation) (replay.Verdict, error) {
	played, err := c.Target.Try(g)
	switch {
	case err != nil:
		return replay.Verdict{}, err
	case played.Followed:
		return replay.Verdict{Outcome: replay.Accepted, Index: len(g.IDs)}, nil
	}
	return replay.Verdict{Outcome: replay.Rejected, Index: min(tokens.CommonPrefix(played.Written, g.IDs), len(g.IDs)-1)}, nil
}

func (c *Grammars) explainHidden(g *generation.Generation, verdict replay.Verdict) (finding.Finding, error) {
	played, err := c.Target.Try(g) // the player remembers it
	if err != nil {
		return finding.Finding{}, err
	}
	at := verdict.Index
	f := cause.Rejected.Newf("the server's grammar keeps the model from writing %s; the server does not show at which token", outcome.Quoted(g.Text()))
	if at < len(played.Written) {
		where := "at the start"
		if at > 0 {
			where = fmt.Sprintf("after %q", safetext.Tail(g.Vocab.Decode(g.IDs[:at]), 48))
		}
		f = cause.Rejected.Newf("the server's grammar refuses token %d, %q (ID %d), %s", at, g.Vocab.Text(g.IDs[at]), g.IDs[at], where).At(at, g.IDs[at])
		f.Expected, f.Actual = g.Vocab.Text(g.IDs[at]), g.Vocab.Text(played.Written[at])
		if f.Actual != "" {
			f.Message += fmt.Sprintf(", so the model writes %q", f.Actual)
		}
	}
	f.Repro = &finding.Repro{Command: c.Target.Command(g.Parsed())}
	return f, nil
}
