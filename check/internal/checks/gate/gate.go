package gate

import (
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/judge"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/check/internal/target"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/bridge/grammarwalk"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/format/requests"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/internal/verdict/compare"
	"github.com/tokenzero/tokenzero/replay"
)

// MaxBatch is the most tokens that speculative decoding accepts in one step.
const MaxBatch = 8

func plan(p *pass.Pass) ([]pass.Job, error) {
	var jobs []pass.Job
	add := func(part string, tier corpus.Tier, e *corpus.Example, run func(*pass.Trial, *generation.Generation) error) {
		jobs = append(jobs, pass.Job{Name: part + "/" + e.Name, Tier: tier, Run: func(t *pass.Trial) error {
			g, err := t.Writer.Write(p.Strictly(e))
			if err != nil {
				return err
			}
			return run(t, g)
		}})
	}
	for _, e := range p.Corpus.Where(decidesOwner) {
		add("owner", corpus.Core, e, checkOwner)
	}
	add("batches", corpus.Default, p.Corpus.Basic(corpus.Named, corpus.Thinks|corpus.Calls), checkBatches)
	return jobs, nil
}

// decidesOwner picks the examples whose prompts leave reasoning open or closed in each way, before a constrained
// answer.
func decidesOwner(e *corpus.Example) bool {
	switch {
	case e.Strict() || len(e.Request.Tools) > 1 || !e.HasPlainValues():
		return false
	case e.Choice == corpus.Required:
		return e.Varies != corpus.Setting && !e.Turn().Has(corpus.CallsAgain)
	case e.Choice == corpus.JSONAnswer:
		return e.Turn().Has(corpus.Thinks)
	}
	return e.Varies == corpus.TurnShape && e.Turn() == corpus.Thinks|corpus.Calls
}

// reasoningEnd returns how many of g's tokens are reasoning, its closer included, or 0.
func reasoningEnd(p *pass.Pass, g *generation.Generation) int {
	if !g.Reasons || p.Markup.Closer == "" {
		return 0
	}
	return max(g.Spelled().Through(p.Markup.Closer), 0)
}

// checkOwner replays g as the engine would, and where that fails, in the other way too.
func checkOwner(t *pass.Trial, g *generation.Generation) error {
	if t.Masks == nil {
		return t.Target.Need(target.RunsXGrammar)
	}
	verdict, err := t.Judge.Verdict(g)
	if err != nil {
		return err
	}
	if verdict.Outcome == judge.NoGrammar {
		return judge.Absent(g)
	}
	end := reasoningEnd(t.Pass, g)
	// A call would start the grammar, but nothing forces one.
	if g.Waits() && !strings.Contains(g.Text(), t.Markup.Closer) {
		verdict.Outcome = replay.Unconstrained
	}
	if verdict.Outcome == replay.Accepted {
		return checkProse(t, g, end)
	}
	compiled, err := t.Masks.Compile(g.Rendered)
	if err != nil {
		return err
	}
	verdicts, err := compiled.WalkAll([][]int{g.IDs, g.IDs[end:], g.IDs[g.AfterBlanks(end):]})
	if err != nil {
		return judge.Blame(g, err)
	}
	fromZero := verdicts[0].Outcome == replay.Accepted
	afterReasoning := !g.Waits() && end > 0 &&
		(verdicts[1].Outcome == replay.Accepted || verdicts[2].Outcome == replay.Accepted)

	var f finding.Finding
	at := min(verdict.Index, len(g.IDs)-1)
	switch {
	case verdict.Outcome == replay.Unconstrained:
		f = cause.Unconstrained.With("no-reasoning").
			Newf("the engine waits for %q, which this turn does not write, so the grammar never applies",
				t.Markup.Closer).
			At(0, g.IDs[0])
	case g.Waits() && fromZero && end > 0:
		f = cause.Unconstrained.With("reasoning").
			Newf("the engine holds the grammar back until %q, and the grammar then waits for a second one: "+
				"it takes the call for reasoning, and the turn cannot end", t.Markup.Closer).
			At(end-1, g.IDs[end-1])
	case afterReasoning:
		f = cause.Rejected.With("reasoning").
			Newf("the grammar describes only what follows %q, yet the engine applies it from token zero, "+
				"so the model cannot reason", t.Markup.Closer).
			At(at, g.IDs[at])
	default:
		return outcome.Coveredf("the grammar forbids this output, whoever owns reasoning")
	}
	t.Report(g, f)
	return nil
}

// checkProse ends a turn that owes a call or JSON with prose straight after reasoning.
func checkProse(t *pass.Trial, g *generation.Generation, end int) error {
	if !requests.ForcesCall(g.Request) && !g.Request.ResponseSchema().Given() {
		return nil
	}
	prose, err := t.Model.Encode(corpus.Content)
	if err != nil {
		return err
	}
	return t.Masks.WithCursor(g, func(c *grammarwalk.Cursor) error {
		for _, at := range []int{end, g.AfterBlanks(end)} {
			other := g.With(slices.Concat(g.IDs[:at], prose, g.IDs[len(g.IDs)-1:]))
			if ok, err := c.Admits(other.IDs); ok || err != nil {
				if ok {
					f := cause.NoCall.Newf("the turn may be prose %s, and end without %s", g.After(at), g.Owed())
					t.Report(other, f.At(at, prose[0]))
				}
				return err
			}
		}
		return nil
	})
}

// checkBatches delivers the end of reasoning in a batch of every size, at every offset, to the matcher and to the
// parser.
func checkBatches(t *pass.Trial, g *generation.Generation) error {
	end := reasoningEnd(t.Pass, g)
	if end == 0 {
		return outcome.Skipf("the model has no marker such as </think> that ends its reasoning")
	}
	if err := t.Writer.Allowed(g); err != nil {
		return err
	}
	var batches [][2]int
	for size := 1; size <= MaxBatch; size++ {
		for from := max(end-size, 0); from < end && from+size <= len(g.IDs); from++ {
			batches = append(batches, [2]int{from, from + size})
		}
	}
	if g.Rendered.Grammar != nil {
		if err := feedBatches(t, g, end, batches); err != nil {
			return err
		}
	}
	err := streamBatches(t, g, batches)
	if outcome.IsSkip(err) && g.Rendered.Grammar != nil {
		t.Notef("only the matcher was tried, as %v", err)
		return nil
	}
	return err
}

// feedBatches hands a gated grammar the whole batch in which reasoning ends, as an engine does that forgets to cut it.
// A grammar that owns reasoning has no gate, and so no such batch.
func feedBatches(t *pass.Trial, g *generation.Generation, end int, batches [][2]int) error {
	if !g.Waits() {
		return nil
	}
	compiled, err := t.Masks.Compile(g.Rendered)
	if err != nil {
		return err
	}
	for _, batch := range batches {
		from, to := batch[0], batch[1]
		if to == end { // the gate opens between two batches
			continue
		}
		verdict, err := compiled.Walk(g.IDs[from:])
		if err != nil {
			return judge.Blame(g, err)
		}
		if at := from + verdict.Index; verdict.Outcome == replay.Rejected && at < to {
			f := cause.Unconstrained.With("batch").Blaming(finding.Engine).Newf(
				"the grammar starts after %q, so under speculative decoding the engine must cut a batch there: "+
					"given all of %q, the matcher fails", t.Markup.Closer, t.Vocab.Decode(g.IDs[from:to]))
			t.Report(g, f.At(at, g.IDs[at]))
			break
		}
	}
	return nil
}

// streamBatches demands the same calls as from a stream of single tokens.
func streamBatches(t *pass.Trial, g *generation.Generation, batches [][2]int) error {
	want, err := t.Target.Stream(g, g.PerToken())
	if err != nil {
		return err
	}
	calls := want.Reply().Message.ToolCalls
	if outcome.HasError(compare.Calls(g.Message.ToolCalls, calls)) {
		return outcome.Coveredf("the parser fails on single tokens too")
	}
	for _, batch := range batches {
		from, to := batch[0], batch[1]
		lengths := lo.Compact([]int{from, to - from, len(g.IDs) - to})
		got, err := t.Target.Stream(g, lengths)
		if err != nil {
			return err
		}
		if found := compare.Calls(calls, got.Reply().Message.ToolCalls); outcome.HasError(found) {
			f := cause.CallLost.With("batch").
				When(finding.Streamed).
				Newf("when %q arrives as one batch, %s", t.Vocab.Decode(g.IDs[from:to]), found[0].Message)
			t.Report(g.Streamed(lengths), f.At(from, g.IDs[from]))
			break
		}
	}
	return nil
}
