package stop

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/judge"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/check/internal/target"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/format/requests"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/internal/verdict/compare"
	"github.com/tokenzero/tokenzero/replay"
)

func plan(p *pass.Pass) ([]pass.Job, error) {
	type examples = []*corpus.Example
	basic, reasoned := p.Corpus.Basic, corpus.Thinks|corpus.Calls
	var (
		plain, plainReasoning = basic(corpus.NoTools, corpus.Says), basic(corpus.NoTools, corpus.Thinks|corpus.Says)
		answer, inJSON        = basic(corpus.Auto, corpus.Says), basic(corpus.JSONAnswer, corpus.Says)
		auto, autoReasoning   = basic(corpus.Auto, corpus.Calls), basic(corpus.Auto, reasoned)
		forced, named         = basic(corpus.Required, corpus.Calls), basic(corpus.Named, corpus.Calls)
		forcedReasoning       = basic(corpus.Required, reasoned)
	)
	var jobs []pass.Job
	for _, part := range []struct {
		name     string
		tier     corpus.Tier
		needs    target.Ability
		examples examples
		run      func(*pass.Trial, *generation.Generation) error
	}{
		{"sets", corpus.Core, 0, examples{plain, auto}, checkStopSets},
		{"every-step", corpus.Default, target.TriesGrammar,
			examples{autoReasoning, forcedReasoning, named, answer, inJSON}, checkStopSteps},
		{"grammar-text", corpus.Default, target.RunsXGrammar, examples{autoReasoning, forcedReasoning}, checkStopText},
		{"mask", corpus.Default, target.RunsXGrammar, examples{autoReasoning, named}, checkMasks},
		{"control", corpus.Default, target.RunsXGrammar, examples{forced}, checkControlTokens},
		{"stripped", corpus.Core, target.RunsXGrammar, examples{plainReasoning, auto, forced}, checkStripping},
		{"sizes", corpus.Core, 0, examples{autoReasoning}, checkSizes},
		{"padding", corpus.Default, target.RunsXGrammar | target.SetsPrompt, examples{plain, autoReasoning},
			checkPadding},
	} {
		for _, e := range part.examples {
			run := func(t *pass.Trial) error {
				if part.needs != 0 && !t.Target.Can(part.needs) {
					return t.Target.Need(part.needs)
				}
				g, err := t.Writer.Write(p.Strictly(e))
				if e.Turn() == reasoned && outcome.IsSkip(err) { // the model does not reason
					g, err = t.Writer.Write(p.Strictly(basic(e.Choice, corpus.Calls)))
				}
				if err != nil {
					return err
				}
				return part.run(t, g)
			}
			jobs = append(jobs, pass.Job{Name: part.name + "/" + e.Name, Tier: part.tier, Run: run})
		}
	}
	return jobs, nil
}

// checkStopSteps offers every stop token at every step: the whole turn must end, and no part of it may.
func checkStopSteps(t *pass.Trial, g *generation.Generation) error {
	verdict, err := t.Judge.Verdict(g)
	last := len(g.IDs) - 1
	switch {
	case err != nil:
		return err
	case verdict.Outcome == judge.NoGrammar:
		return judge.Absent(g)
	case verdict.Outcome == replay.Unconstrained, verdict.Index < last:
		return outcome.Coveredf("the grammar does not apply to this output, or forbids it")
	}
	if err := findEarlyStop(t, g); err != nil {
		return err
	}
	// A grammar may insist on the template's own stop token, and the case sets/ says if the stop set lacks it.
	if verdict.Outcome == replay.Accepted || !slices.Contains(g.Rendered.StopIDs, g.IDs[last]) {
		return nil
	}
	f, err := t.Judge.Explain(g, verdict)
	if err == nil {
		t.Report(g, cause.Rejected.With("end-of-turn").Prefixed("a complete turn cannot end: ", f))
	}
	return err
}

func findEarlyStop(t *pass.Trial, g *generation.Generation) error {
	from, to := unfinishedSpan(t.Pass, g)
	if from >= to {
		return nil
	}
	stopsAt := func(at, stop int) (*generation.Generation, bool, error) {
		cut := g.With(slices.Concat(g.IDs[:at], []int{stop}))
		admitted, err := t.Judge.Admits(cut, g)
		return cut, admitted, err
	}
	stop := g.IDs[len(g.IDs)-1]
	if !g.OnXGrammar() { // a grammar that we do not run ourselves must first show that it is there
		if _, unenforced, err := stopsAt(0, stop); err != nil || unenforced {
			return cmp.Or(err, outcome.Skipf("the request's grammar, if it has one, lets a turn end before it begins"))
		}
	}
	inArguments := min(max(g.Spelled().Through("port"), from), to-1)
	var everywhere [][2]int
	for at := from; at < to; at++ {
		for _, stop := range g.Rendered.StopIDs {
			everywhere = append(everywhere, [2]int{at, stop})
		}
	}
	places := slices.Clip(pass.Afford(t.Pass, pass.GrammarOf(g), everywhere, len(everywhere)))
	for _, place := range append(places, [2]int{inArguments, stop}) {
		at, stop := place[0], place[1]
		cut, admitted, err := stopsAt(at, stop)
		if err != nil {
			return err
		}
		if admitted && !keepsCalls(t.Pass, g, cut) {
			t.Report(cut, cause.StopTooEarly.Newf("the stop token %q may end the output %s, before %s is complete",
				t.Vocab.Text(stop), g.After(at), g.Owed()).At(at, stop))
			break
		}
	}
	return nil
}

// unfinishedSpan returns the positions in g at which its one call, or the JSON that was asked for, is begun or owed and
// not complete.
func unfinishedSpan(p *pass.Pass, g *generation.Generation) (from, to int) {
	body := g.IDs[:len(g.IDs)-1]
	switch {
	case len(g.Message.ToolCalls) == 0 && !g.Request.ResponseSchema().Given():
		return 0, 0
	case len(g.Message.ToolCalls) == 0:
		return 0, tokens.Spell(p.Vocab, body).Through(g.Message.ContentText())
	case !requests.ForcesCall(g.Request):
		begun := g.Message.ToolCalls[0].Name
		if calls := p.Syntax.Calls; calls.Trigger == "[" && calls.Python != nil { // "[tide" may still be content
			begun += calls.NameEnd
		}
		from = tokens.Spell(p.Vocab, body).Through(begun)
	}
	to = len(body)
	// What also ends a plain answer is the message's framing, which a grammar may leave optional.
	if plain, err := p.Writer.Write(p.Corpus.Basic(corpus.NoTools, corpus.Says)); err == nil {
		for other := len(plain.IDs) - 2; other >= 0 && to > 0 && plain.IDs[other] == body[to-1]; other-- {
			to--
		}
	}
	return max(from, 0), to
}

// keepsCalls reports whether the parser finds in cut all the calls of g, so that only optional markup is missing.
func keepsCalls(p *pass.Pass, g, cut *generation.Generation) bool {
	if len(g.Message.ToolCalls) == 0 || !strings.Contains(cut.Text(), corpus.Value) {
		return false
	}
	reply, err := p.Target.Derender(cut)
	return err == nil && !outcome.HasError(compare.Calls(g.Message.ToolCalls, reply.Message.ToolCalls))
}
