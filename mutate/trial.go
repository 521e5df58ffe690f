package mutate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/replay"
)

// batchSize is how many mutants go to XGrammar at once.
const batchSize = 64

// A trial is a mutant while it is tried.
type trial struct {
	*Mutant
	branch
}

// try gives each mutant its fate, or the reason why it has none. One matcher
// moves along the case, and mutants branch off it, so that no prefix is walked twice.
func (s *subject) try(ctx context.Context, g *replay.Grammar, mutants []Mutant) error {
	order := make([]*Mutant, len(mutants))
	for i := range mutants {
		order[i] = &mutants[i]
	}
	slices.SortStableFunc(order, func(a, b *Mutant) int { return cmp.Compare(a.edit.cut.Start, b.edit.cut.Start) })
	matcher, at := g.NewMatcher(), s.gate
	defer matcher.Close()
	for batch := range slices.Chunk(order, batchSize) {
		branches, err := s.prepare(g, batch)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		} else if len(branches) == 0 {
			continue
		}
		if _, err := matcher.Feed(s.original.IDs[at:branches[0].kept]); err != nil {
			return err
		}
		at = branches[0].kept
		continuations := make([][]int, len(branches))
		for i, t := range branches {
			continuations[i] = slices.Concat(s.original.IDs[at:t.kept], t.rest)
		}
		verdicts, err := matcher.WalkAll(continuations)
		for i, v := range verdicts {
			v.Index += at
			err = cmp.Or(err, s.judge(g, branches[i], v))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// prepare spells the mutants, and returns those that branch off the case's walk. It tries the others itself.
func (s *subject) prepare(g *replay.Grammar, batch []*Mutant) (branches []trial, err error) {
	for _, m := range batch {
		t := trial{Mutant: m}
		if t.branch, err = s.apply(m.edit); err != nil {
			m.skipped = err.Error()
			continue
		}
		m.First, m.Last = s.place(m.edit, t.branch)
		switch {
		case m.edit.completion != "":
			err = s.tryDrift(t)
		case !m.edit.format.IsZero():
			err = s.tryFormat(t)
		case t.kept < s.gate:
			err = s.tryWhole(g, t)
		default:
			branches = append(branches, t)
		}
		if err != nil {
			return nil, err
		}
	}
	return branches, nil
}

func (s *subject) tryWhole(g *replay.Grammar, t trial) error {
	v, err := g.Walk(s.whole(t.branch))
	if err != nil {
		return err
	}
	return s.judge(g, t, v)
}

func (s *subject) tryFormat(t trial) error {
	g, err := s.suite.Compiler().Compile(t.edit.format)
	if failure, ok := errors.AsType[*replay.Failure](err); ok {
		t.skipped = failure.Message
		return nil
	} else if err != nil {
		return err
	}
	defer g.Close()
	return s.tryWhole(g, t)
}

func (s *subject) tryDrift(t trial) error {
	c, drift, err := s.suite.Prepare(s.mutantCase(t.edit, t.branch))
	switch {
	case err != nil:
		return err
	case drift != nil:
		return s.judge(nil, t, replay.Verdict{Outcome: Drifted, Index: *drift.TokenIndex})
	case slices.Equal(c.IDs, s.original.IDs):
		return s.judge(nil, t, replay.Verdict{Outcome: replay.Accepted, Index: len(c.IDs)})
	}
	t.skipped = "the completion is encoded afresh, so drift is not checked"
	return nil
}

// judge gives a mutant the fate that a verdict means.
func (s *subject) judge(g *replay.Grammar, t trial, v replay.Verdict) (err error) {
	t.Verdict, t.Fate = v, Survived
	at := min(v.Index, t.kept+len(t.rest)-1)
	if at >= t.kept {
		t.Token = s.Vocab.Text(t.rest[at-t.kept])
	} else {
		t.Token = s.Vocab.Text(s.original.IDs[at])
	}
	accepted := v.Outcome == replay.Accepted || v.Outcome == replay.Unconstrained
	disagreement := v.Outcome == replay.MaskOnly || v.Outcome == replay.AcceptOnly
	switch {
	case accepted && t.edit.excuse != "":
		t.Fate = Equivalent
		return nil
	case !accepted && !disagreement && t.First <= at && at <= t.Last:
		t.Fate = Killed
		return nil
	}

	ids := s.whole(t.branch)
	var f finding.Finding
	switch {
	case disagreement:
		f, err = g.Explain(ids, v)
		f.Message = t.Name + ": " + f.Message
	case accepted:
		f = cause.Survived.Newf("%s, and the grammar accepts it: %q", t.Name, s.excerpt(ids, t.First)).
			At(t.First, ids[t.First])
	default:
		f = cause.WrongPlace.Newf("%s, and it is refused at token %d, %q, where it should be %s: %q",
			t.Name, at, t.Token, t.window(), s.excerpt(ids, t.First)).At(at, ids[at])
	}
	if limit, reason := s.limit(t.Mutant); limit != nil && !disagreement {
		f = limit.Recast(f)
		f.Message += "\n" + reason
	}
	f.Repro = s.repro(t, f)
	t.findings = []finding.Finding{f}
	return err
}

func (m *Mutant) window() string {
	if m.First == m.Last {
		return fmt.Sprintf("at token %d", m.First)
	}
	return fmt.Sprintf("between tokens %d and %d", m.First, m.Last)
}

// excerpt returns the text around a token.
func (s *subject) excerpt(ids []int, at int) string {
	const reach = 40 // bytes, and so at most as many tokens
	before, after := ids[max(0, at-reach-1):at], ids[at:min(len(ids), at+reach+1)]
	return safetext.Tail(s.Vocab.Decode(before), reach) + safetext.Head(s.Vocab.Decode(after), reach)
}

// repro returns nil for all but a case's first finding of each cause,
// because each reproduction holds a whole case file.
func (s *subject) repro(t trial, f finding.Finding) *finding.Repro {
	key := t.Operator + " " + f.Cause
	if slices.Contains(s.reproduced, key) {
		return nil
	}
	s.reproduced = append(s.reproduced, key)
	c := s.mutantCase(t.edit, t.branch)
	return &finding.Repro{
		Outline: c.Grammar.Format.Outline(), Tokens: tokens.Listed(s.Vocab, c.IDs),
		CaseFile: s.suite.File().Single(s.Vocab, c).Encode(),
	}
}
