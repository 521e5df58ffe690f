package target

import (
	"context"
	"errors"
	"fmt"

	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/internal/target/script"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/internal/verdict/compare"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
	"github.com/tokenzero/tokenzero/replay"
)

// puppetJudge is the [judge.Judge] of a server that runs a puppet: its own mask lets a script out, or bends it.
type puppetJudge struct{ t *Target }

// Try plays g whole on the chat route.
// An error of the server after the model has written g is none here: it is the parser's.
func (t *Target) Try(g *generation.Generation) (script.Played, error) {
	played, err := call(t, func(ctx context.Context) (script.Played, error) {
		return t.player.Play(ctx, ScriptOf(g, openai.ChatRoute, nil))
	})
	if errors.Is(err, frontend.ErrRefused) {
		return played, t.blame("render", g.Parsed(), err)
	} else if played.Followed {
		return played, nil
	}
	return played, t.blame("derender", g.Parsed(), err)
}

func (j puppetJudge) Verdict(g *generation.Generation) (replay.Verdict, error) {
	played, err := j.t.Try(g)
	switch {
	case err != nil:
		return replay.Verdict{}, err
	case played.Followed:
		return replay.Verdict{Outcome: replay.Accepted, Index: len(g.IDs)}, nil
	}
	refused := min(tokens.CommonPrefix(played.Written, g.IDs), len(g.IDs)-1)
	return replay.Verdict{Outcome: replay.Rejected, Index: refused}, nil
}

func (j puppetJudge) Admits(g, like *generation.Generation) (bool, error) {
	// A refused token costs the server far more than a permitted one, so first play only a little past the difference.
	const beyond = 4
	if like != nil {
		if end := tokens.CommonPrefix(g.IDs, like.IDs) + beyond; end < len(g.IDs)-beyond {
			if played, err := j.t.Try(g.With(g.IDs[:end])); err != nil || !played.Followed {
				return false, err
			}
		}
	}
	played, err := j.t.Try(g)
	if err != nil || !played.Followed {
		return false, err
	}
	if played.Written == nil && g.Message != nil && outcome.HasError(compare.Messages(g.Expected(), played.Message)) {
		return false, outcome.Undecidedf("the server gives no logprobs, " +
			"and its answer does not show whether the grammar let this output through")
	}
	return true, nil
}

func (j puppetJudge) Explain(g *generation.Generation, verdict replay.Verdict) (finding.Finding, error) {
	played, err := j.t.Try(g) // the player remembers it
	if err != nil {
		return finding.Finding{}, err
	}
	f := cause.Rejected.Newf("the server's grammar keeps the model from writing %s; the server does not show at which token",
		outcome.Quoted(g.Text()))
	if at := verdict.Index; at < len(played.Written) {
		id := g.IDs[at]
		f = cause.Rejected.Newf("the server's grammar refuses token %d, %q (ID %d), %s", at, g.Vocab.Text(id), id, g.After(at))
		f = f.At(at, id)
		f.Expected, f.Actual = g.Vocab.Text(id), g.Vocab.Text(played.Written[at])
		if f.Actual != "" {
			f.Message += fmt.Sprintf(", so the model writes %q", f.Actual)
		}
	}
	f.Repro = &finding.Repro{Command: j.t.Command(g.Parsed())}
	return f, nil
}
