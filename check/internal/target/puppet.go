package target

import (
	"errors"

	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/judge"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/base/memo"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/internal/target/script"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/internal/verdict/compare"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
	"github.com/tokenzero/tokenzero/replay"
)

// puppetJudge is the [judge.Judge] of a server that runs a puppet: its own mask lets a script out, or bends it.
// Where the server shows its grammar, XGrammar's reading of that saves runs, but never makes a finding alone.
type puppetJudge struct {
	t       *Target
	applied memo.Map[string, bool] // by request: the server refused the first output that the grammar's text refuses
}

// Try plays g whole on the chat route.
// An error of the server after the model has written g is none here: it is the parser's.
func (t *Target) Try(g *generation.Generation) (script.Played, error) {
	played, err := t.Only("", Plays).Play(ScriptOf(g, openai.ChatRoute, nil))
	t.recordPlayed(g, played, err)
	if errors.Is(err, frontend.ErrRefused) {
		return played, t.blame("render", g.Parsed(), err)
	} else if played.Followed {
		return played, nil
	}
	return played, t.blame("derender", g.Parsed(), err)
}

func (j *puppetJudge) Verdict(g *generation.Generation) (replay.Verdict, error) {
	// Each refused token costs the server far more than a permitted one, so end the script at the first.
	expected, err := j.t.XGrammar.Verdict(g)
	if err == nil && expected.Outcome == replay.Rejected {
		if verdict, err := j.play(cutAfter(g, expected.Index)); err != nil || verdict.Outcome == replay.Rejected {
			return verdict, err
		}
	}
	return j.play(g)
}

// cutAfter returns g up to a token, where max_tokens ends it even if that is a stop token.
func cutAfter(g *generation.Generation, index int) *generation.Generation {
	cut := g.With(g.IDs[:index+1])
	cut.Finish = "length"
	return cut
}

func (j *puppetJudge) play(g *generation.Generation) (replay.Verdict, error) {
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

func (j *puppetJudge) Admits(g, like *generation.Generation) (bool, error) {
	inText, err := j.t.XGrammar.Admits(g, like)
	switch {
	case err != nil: // there is no text to go by
	case inText && like == nil:
		return true, nil
	case !inText && like != nil:
		applied, err := j.applied.Get(g.Request.Value().String(), func() (bool, error) {
			verdict, err := j.Verdict(g)
			return judge.Forbids(verdict), err
		})
		if applied || err != nil {
			return false, err
		}
	}
	const beyond = 4 // tokens past the difference, within which a grammar mostly refuses
	if like != nil && !inText {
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
	if played.Written == nil && g.Message != nil && compare.Differ(g.Expected(), played.Message) {
		return false, outcome.Undecidedf("the server gives no logprobs, " +
			"and its answer does not show whether the grammar let this output through")
	}
	return true, nil
}

func (j *puppetJudge) Explain(g *generation.Generation, verdict replay.Verdict) (finding.Finding, error) {
	// What the puppet writes after a refusal is only its second choice, so the reproduction ends there.
	at, id := verdict.Index, g.IDs[verdict.Index]
	shown := cutAfter(g, at)
	played, err := j.t.Try(shown)
	if err != nil {
		return finding.Finding{}, err
	}
	f := cause.Rejected.Newf("the server's grammar refuses token %d, %q (ID %d), %s", at, g.Vocab.Text(id), id,
		g.After(at)).
		At(at, id)
	if played.Followed || played.Written == nil {
		shown, f = g, cause.Rejected.Newf("the server's grammar keeps the model from writing %s; "+
			"the server does not show at which token", safetext.Quoted(g.Text()))
	} else if inText, err := j.t.XGrammar.Verdict(g); err == nil && inText == verdict {
		if f, err = j.t.XGrammar.Explain(g, verdict); err != nil { // it says what the grammar allows there
			return f, err
		}
	}
	f.Repro = &finding.Repro{Command: j.t.Command(shown.Parsed())}
	return f, nil
}
