package check

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/check/internal/grammarwalk"
	"github.com/tokenzero/tokenzero/internal/safetext"
	"github.com/tokenzero/tokenzero/replay"
)

func init() {
	register(Check{
		Name: "stop",
		Doc:  "Stop tokens end a turn and never a call, the mask agrees with the matcher, and special and padding tokens stay in their place.",
		plan: planStop,
	})
}

func planStop(s *session) ([]job, error) {
	var jobs []job
	for _, part := range []struct {
		name     string
		examples []string
		run      func(*trial, *generation) error
	}{
		{"sets", []string{"no-tools/answer", "auto/one-call"}, (*trial).checkStopSets},
		{"every-step", []string{"auto/reasoning", "required/reasoning", "named/one-call", "auto/answer", "response-format/schema"}, (*trial).checkStopSteps},
		{"grammar-text", []string{"auto/reasoning", "required/reasoning"}, (*trial).checkStopText},
		{"mask", []string{"auto/reasoning", "named/one-call"}, (*trial).checkMasks},
		{"control", []string{"required/one-call"}, (*trial).checkControlTokens},
		{"stripped", []string{"no-tools/reasoning", "auto/one-call", "required/one-call"}, (*trial).checkStripping},
		{"sizes", []string{"auto/reasoning"}, (*trial).checkSizes},
		{"padding", []string{"no-tools/answer", "auto/reasoning"}, (*trial).checkPadding},
	} {
		for _, name := range part.examples {
			jobs = append(jobs, job{part.name + "/" + name, func(t *trial) error {
				g, err := t.generate(s.example(name))
				if choice, ok := strings.CutSuffix(name, "/reasoning"); ok && choice != "no-tools" && isSkip(err) {
					g, err = t.generate(s.example(choice + "/one-call")) // the model does not reason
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

// cursor returns a matcher for g's grammar, as the engine applies it. The caller closes it.
func (s *session) cursor(g *generation) (*grammarwalk.Cursor, error) {
	compiled, err := s.grammar(g)
	if err != nil {
		return nil, err
	}
	c, err := grammarwalk.NewCursor(compiled, s.vocab, g.rendered.StopIDs)
	if err != nil {
		return nil, skipf("%v", err)
	}
	return c, nil
}

func (s *session) withCursor(g *generation, use func(*grammarwalk.Cursor) error) error {
	c, err := s.cursor(g)
	if err != nil {
		return err
	}
	defer c.Close()
	return blameGrammar(g, use(c))
}

// afterTokens quotes the end of what ids spell.
func (s *session) afterTokens(ids []int) string {
	if len(ids) == 0 {
		return "at the start"
	}
	return "after " + quoted(safetext.Tail(s.vocab.Decode(ids), 48))
}

// tokensThrough returns how many tokens it takes to reach the end of the first occurrence of text, or -1.
func (s *session) tokensThrough(ids []int, text string) int {
	var spelled strings.Builder
	for i, id := range ids {
		if spelled.WriteString(s.vocab.Text(id)); strings.Contains(spelled.String(), text) {
			return i + 1
		}
	}
	return -1
}

// checkStopSteps offers every stop token at every step: the whole turn must end, and no part of it may.
func (t *trial) checkStopSteps(g *generation) error {
	body := g.ids[:len(g.ids)-1]
	return t.withCursor(g, func(c *grammarwalk.Cursor) error {
		if ok, err := c.Takes(body); err != nil {
			return err
		} else if _, opened := c.Start(body); !ok || !opened {
			return skipf("the grammar does not apply to this output, or forbids it")
		}
		if err := t.findEarlyStop(g, c); err != nil {
			return err
		}
		// A grammar may insist on the template's own stop token, and the case sets/ says if the stop set lacks it.
		verdict, err := t.walk(g)
		if err != nil || verdict.Outcome == replay.Accepted || !slices.Contains(g.rendered.StopIDs, g.ids[len(body)]) {
			return err
		}
		f, err := t.explain(g, verdict)
		if err == nil {
			f.Cause, f.Message = "stop-refused", "a complete turn cannot end: "+f.Message
			t.report(g, f)
		}
		return err
	})
}

func (t *trial) findEarlyStop(g *generation, c *grammarwalk.Cursor) error {
	from, to := t.unfinishedSpan(g)
	for at := from; at < to; at++ {
		if _, opened := c.Start(g.ids[:at]); !opened {
			continue // the engine applies no mask yet
		}
		for _, stop := range g.rendered.StopIDs {
			cut := g.with(slices.Concat(g.ids[:at], []int{stop}))
			if ok, err := c.Admits(cut.ids); err != nil {
				return err
			} else if ok && !t.keepsCalls(g, cut) {
				t.report(cut, errorf("stop-too-early", "the stop token %q may end the output %s, before %s is complete",
					t.vocab.Text(stop), t.afterTokens(g.ids[:at]), owedBy(g)).At(at, stop))
				return nil
			}
		}
	}
	return nil
}

func owedBy(g *generation) string {
	if len(g.message.ToolCalls) > 0 {
		return "the call"
	}
	return "the JSON answer"
}

// unfinishedSpan returns the positions in g at which its one call, or the JSON that was asked for, is begun or owed and not complete.
func (s *session) unfinishedSpan(g *generation) (from, to int) {
	body := g.ids[:len(g.ids)-1]
	switch {
	case len(g.message.ToolCalls) == 0 && !g.request.ResponseSchema().Given():
		return 0, 0
	case len(g.message.ToolCalls) == 0:
		return 0, s.tokensThrough(body, g.message.ContentText())
	case !forced(g.request):
		from = s.tokensThrough(body, g.message.ToolCalls[0].Name)
	}
	to = len(body)
	// What also ends a plain answer is the message's framing, which a grammar may leave optional.
	if plain, err := s.generate(s.example("no-tools/answer")); err == nil {
		for other := len(plain.ids) - 2; other >= 0 && to > 0 && plain.ids[other] == body[to-1]; other-- {
			to--
		}
	}
	return max(from, 0), to
}

// keepsCalls reports whether the parser finds in cut all the calls of g, so that only optional markup is missing.
func (s *session) keepsCalls(g, cut *generation) bool {
	if len(g.message.ToolCalls) == 0 || !strings.Contains(s.text(cut), sampleValue) {
		return false
	}
	reply, err := s.derender(cut)
	return err == nil && !hasError(compareCalls(g.message.ToolCalls, reply.Message.ToolCalls))
}
