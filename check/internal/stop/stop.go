// Package stop checks that stop, special and padding tokens keep their place.
package stop

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/check/internal/corpus"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/grammarwalk"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/session"
	"github.com/tokenzero/tokenzero/internal/format/requests"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/internal/verdict/compare"
	"github.com/tokenzero/tokenzero/replay"
)

// Plan lists the cases of the stop check.
func Plan(s *session.Session) ([]session.Job, error) {
	var jobs []session.Job
	for _, part := range []struct {
		name     string
		examples []string
		run      func(*session.Trial, *generation.Generation) error
	}{
		{"sets", []string{"no-tools/answer", "auto/one-call"}, checkStopSets},
		{"every-step", []string{"auto/reasoning", "required/reasoning", "named/one-call", "auto/answer", "response-format/schema"}, checkStopSteps},
		{"grammar-text", []string{"auto/reasoning", "required/reasoning"}, checkStopText},
		{"mask", []string{"auto/reasoning", "named/one-call"}, checkMasks},
		{"control", []string{"required/one-call"}, checkControlTokens},
		{"stripped", []string{"no-tools/reasoning", "auto/one-call", "required/one-call"}, checkStripping},
		{"sizes", []string{"auto/reasoning"}, checkSizes},
		{"padding", []string{"no-tools/answer", "auto/reasoning"}, checkPadding},
	} {
		for _, name := range part.examples {
			jobs = append(jobs, session.Job{Name: part.name + "/" + name, Run: func(t *session.Trial) error {
				g, err := t.Witness.Generate(s.Corpus.Named(name))
				if choice, ok := strings.CutSuffix(name, "/reasoning"); ok && choice != "no-tools" && outcome.IsSkip(err) {
					g, err = t.Witness.Generate(s.Corpus.Named(choice + "/one-call")) // the model does not reason
				}
				if err != nil {
					return err
				}
				return part.run(t, g)
			}})
		}
	}
	return jobs, nil
}

// checkStopSteps offers every stop token at every step: the whole turn must end, and no part of it may.
func checkStopSteps(t *session.Trial, g *generation.Generation) error {
	body := g.IDs[:len(g.IDs)-1]
	return t.Grammars.WithCursor(g, func(c *grammarwalk.Cursor) error {
		if ok, err := c.Takes(body); err != nil {
			return err
		} else if _, opened := c.Start(body); !ok || !opened {
			return outcome.Skipf("the grammar does not apply to this output, or forbids it")
		}
		if err := findEarlyStop(t, g, c); err != nil {
			return err
		}
		// A grammar may insist on the template's own stop token, and the case sets/ says if the stop set lacks it.
		verdict, err := t.Grammars.Walk(g)
		if err != nil || verdict.Outcome == replay.Accepted || !slices.Contains(g.Rendered.StopIDs, g.IDs[len(body)]) {
			return err
		}
		f, err := t.Grammars.Explain(g, verdict)
		if err == nil {
			f = cause.Rejected.With("end-of-turn").Prefixed("a complete turn cannot end: ", f)
			t.Report(g, f)
		}
		return err
	})
}

func findEarlyStop(t *session.Trial, g *generation.Generation, c *grammarwalk.Cursor) error {
	from, to := unfinishedSpan(t.Session, g)
	for at := from; at < to; at++ {
		if _, opened := c.Start(g.IDs[:at]); !opened {
			continue // the engine applies no mask yet
		}
		for _, stop := range g.Rendered.StopIDs {
			cut := g.With(slices.Concat(g.IDs[:at], []int{stop}))
			if ok, err := c.Admits(cut.IDs); err != nil {
				return err
			} else if ok && !keepsCalls(t.Session, g, cut) {
				t.Report(cut, cause.StopTooEarly.Newf("the stop token %q may end the output %s, before %s is complete",
					t.Vocab.Text(stop), t.AfterTokens(g.IDs[:at]), g.Owed()).At(at, stop))
				return nil
			}
		}
	}
	return nil
}

// unfinishedSpan returns the positions in g at which its one call, or the JSON that was asked for, is begun or owed and not complete.
func unfinishedSpan(s *session.Session, g *generation.Generation) (from, to int) {
	body := g.IDs[:len(g.IDs)-1]
	switch {
	case len(g.Message.ToolCalls) == 0 && !g.Request.ResponseSchema().Given():
		return 0, 0
	case len(g.Message.ToolCalls) == 0:
		return 0, tokens.Spell(s.Vocab, body).Through(g.Message.ContentText())
	case !requests.ForcesCall(g.Request):
		begun := g.Message.ToolCalls[0].Name
		if calls := s.Syntax.Calls; calls.Trigger == "[" && calls.Python != nil { // "[tide" may still be content
			begun += calls.NameEnd
		}
		from = tokens.Spell(s.Vocab, body).Through(begun)
	}
	to = len(body)
	// What also ends a plain answer is the message's framing, which a grammar may leave optional.
	if plain, err := s.Witness.Generate(s.Corpus.Named("no-tools/answer")); err == nil {
		for other := len(plain.IDs) - 2; other >= 0 && to > 0 && plain.IDs[other] == body[to-1]; other-- {
			to--
		}
	}
	return max(from, 0), to
}

// keepsCalls reports whether the parser finds in cut all the calls of g, so that only optional markup is missing.
func keepsCalls(s *session.Session, g, cut *generation.Generation) bool {
	if len(g.Message.ToolCalls) == 0 || !strings.Contains(cut.Text(), corpus.Value) {
		return false
	}
	reply, err := s.Target.Derender(cut)
	return err == nil && !outcome.HasError(compare.Calls(g.Message.ToolCalls, reply.Message.ToolCalls))
}
