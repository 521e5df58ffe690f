// Package session is a run as one check sees it: the front end, the corpus, the
// witness and the grammars, and the trial in which a case reports.
package session

import (
	"context"
	"time"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/corpus"
	"github.com/tokenzero/tokenzero/check/internal/grammars"
	"github.com/tokenzero/tokenzero/check/internal/puppeteer"
	"github.com/tokenzero/tokenzero/check/internal/target"
	"github.com/tokenzero/tokenzero/check/internal/witness"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/replay"
	"github.com/tokenzero/tokenzero/vocab"
)

// Session holds the parts of a run. It is safe for concurrent use.
type Session struct {
	Target   *target.Target
	Corpus   *corpus.Corpus
	Witness  *witness.Witness
	Grammars *grammars.Grammars

	Ctx     context.Context
	Model   *model.Model
	Vocab   *vocab.Vocab
	StopIDs []int
	Family  *family.Family // nil if it is unknown
	Syntax  syntax.Format  // what its file says, or zero
	Format  corpus.Format
	Seed    uint64
	Effort  int // at least 1
	// Keeps reports whether the user has selected a case of a check.
	Keeps func(check, name string) bool
}

// Options are those of check.Options that the parts need.
type Options struct {
	Model    *model.Model
	FrontEnd any
	Worker   *replay.Worker
	Tools    []chat.Tool
	Cases    []cases.Case
	Keeps    func(check, name string) bool
	Seed     uint64
	Effort   int
	Timeout  time.Duration
}

// Open resolves the front end and builds the corpus for it. The caller closes the session.
func Open(ctx context.Context, o Options) (*Session, error) {
	m := o.Model
	frontEnd, err := puppeteer.Find(ctx, o.FrontEnd, m)
	if err != nil {
		return nil, err
	}
	t, err := target.Resolve(ctx, frontEnd, m, o.Timeout)
	if err != nil {
		return nil, err
	}
	c := &corpus.Corpus{Model: m, Strict: new(true), Recordings: o.Cases, Seed: o.Seed}
	if c.Format, err = witness.LearnFormat(c); err != nil {
		return nil, err
	}
	g := &grammars.Grammars{Target: t, Model: m, Closer: c.Format.Closer, Worker: o.Worker}
	s := &Session{
		Target: t, Corpus: c, Grammars: g, Witness: &witness.Witness{Model: m, Corpus: c, Target: t, Grammars: g},
		Ctx: ctx, Model: m, Vocab: m.Vocab(), StopIDs: m.StopIDs(), Family: m.Family(), Format: c.Format,
		Seed: o.Seed, Effort: max(o.Effort, 1), Keeps: o.Keeps,
	}
	if s.Family != nil {
		s.Syntax = s.Family.Spec().Format
	}
	if err := s.tryRender(); err != nil {
		return nil, err
	}
	s.tryParser()
	t.AdvisePuppet()
	s.prepareUserTools(o.Tools)
	c.Build()
	return s, nil
}

// Close frees the grammars.
func (s *Session) Close() { s.Grammars.Close() }

// Only returns the session of a check that declares these abilities of the front end.
func (s *Session) Only(declared target.Ability) *Session {
	view := *s
	view.Target = s.Target.Only(declared)
	return &view
}
