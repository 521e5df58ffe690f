package check

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/safetext"
	"github.com/tokenzero/tokenzero/internal/sample"
)

const (
	shortRun   = 16   // of whitespace, which is cheap to try at every token
	endlessRun = 2000 // of whitespace, which no bound that anyone sets would admit
	blanks     = "\t\n \r"
)

func (s *schemaProbes) whitespaceJobs() []job {
	var jobs []job
	for _, c := range []struct{ name, schema, arguments string }{
		{"one-call", objectOf(`{"type":"string"}`), tideCall(sampleValue).Arguments},
		{"no-arguments", `{"type":"object","properties":{}}`, `{}`},
	} {
		jobs = append(jobs, job{"whitespace/" + c.name, func(t *trial) error {
			request, err := s.requestFor(s.tool("tide", c.schema))
			if err != nil {
				return err
			}
			g, err := t.generateFrom(request, calling(chat.ToolCall{Name: "tide", Arguments: c.arguments}))
			if err != nil {
				return err
			}
			return t.withCursor(g, func(c2 *sample.Cursor) error { return t.findWhitespaceLoop(g, c2, c.arguments == "{}") })
		}})
	}
	return jobs
}

// findWhitespaceLoop reports the worst place in g's markup where whitespace may go on for ever.
// Where nothing else may follow, and the model has nothing more to say or cannot say it, it will.
func (t *trial) findWhitespaceLoop(g *generation, c *sample.Cursor, noArguments bool) error {
	passed, err := c.Seek(g.ids)
	if err != nil {
		return err
	}
	var worst finding.Finding
	var shown []int
	for at := 0; at <= passed && at < len(g.ids) && worst.Severity != finding.Error; at++ {
		run, err := t.blankRun(c, g.ids[:at], shortRun)
		if err != nil {
			return err
		} else if run == nil {
			continue
		}
		allowed, err := c.Allowed("")
		if err != nil {
			return err
		}
		trap := !allowed.Stop && isBlank(string(allowed.Bytes)) && (noArguments || at == passed)
		if !trap && shown != nil {
			continue
		}
		if run, err = t.blankRun(c, g.ids[:at], endlessRun); err != nil {
			return err
		} else if run == nil {
			continue
		}
		before, blank := safetext.Tail(t.vocab.Decode(g.ids[:at]), 48), t.vocab.Text(run[0])
		worst = warningf("endless-whitespace", "after %q the grammar takes %q %d times, so a model may write whitespace until max_tokens", before, blank, endlessRun)
		if trap {
			worst = errorf("whitespace-trap", "after %q only whitespace may follow, and the grammar takes %q %d times", before, blank, endlessRun)
		}
		worst, shown = worst.At(at, run[0]), slices.Concat(g.ids[:at], run[:shortRun])
	}
	if shown != nil {
		t.report(g.with(shown), worst)
	}
	return nil
}

// blankRun returns n times a whitespace token that may follow prefix, or nil. Free text does not count.
// It leaves the cursor after prefix.
func (s *session) blankRun(c *sample.Cursor, prefix []int, n int) ([]int, error) {
	if state, err := c.State(prefix); state != sample.Markup || err != nil {
		return nil, err
	}
	ids, err := s.vocab.SpellBytes(blanks)
	if err != nil {
		return nil, skipf("%v", err)
	}
	for _, id := range ids {
		run := slices.Repeat([]int{id}, n)
		if verdicts, err := c.TryAll([][]int{run}); err != nil || verdicts[0].Index == n {
			return run, err
		}
	}
	return nil, nil
}

func isBlank(text string) bool { return strings.Trim(text, blanks) == "" }
