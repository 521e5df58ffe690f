package check

import (
	"fmt"
	"slices"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/grammarwalk"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/safetext"
	"github.com/tokenzero/tokenzero/internal/schema"
	"github.com/tokenzero/tokenzero/internal/tokens"
	"github.com/tokenzero/tokenzero/replay"
)

const (
	walksPerFork = 3
	maxShrinks   = 3   // of one case, for each cause
	maxWalks     = 150 // of one case, for each unit of effort
)

// samplingPhrases are written into free text, beside the format's markers.
var samplingPhrases = []string{" ", "\n", "\t", `"`, `\`, `\"`, `\u00e9`, "}", "]", ",", "a < b & c", "潮🦭", "77", "null", `{"x": 3}`}

// sampler is one case of the sample check while it runs.
type sampler struct {
	*trial
	*grammarwalk.Walker
	base     *generation
	shape    walkShape // of the base
	lead     string    // the markup before a tool's name
	unparsed error     // why walks cannot be parsed

	shrunk     map[string]int // walks, by the cause that they first seemed to have
	validators memo[string, *schema.Validator]
}

func (t *trial) sampleFrom(c samplingCase) error {
	g, err := t.generateFrom(c.request, c.message)
	if err != nil {
		return err
	}
	if verdict, err := t.walk(g); err != nil {
		return err
	} else if verdict.Outcome != replay.Accepted {
		return skipf("the front end's own grammar forbids the template's output, or never applies to it")
	}
	return t.withCursor(g, func(cursor *grammarwalk.Cursor) error {
		s := &sampler{trial: t, base: g, shrunk: map[string]int{}}
		s.Walker = &grammarwalk.Walker{Cursor: cursor, Vocab: t.vocab, Encode: t.model.Encode, Random: t.random(), Base: g.ids}
		for _, phrase := range slices.Concat(samplingPhrases, t.markers) {
			if ids, err := t.model.Encode(phrase); err == nil && len(ids) > 0 {
				s.Phrases = append(s.Phrases, ids)
			}
		}
		s.lead = s.nameLead()
		if s.shape, err = s.shapeOf(g.ids); err != nil {
			return err
		}
		switch f, err := s.judge(g.ids); {
		case isSkip(err):
			s.unparsed = err
		case err != nil:
			return err
		case len(c.message.ToolCalls) > 0 && s.shape.calls == 0:
			s.unparsed = skipf("the grammar does not constrain the template's call")
		case f.Cause != "":
			s.unparsed = skipf("the parser fails on the template's own output")
		}
		return s.run(c.forbidden)
	})
}

func (s *sampler) run(forbidden []chat.Message) error {
	forks, err := s.Survey()
	if err != nil {
		return err
	}
	for _, message := range forbidden {
		g, err := s.generateFrom(s.base.request, message)
		admitted := false
		if err == nil {
			admitted, err = s.Cursor.Admits(g.ids)
		}
		if admitted {
			at := tokens.CommonPrefix(g.ids, s.base.ids)
			err = s.examine(grammarwalk.Walk{IDs: g.ids, From: at, To: len(g.ids) - 1, End: grammarwalk.Finished})
		}
		if err != nil && !isSkip(err) {
			return err
		}
	}
	s.Random.Shuffle(len(forks), func(i, j int) { forks[i], forks[j] = forks[j], forks[i] })
	walks, finished := min(walksPerFork*len(forks), maxWalks)*s.effort, 0
	for i := range walks {
		walk, err := s.Wander(forks[i%len(forks)])
		if err == nil {
			err = s.examine(walk)
		}
		if err != nil {
			return err
		}
		if walk.End == grammarwalk.Finished {
			finished++
		}
	}
	s.detailf("%d of %s finished, with seed %d", finished, count(walks, "walk"), s.seed)
	switch {
	case s.unparsed != nil:
		return skipf("walks were checked only for dead ends, as %v", s.unparsed)
	case finished == 0 && walks > 0:
		return skipf("no walk could be steered to an end")
	}
	return nil
}

// examine judges a walk, and reports the first failure of each cause, shrunk.
func (s *sampler) examine(walk grammarwalk.Walk) error {
	judge := s.judge
	switch {
	case walk.End == grammarwalk.DeadEnd:
		judge = s.judgeDeadEnd
	case walk.End == grammarwalk.Abandoned, s.unparsed != nil:
		return nil
	}
	f, err := judge(walk.IDs)
	if err != nil || f.Cause == "" || s.reported(f) || s.shrunk[f.Cause] >= maxShrinks {
		return err
	}
	s.shrunk[f.Cause]++
	walk, err = s.Shrink(walk, func(ids []int) (bool, error) {
		smaller, err := judge(ids)
		// A walk may meet two limits, and the one that is left in the end is the one that it fails on.
		fails := smaller.Cause == f.Cause || smaller.Severity == finding.Warning && f.Severity == finding.Warning
		if fails {
			f = smaller
		}
		return fails, err
	})
	if err != nil || s.reported(f) {
		return err
	}
	g := s.base.with(walk.IDs)
	if at := min(walk.From, len(walk.IDs)-1); at >= 0 {
		f = f.At(at, walk.IDs[at])
	}
	f.Message = fmt.Sprintf("the grammar admits %q (seed %d), and %s", safetext.Tail(s.text(g), 240), s.seed, f.Message)
	f.Repro = &finding.Repro{Seed: &s.seed}
	if walk.End == grammarwalk.Finished {
		g = g.parsed()
	}
	s.report(g, f)
	return nil
}

func (s *sampler) reported(f finding.Finding) bool {
	return slices.ContainsFunc(s.result.Findings, func(old finding.Finding) bool { return old.Cause == f.Cause })
}

func (s *sampler) judgeDeadEnd(ids []int) (finding.Finding, error) {
	if stuck, err := s.Stuck(ids); !stuck {
		return finding.Finding{}, err
	}
	return errorf("dead-end", "no token may follow, not even a stop token"), nil
}
