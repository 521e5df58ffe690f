package check

import (
	"slices"

	"github.com/tokenzero/tokenzero/check/internal/grammarwalk"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/replay"
)

// maxBatch is the most tokens that speculative decoding accepts in one step.
const maxBatch = 8

func init() {
	register(Check{
		Name: "gate",
		Doc:  "Either the engine or the grammar owns reasoning, and a batch of tokens may span its end.",
		plan: planGate,
	})
}

func planGate(s *session) ([]job, error) {
	var jobs []job
	add := func(part string, run func(*trial, *generation) error, examples ...string) {
		for _, name := range examples {
			jobs = append(jobs, job{part + "/" + name, func(t *trial) error {
				g, err := t.generate(s.example(name))
				if err != nil {
					return err
				}
				return run(t, g)
			}})
		}
	}
	add("owner", (*trial).checkOwner, "auto/reasoning", "required/reasoning", "named/reasoning", "response-format/reasoning",
		"required/tool-result-and-reasoning", "required/one-call", "required/tool-result")
	add("batches", (*trial).checkBatches, "named/reasoning")
	return jobs, nil
}

// reasoningEnd returns how many of g's tokens are reasoning, its closer included, or 0.
func (s *session) reasoningEnd(g *generation) int {
	if !g.reasons || s.closer == "" {
		return 0
	}
	return max(s.tokensThrough(g.ids, s.closer), 0)
}

// checkOwner replays g as the engine would, and where that fails, in the other way too.
func (t *trial) checkOwner(g *generation) error {
	verdict, err := t.walk(g)
	if err != nil {
		return err
	}
	end := t.reasoningEnd(g)
	if verdict.Outcome == replay.Accepted {
		return t.checkProse(g, end)
	}
	compiled, err := t.compile(g.rendered)
	if err != nil {
		return err
	}
	verdicts, err := compiled.WalkAll([][]int{g.ids, g.ids[end:], g.ids[t.afterBlanks(g.ids, end):]})
	if err != nil {
		return blameGrammar(g, err)
	}
	fromZero := verdicts[0].Outcome == replay.Accepted
	afterReasoning := !waits(g) && end > 0 && (verdicts[1].Outcome == replay.Accepted || verdicts[2].Outcome == replay.Accepted)

	var f finding.Finding
	at := min(verdict.Index, len(g.ids)-1)
	switch {
	case verdict.Outcome == replay.Unconstrained:
		f = errorf("gate-never-opens", "the engine waits for %q, which this turn does not write, so the grammar never applies", t.closer).At(0, g.ids[0])
	case waits(g) && fromZero && end > 0:
		f = errorf("reasoning-owned-twice", "the engine holds the grammar back until %q, and the grammar then waits for a second one: "+
			"it takes the call for reasoning, and the turn cannot end", t.closer).At(end-1, g.ids[end-1])
	case afterReasoning:
		f = errorf("reasoning-owned-by-nobody", "the grammar describes only what follows %q, yet the engine applies it from token zero, "+
			"so the model cannot reason", t.closer).At(at, g.ids[at])
	default:
		return skipf("the grammar forbids this output, whoever owns reasoning")
	}
	t.report(g, f)
	return nil
}

// afterBlanks returns the index of the first token from at on that is not whitespace.
func (s *session) afterBlanks(ids []int, at int) int {
	for at < len(ids)-1 && isBlank(s.vocab.Text(ids[at])) {
		at++
	}
	return at
}

// checkProse ends a turn that owes a call or JSON with prose straight after reasoning.
func (t *trial) checkProse(g *generation, end int) error {
	if !forced(g.request) && !g.request.ResponseSchema().Given() {
		return nil
	}
	prose, err := t.model.Encode(sampleContent)
	if err != nil {
		return err
	}
	return t.withCursor(g, func(c *grammarwalk.Cursor) error {
		for _, at := range []int{end, t.afterBlanks(g.ids, end)} {
			other := g.with(slices.Concat(g.ids[:at], prose, g.ids[len(g.ids)-1:]))
			if ok, err := c.Admits(other.ids); ok || err != nil {
				if ok {
					t.report(other, errorf("prose-admitted", "the turn may be prose %s, and end without %s", t.afterTokens(g.ids[:at]), owedBy(g)).At(at, prose[0]))
				}
				return err
			}
		}
		return nil
	})
}

// checkBatches delivers the end of reasoning in a batch of every size, at every offset, to the matcher and to the parser.
func (t *trial) checkBatches(g *generation) error {
	end := t.reasoningEnd(g)
	if end == 0 {
		return skipf("the turn has no reasoning that a known closer ends")
	}
	if err := t.admitted(g); err != nil {
		return err
	}
	var batches [][2]int
	for size := 1; size <= maxBatch; size++ {
		for from := max(end-size, 0); from < end && from+size <= len(g.ids); from++ {
			batches = append(batches, [2]int{from, from + size})
		}
	}
	if g.rendered.Grammar != nil {
		if err := t.feedBatches(g, end, batches); err != nil {
			return err
		}
	}
	err := t.streamBatches(g, batches)
	if isSkip(err) && g.rendered.Grammar != nil {
		t.notef("only the matcher was tried, as %v", err)
		return nil
	}
	return err
}

// feedBatches hands a gated grammar the whole batch in which reasoning ends, as an engine does that forgets to cut it.
// A grammar that owns reasoning has no gate, and so no such batch.
func (t *trial) feedBatches(g *generation, end int, batches [][2]int) error {
	if !waits(g) {
		return nil
	}
	compiled, err := t.compile(g.rendered)
	if err != nil {
		return err
	}
	for _, batch := range batches {
		from, to := batch[0], batch[1]
		if to == end { // the gate opens between two batches
			continue
		}
		verdict, err := compiled.Walk(g.ids[from:])
		if err != nil {
			return blameGrammar(g, err)
		}
		if at := from + verdict.Index; verdict.Outcome == replay.Rejected && at < to {
			t.report(g, warningf("batch-spans-gate", "the grammar starts after %q, so under speculative decoding the engine must cut a batch there: "+
				"given all of %q, the matcher fails", t.closer, t.vocab.Decode(g.ids[from:to])).At(at, g.ids[at]))
			break
		}
	}
	return nil
}

// streamBatches demands the same calls as from a stream of single tokens.
func (t *trial) streamBatches(g *generation, batches [][2]int) error {
	want, err := t.stream(g, perToken(g))
	if err != nil {
		return err
	}
	calls := want.Reply().Message.ToolCalls
	if hasError(compareCalls(g.message.ToolCalls, calls)) {
		return skipf("the parser fails on single tokens too")
	}
	for _, batch := range batches {
		from, to := batch[0], batch[1]
		lengths := slices.DeleteFunc([]int{from, to - from, len(g.ids) - to}, func(n int) bool { return n == 0 })
		got, err := t.stream(g, lengths)
		if err != nil {
			return err
		}
		if found := compareCalls(calls, got.Reply().Message.ToolCalls); hasError(found) {
			f := errorf("batch-loses-call", "when %q arrives as one batch, %s", t.vocab.Decode(g.ids[from:to]), found[0].Message)
			t.report(g.streamed(lengths), f.At(from, g.ids[from]))
			break
		}
	}
	return nil
}
