package schema

import (
	"fmt"
	"slices"

	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/bridge/grammarwalk"
	"github.com/tokenzero/tokenzero/internal/corpus"
)

const (
	shortRun   = 16   // of whitespace, which is cheap to try at every token
	endlessRun = 2000 // of whitespace, which no bound that anyone sets would admit
)

func (s *schemaProbes) whitespaceJobs() []pass.Job {
	var jobs []pass.Job
	for _, c := range []struct{ name, schema, arguments string }{
		{"one-call", port(`{"type":"string"}`), corpus.TideCall(corpus.Value).Arguments},
		{"no-arguments", `{"type":"object","properties":{}}`, `{}`},
	} {
		run := func(t *pass.Trial) error {
			g, err := s.write(corpus.Tool("tide", c.schema), c.arguments)
			if err != nil {
				return err
			}
			return t.Masks.WithCursor(g,
				func(cursor *grammarwalk.Cursor) error { return findWhitespaceLoop(t, g, cursor) })
		}
		jobs = append(jobs, pass.Job{Name: "whitespace/" + c.name, Tier: corpus.Default, Run: run})
	}
	return jobs
}

// findWhitespaceLoop reports the worst place in g's markup where whitespace may go on for ever.
// It is a trap only if the grammar leaves no way out of it.
func findWhitespaceLoop(t *pass.Trial, g *generation.Generation, c *grammarwalk.Cursor) error {
	passed, err := c.Seek(g.IDs)
	if err != nil {
		return err
	}
	var worst finding.Finding
	var shown []int
	for at := 0; at <= passed && at < len(g.IDs) && worst.Severity != finding.Error; at++ {
		blank, trap, err := repeatingBlank(t.Pass, c, g.IDs[:at])
		if err != nil {
			return err
		} else if blank == nil || !trap && shown != nil {
			continue
		}
		if endless, err := c.Takes(slices.Concat(g.IDs[:at], slices.Repeat(blank, endlessRun))); err != nil {
			return err
		} else if !endless {
			continue
		}
		loop := fmt.Sprintf("%s the grammar takes %q %d times", g.After(at), t.Vocab.Decode(blank), endlessRun)
		worst = EndlessWhitespace.Blaming(finding.Engine).
			Newf("%s, so a model may write whitespace until max_tokens", loop)
		if trap {
			worst = EndlessWhitespace.Newf("%s, and nothing but whitespace may ever follow", loop)
		}
		worst, shown = worst.At(at, blank[0]), slices.Concat(g.IDs[:at], slices.Repeat(blank, shortRun))
	}
	if shown != nil {
		t.Report(g.With(shown), worst)
	}
	return nil
}

// repeatingBlank returns a whitespace token that may repeat after prefix, or nil, and
// whether its run is a trap. Free text does not count.
func repeatingBlank(p *pass.Pass, c *grammarwalk.Cursor, prefix []int) (blank []int, trap bool, err error) {
	ids, err := p.Vocab.SpellBytes(grammarwalk.Blanks)
	if err != nil {
		return nil, false, outcome.Skipf("%v", err)
	}
	for _, id := range ids {
		run := slices.Concat(prefix, slices.Repeat([]int{id}, shortRun))
		if ok, err := c.Takes(run); err != nil {
			return nil, false, err
		} else if !ok {
			continue
		}
		for _, ids := range [][]int{prefix, run} {
			if state, err := c.State(ids); state != grammarwalk.Markup || err != nil {
				return nil, false, err
			}
		}
		leaves, err := leavesWhitespace(c, run, ids, longestExit)
		return []int{id}, !leaves, err
	}
	return nil, false, nil
}

// longestExit is how much whitespace a way out may begin with, as in "\n</function>".
const longestExit = 4

// leavesWhitespace reports whether, after ids and at most depth further blanks, the grammar allows anything else.
func leavesWhitespace(c *grammarwalk.Cursor, ids, blanks []int, depth int) (bool, error) {
	if ok, err := c.Takes(ids); !ok || err != nil {
		return false, err
	}
	allowed, err := c.Allowed("")
	if err != nil || allowed.Stop || !grammarwalk.IsBlank(string(allowed.Bytes)) {
		return true, err
	}
	for i := 0; depth > 0 && i < len(blanks); i++ {
		leaves, err := leavesWhitespace(c, slices.Concat(ids, blanks[i:i+1]), blanks, depth-1)
		if leaves || err != nil {
			return true, err
		}
	}
	return false, nil
}
