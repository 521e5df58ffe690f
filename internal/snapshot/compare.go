package snapshot

import (
	"context"
	"slices"

	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/replay"
	"github.com/tokenzero/tokenzero/vocab"
)

// FrontEnd is asked what a stored snapshot holds, and the checks have not asked. It tells the run's recorder of each
// answer, and none if it does not offer the call. An error ends the comparison.
type FrontEnd interface {
	Render(chat.Request) error
	Ask(Question) error
}

// Run is a run of the checks on a front end, which is still open.
type Run struct {
	Recorder *Recorder
	FrontEnd FrontEnd
	Results  []finding.Result // of the checks
	// StrictLevel is empty for "parameter".
	StrictLevel family.StrictLevel
	Worker      *replay.Worker // nil runs XGrammar in this process
	Jobs        int            // calls at once
}

// comparison holds a stored snapshot against a run.
type comparison struct {
	Run
	stored *Snapshot
	vocab  *vocab.Vocab
	// newFaults are the errors of the checks that the snapshot does not know.
	newFaults     []finding.Finding
	parserChanged bool
}

// changes asks the front end all that a snapshot holds, and returns where it now answers otherwise.
func (r Run) changes(ctx context.Context, stored *Snapshot) ([]change, error) {
	m := r.Recorder.model
	c := &comparison{Run: r, stored: stored, vocab: m.Vocab()}
	c.newFaults = slices.DeleteFunc(errorsOf(r.Results), func(f finding.Finding) bool {
		return slices.Contains(stored.faults, f.Kind().String())
	})
	found := make([][]change, len(stored.entries))
	var group errgroup.Group
	group.SetLimit(r.Jobs)
	for i, e := range stored.entries {
		group.Go(func() (err error) {
			found[i], err = c.answerChanges(e)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	c.parserChanged = len(slices.Concat(found...)) > 0
	grammars := newGrammarJudge(m.Vocab(), m.StopIDs(), m.Family(), r.Worker)
	defer grammars.close()
	for i, e := range stored.entries {
		more, err := c.renderingChanges(ctx, e, grammars)
		if err != nil {
			return nil, err
		}
		found[i] = append(found[i], more...)
	}
	return slices.Concat(found...), nil
}

func (c *comparison) answerTo(q Question) (Answer, error) {
	if _, known := c.Recorder.answer(q); !known {
		if err := c.FrontEnd.Ask(q); err != nil {
			return Answer{}, err
		}
	}
	a, known := c.Recorder.answer(q)
	if !known {
		a.Failure = Unanswered
	}
	return a, nil
}

func (c *comparison) answerChanges(e *entry) (changes []change, err error) {
	var differing []Question
	for _, was := range e.asked {
		q, _ := was.question(e.Case, &c.stored.head) // decode has tried it
		now, err := c.answerTo(q)
		if err != nil {
			return nil, err
		}
		if c.stored.format1 {
			was.Answer, now = was.inFormat1(), now.inFormat1()
		}
		if was.equal(now) {
			continue
		}
		// A stream that changes with its whole answer is no second change.
		asWhole := q
		asWhole.ChunkLengths = nil
		if whole, _ := c.Recorder.answer(asWhole); q.ChunkLengths != nil && whole.equal(now) &&
			slices.ContainsFunc(differing, func(d Question) bool { return d.key() == asWhole.key() }) {
			continue
		}
		differing = append(differing, q)
		changes = append(changes, c.answerChange(e, q, was.Answer, now))
	}
	return changes, nil
}

func (c *comparison) renderingChanges(ctx context.Context, e *entry, grammars *grammarJudge) ([]change, error) {
	if e.rendered.IsZero() {
		return nil, nil
	}
	if _, known := c.Recorder.rendering(*e.Request); !known {
		if err := c.FrontEnd.Render(*e.Request); err != nil {
			return nil, err
		}
	}
	now, known := c.Recorder.rendering(*e.Request)
	if !known {
		now.about = chat.String(string(Unanswered))
	} else if c.stored.format1 {
		now = now.inFormat1(e)
	}
	changes := renderingChanges(e.rendered, now.about)
	if e.rendered.Kind() == chat.KindObject && now.about.Kind() == chat.KindObject {
		more, err := grammars.changes(ctx, e.Case, now.grammar)
		if err != nil {
			return nil, err
		}
		changes = append(changes, more...)
	}
	for i := range changes {
		changes[i].variant = e.Variant
	}
	c.blameOne(*e.Request, changes)
	return changes, nil
}

// blameOne gives a new error with a request to the likeliest of its changes, unless one is known to be for the worse.
func (c *comparison) blameOne(request chat.Request, changes []change) {
	if len(changes) == 0 || slices.ContainsFunc(changes, func(c change) bool { return c.turn == rightToWrong }) {
		return
	}
	f, found := lo.Find(c.newFaults, func(f finding.Finding) bool {
		// Where the parser answers as it did, what it gets wrong is the doing of the grammar or the prompt.
		return (f.Layer == "" || !c.parserChanged) && (f.Repro == nil || f.Repro.Request.Equal(request.Value()))
	})
	if found {
		i := max(0, slices.IndexFunc(changes, func(c change) bool { return c.impact == cause.Of(f.Cause).Impact }))
		changes[i] = changes[i].shownWrongBy(f)
	}
}
