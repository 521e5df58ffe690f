package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/grammarwalk"
	"github.com/tokenzero/tokenzero/finding"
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
			return t.withCursor(g, func(cursor *grammarwalk.Cursor) error { return t.findWhitespaceLoop(g, cursor, c.arguments == "{}") })
		}})
	}
	return jobs
}

// findWhitespaceLoop reports the worst place in g's markup where whitespace may go on for ever.
// Where nothing else may follow, and the model has nothing more to say or cannot say it, it will.
func (t *trial) findWhitespaceLoop(g *generation, c *grammarwalk.Cursor, noArguments bool) error {
	passed, err := c.Seek(g.ids)
	if err != nil {
		return err
	}
	var worst finding.Finding
	var shown []int
	for at := 0; at <= passed && at < len(g.ids) && worst.Severity != finding.Error; at++ {
		blank, onlyBlanks, err := t.repeatingBlank(c, g.ids[:at])
		trap := onlyBlanks && (noArguments || at == passed)
		if err != nil {
			return err
		} else if blank == nil || !trap && shown != nil {
			continue
		}
		if endless, err := c.Takes(slices.Concat(g.ids[:at], slices.Repeat(blank, endlessRun))); err != nil {
			return err
		} else if !endless {
			continue
		}
		loop := fmt.Sprintf("%s the grammar takes %q %d times", t.afterTokens(g.ids[:at]), t.vocab.Decode(blank), endlessRun)
		worst = warningf("endless-whitespace", "%s, so a model may write whitespace until max_tokens", loop)
		if trap {
			worst = errorf("whitespace-trap", "%s, and nothing but whitespace may come first or in between", loop)
		}
		worst, shown = worst.At(at, blank[0]), slices.Concat(g.ids[:at], slices.Repeat(blank, shortRun))
	}
	if shown != nil {
		t.report(g.with(shown), worst)
	}
	return nil
}

// repeatingBlank returns a whitespace token that may repeat after prefix, or nil, and
// whether only whitespace is legal before and after its run. Free text does not count.
func (s *session) repeatingBlank(c *grammarwalk.Cursor, prefix []int) (blank []int, onlyBlanks bool, err error) {
	ids, err := s.vocab.SpellBytes(blanks)
	if err != nil {
		return nil, false, skipf("%v", err)
	}
	for _, id := range ids {
		run := slices.Concat(prefix, slices.Repeat([]int{id}, shortRun))
		if ok, err := c.Takes(run); err != nil {
			return nil, false, err
		} else if !ok {
			continue
		}
		onlyBlanks = true
		for _, ids := range [][]int{prefix, run} {
			if state, err := c.State(ids); state != grammarwalk.Markup || err != nil {
				return nil, false, err
			}
			allowed, err := c.Allowed("")
			if err != nil {
				return nil, false, err
			}
			onlyBlanks = onlyBlanks && !allowed.Stop && isBlank(string(allowed.Bytes))
		}
		return []int{id}, onlyBlanks, nil
	}
	return nil, false, nil
}

func isBlank(text string) bool { return strings.Trim(text, blanks) == "" }
