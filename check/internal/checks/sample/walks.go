package sample

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/judge"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/check/internal/target"
	"github.com/tokenzero/tokenzero/check/internal/writer"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/bridge/grammarwalk"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/internal/traffic/answer"
	"github.com/tokenzero/tokenzero/replay"
)

const (
	walksPerFork = 3
	maxShrinks   = 3   // of one case, for each cause
	shrinkTries  = 200 // of one walk, as a rule
	maxWalks     = 150 // of one case, as a rule

	// Many tools are split into parts, which share their walks.
	walksOfAllParts = 640
	minPartWalks    = 8
)

// samplingPhrases are written into free text, beside the format's markers.
var samplingPhrases = []string{
	" ", "\n", "\t", `"`, `\`, `\"`, `\u00e9`, "}", "]", ",", "a < b & c", "潮🦭", "77", "null", `{"x": 3}`,
}

// sampler is one case of the sample check while it runs.
type sampler struct {
	*pass.Trial
	*grammarwalk.Walker
	base     *generation.Generation
	shape    walkShape // of the base
	lead     string    // the markup before a tool's name
	ours     bool      // the walks are of our grammar, since the server shows none
	unparsed error     // why walks cannot be parsed
	// keepsContent says that the base's own content comes back. If not, the values check reports it.
	keepsContent bool

	shrunk  map[string]int // walks, by the cause that they first seemed to have
	answers answer.Judge
}

func (c samplingCase) run(t *pass.Trial) error {
	g, err := t.Writer.WriteMessage(c.request, c.message)
	if err != nil {
		return err
	}
	if verdict, err := t.Judge.Verdict(g); err != nil {
		return err
	} else if verdict.Outcome == judge.NoGrammar {
		return judge.Absent(g)
	} else if verdict.Outcome != replay.Accepted {
		return outcome.Coveredf("the front end's own grammar forbids the template's output, or never applies to it")
	}
	guide := g
	if g.Rendered.Grammar == nil {
		if len(t.Tools) > 0 && toolCostsTheGrammar(t, g) {
			return writer.ErrUnconstrained
		}
		if guide, err = underOurGrammar(t, g); err != nil {
			return err
		}
	}
	return t.XGrammar.WithCursor(guide, func(cursor *grammarwalk.Cursor) error {
		s := &sampler{Trial: t, base: g, ours: guide != g, shrunk: map[string]int{}}
		s.Walker = &grammarwalk.Walker{
			Cursor: cursor, Vocab: t.Vocab, Encode: t.Model.Encode, Random: t.Random(), Base: g.IDs,
		}
		for _, phrase := range slices.Concat(samplingPhrases, t.Markup.Markers) {
			if ids, err := t.Model.Encode(phrase); err == nil && len(ids) > 0 {
				s.Phrases = append(s.Phrases, ids)
			}
		}
		s.lead = s.nameLead()
		if s.shape, err = s.shapeOf(g.IDs); err != nil {
			return err
		}
		switch f, err := s.judge(g.IDs); {
		case outcome.IsSkip(err):
			s.unparsed = err
		case err != nil:
			return err
		case len(c.message.ToolCalls) > 0 && s.shape.calls == 0:
			s.unparsed = writer.ErrUnconstrained
		case f.Cause != "":
			s.unparsed = outcome.Coveredf("the parser fails on the template's own output")
		}
		return s.run(c)
	})
}

// toolCostsTheGrammar reports whether the server constrains the call of a plain tool, and not that of g's.
// All that it then lets the model write is one fault, which the engaged check reports.
func toolCostsTheGrammar(t *pass.Trial, g *generation.Generation) bool {
	_, err := t.Writer.Constraining(t.Requiring(corpus.Tide()))
	return err == nil && errors.Is(t.Writer.Constrains(g), writer.ErrUnconstrained)
}

// underOurGrammar returns g with the grammar that we build for its request.
func underOurGrammar(t *pass.Trial, g *generation.Generation) (*generation.Generation, error) {
	rendered, err := frontend.Builtin{Model: t.Model}.Render(t.Ctx, g.Request)
	guide := *g
	guide.Rendered.Grammar, guide.Rendered.ReasoningEnded = rendered.Grammar, rendered.ReasoningEnded
	if err == nil && rendered.Grammar != nil {
		if admitted, _ := t.XGrammar.Admits(&guide, nil); admitted {
			return &guide, nil
		}
	}
	return nil, outcome.Skipf("the server shows no grammar to walk, and we have none for this output")
}

func (s *sampler) run(c samplingCase) error {
	forks, err := s.Survey()
	if err != nil {
		return err
	}
	for _, message := range c.forbidden {
		g, err := s.Writer.WriteMessage(s.base.Request, message)
		admitted := false
		if err == nil {
			admitted, err = s.Cursor.Admits(g.IDs)
		}
		if admitted {
			at := tokens.CommonPrefix(g.IDs, s.base.IDs)
			err = s.examine(grammarwalk.Walk{IDs: g.IDs, From: at, To: len(g.IDs) - 1, End: grammarwalk.Finished})
		}
		if err != nil && !outcome.IsSkip(err) {
			return err
		}
	}
	// What goes wrong before a tool's name is no fault of that tool, and the cases of our own tools find it.
	from := 0
	if len(s.Tools) > 0 {
		from = s.base.Spelled().Through(c.message.ToolCalls[0].Name)
	}
	forks = slices.DeleteFunc(forks, func(f grammarwalk.Fork) bool { return f.Token < from })
	falseEnds, err := s.FalseEnds()
	for _, walk := range falseEnds {
		if walk.From >= from {
			err = cmp.Or(err, s.examine(walk))
		}
	}
	if err != nil {
		return err
	}
	s.Walker.Random.Shuffle(len(forks), func(i, j int) { forks[i], forks[j] = forks[j], forks[i] })
	if len(forks) == 0 {
		return outcome.Skipf("the grammar leaves the model no choice here, so there is no other output to try")
	}
	usual := min(walksPerFork*len(forks), cmp.Or(c.walks, maxWalks))
	walks, finished := max(1, s.Tries(target.AnyParser, usual)), 0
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
	s.Detailf("%d of %s finished, with seed %d", finished, safetext.Count(walks, "walk"), s.Seed)
	switch {
	case s.unparsed != nil:
		return outcome.Because("walks were checked only for dead ends", s.unparsed)
	case finished == 0:
		return outcome.Undecidedf("no walk could be steered to an end")
	}
	return nil
}

// examine judges a walk, and reports the first failure of each cause, shrunk.
func (s *sampler) examine(walk grammarwalk.Walk) error {
	examine := s.judge
	switch {
	case walk.End == grammarwalk.DeadEnd && s.base.OnXGrammar(): // no puppet can confirm one
		examine = s.judgeDeadEnd
	case walk.End != grammarwalk.Finished, s.unparsed != nil:
		return nil
	}
	f, err := examine(walk.IDs)
	if err != nil || f.Cause == "" || s.reported(f) || s.shrunk[f.Kind().String()] >= maxShrinks {
		return err
	}
	s.shrunk[f.Kind().String()]++
	tries := s.Tries(target.AnyParser, shrinkTries)
	walk, err = s.Shrink(walk, func(ids []int) (bool, error) {
		tries--
		if tries < 0 {
			return false, nil
		}
		smaller, err := examine(ids)
		// A walk may meet two limits, and the one that is left in the end is the one that it fails on.
		bothLimits := smaller.Severity == finding.Warning && f.Severity == finding.Warning
		fails := smaller.Kind() == f.Kind() || bothLimits && !s.reported(smaller)
		if fails {
			f = smaller
		}
		return fails, err
	})
	if err != nil || s.reported(f) {
		return err
	}
	g := s.base.With(walk.IDs)
	if at := min(walk.From, len(walk.IDs)-1); at >= 0 {
		f = f.At(at, walk.IDs[at])
	}
	admits := "the grammar admits"
	if s.ours {
		admits = "the server lets the model write"
	}
	f.Message = fmt.Sprintf("%s %q (seed %d), and %s", admits, safetext.Tail(g.Text(), 240), s.Seed, f.Message)
	f.Repro = &finding.Repro{Seed: &s.Seed}
	if walk.End == grammarwalk.Finished {
		g = g.Parsed()
	}
	s.Report(g, f)
	return nil
}

func (s *sampler) reported(f finding.Finding) bool { return outcome.HasKind(s.Result.Findings, f) }

func (s *sampler) judgeDeadEnd(ids []int) (finding.Finding, error) {
	if stuck, err := s.Stuck(ids); !stuck {
		return finding.Finding{}, err
	}
	return DeadEnd.Newf("no token may follow, not even a stop token"), nil
}
