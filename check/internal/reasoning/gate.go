// Package reasoning holds the checks of where reasoning begins and ends: gate,
// boundary-hand-off and prompt-state.
package reasoning

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/check/internal/corpus"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/grammars"
	"github.com/tokenzero/tokenzero/check/internal/grammarwalk"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/session"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/format/requests"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/internal/verdict/compare"
	"github.com/tokenzero/tokenzero/replay"
)

// MaxBatch is the most tokens that speculative decoding accepts in one step.
const MaxBatch = 8

// PlanGate lists the cases of the gate check.
func PlanGate(s *session.Session) ([]session.Job, error) {
	var jobs []session.Job
	add := func(part string, run func(*session.Trial, *generation.Generation) error, examples ...string) {
		for _, name := range examples {
			jobs = append(jobs, session.Job{Name: part + "/" + name, Run: func(t *session.Trial) error {
				g, err := t.Witness.Generate(s.Corpus.Named(name))
				if err != nil {
					return err
				}
				return run(t, g)
			}})
		}
	}
	add("owner", checkOwner, "auto/reasoning", "required/reasoning", "named/reasoning", "response-format/reasoning",
		"required/tool-result-and-reasoning", "required/one-call", "required/tool-result")
	add("batches", checkBatches, "named/reasoning")
	return jobs, nil
}

// reasoningEnd returns how many of g's tokens are reasoning, its closer included, or 0.
func reasoningEnd(s *session.Session, g *generation.Generation) int {
	if !g.Reasons || s.Format.Closer == "" {
		return 0
	}
	return max(tokens.Spell(s.Vocab, g.IDs).Through(s.Format.Closer), 0)
}

// checkOwner replays g as the engine would, and where that fails, in the other way too.
func checkOwner(t *session.Trial, g *generation.Generation) error {
	verdict, err := t.Grammars.Walk(g)
	if err != nil {
		return err
	}
	end := reasoningEnd(t.Session, g)
	if g.Waits() && !strings.Contains(g.Text(), t.Format.Closer) { // a call would start the grammar, but nothing forces one
		verdict.Outcome = replay.Unconstrained
	}
	if verdict.Outcome == replay.Accepted {
		return checkProse(t, g, end)
	}
	compiled, err := t.Grammars.Compile(g.Rendered)
	if err != nil {
		return err
	}
	verdicts, err := compiled.WalkAll([][]int{g.IDs, g.IDs[end:], g.IDs[afterBlanks(t.Session, g.IDs, end):]})
	if err != nil {
		return grammars.Blame(g, err)
	}
	fromZero := verdicts[0].Outcome == replay.Accepted
	afterReasoning := !g.Waits() && end > 0 && (verdicts[1].Outcome == replay.Accepted || verdicts[2].Outcome == replay.Accepted)

	var f finding.Finding
	at := min(verdict.Index, len(g.IDs)-1)
	switch {
	case verdict.Outcome == replay.Unconstrained:
		f = cause.Unconstrained.With("no-reasoning").Newf("the engine waits for %q, which this turn does not write, so the grammar never applies", t.Format.Closer).At(0, g.IDs[0])
	case g.Waits() && fromZero && end > 0:
		f = cause.Unconstrained.With("reasoning").Newf("the engine holds the grammar back until %q, and the grammar then waits for a second one: "+
			"it takes the call for reasoning, and the turn cannot end", t.Format.Closer).At(end-1, g.IDs[end-1])
	case afterReasoning:
		f = cause.Rejected.With("reasoning").Newf("the grammar describes only what follows %q, yet the engine applies it from token zero, "+
			"so the model cannot reason", t.Format.Closer).At(at, g.IDs[at])
	default:
		return outcome.Skipf("the grammar forbids this output, whoever owns reasoning")
	}
	t.Report(g, f)
	return nil
}

// afterBlanks returns the index of the first token from at on that is not whitespace.
func afterBlanks(s *session.Session, ids []int, at int) int {
	for at < len(ids)-1 && grammarwalk.IsBlank(s.Vocab.Text(ids[at])) {
		at++
	}
	return at
}

// checkProse ends a turn that owes a call or JSON with prose straight after reasoning.
func checkProse(t *session.Trial, g *generation.Generation, end int) error {
	if !requests.ForcesCall(g.Request) && !g.Request.ResponseSchema().Given() {
		return nil
	}
	prose, err := t.Model.Encode(corpus.Content)
	if err != nil {
		return err
	}
	return t.Grammars.WithCursor(g, func(c *grammarwalk.Cursor) error {
		for _, at := range []int{end, afterBlanks(t.Session, g.IDs, end)} {
			other := g.With(slices.Concat(g.IDs[:at], prose, g.IDs[len(g.IDs)-1:]))
			if ok, err := c.Admits(other.IDs); ok || err != nil {
				if ok {
					t.Report(other, cause.NoCall.Newf("the turn may be prose %s, and end without %s", t.AfterTokens(g.IDs[:at]), g.Owed()).At(at, prose[0]))
				}
				return err
			}
		}
		return nil
	})
}

// checkBatches delivers the end of reasoning in a batch of every size, at every offset, to the matcher and to the parser.
func checkBatches(t *session.Trial, g *generation.Generation) error {
	end := reasoningEnd(t.Session, g)
	if end == 0 {
		return outcome.Skipf("the turn has no reasoning that a known closer ends")
	}
	if err := t.Grammars.Admitted(g); err != nil {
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
func feedBatches(t *session.Trial, g *generation.Generation, end int, batches [][2]int) error {
	if !g.Waits() {
		return nil
	}
	compiled, err := t.Grammars.Compile(g.Rendered)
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
			return grammars.Blame(g, err)
		}
		if at := from + verdict.Index; verdict.Outcome == replay.Rejected && at < to {
			t.Report(g, cause.Unconstrained.With("batch").Blaming(finding.Engine).Newf("the grammar starts after %q, so under speculative decoding the engine must cut a batch there: "+
				"given all of %q, the matcher fails", t.Format.Closer, t.Vocab.Decode(g.IDs[from:to])).At(at, g.IDs[at]))
			break
		}
	}
	return nil
}

// streamBatches demands the same calls as from a stream of single tokens.
func streamBatches(t *session.Trial, g *generation.Generation, batches [][2]int) error {
	want, err := t.Target.Stream(g, g.PerToken())
	if err != nil {
		return err
	}
	calls := want.Reply().Message.ToolCalls
	if outcome.HasError(compare.Calls(g.Message.ToolCalls, calls)) {
		return outcome.Skipf("the parser fails on single tokens too")
	}
	for _, batch := range batches {
		from, to := batch[0], batch[1]
		lengths := slices.DeleteFunc([]int{from, to - from, len(g.IDs) - to}, func(n int) bool { return n == 0 })
		got, err := t.Target.Stream(g, lengths)
		if err != nil {
			return err
		}
		if found := compare.Calls(calls, got.Reply().Message.ToolCalls); outcome.HasError(found) {
			f := cause.CallLost.With("batch").When(finding.Streamed).Newf("when %q arrives as one batch, %s", t.Vocab.Decode(g.IDs[from:to]), found[0].Message)
			t.Report(g.Streamed(lengths), f.At(from, g.IDs[from]))
			break
		}
	}
	return nil
}
