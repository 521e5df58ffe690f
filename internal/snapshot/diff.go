package snapshot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/replay"
)

// Diff compares two case files by the variants that both have, and returns a result for each. It fails where a grammar
// has changed, or an answer that two snapshots hold. With a nil worker, XGrammar runs in this process.
func Diff(ctx context.Context, was, now *cases.File, worker *replay.Worker) (o Outcome, err error) {
	// It finds the vocabulary of a file that has none.
	suite, err := replay.Open(ctx, was, replay.Options{Worker: worker})
	if err != nil {
		return o, err
	}
	defer suite.Close()
	old, fresh, err := asSnapshots(was, now)
	if err != nil {
		return o, err
	}
	grammars := newGrammarJudge(suite.File().Vocab, was.StopIDs, suite.Family(), worker)
	defer grammars.close()
	c := &comparison{Run: Run{Recorder: fresh.recorder(), FrontEnd: silent{}}, stored: old, vocab: suite.File().Vocab}
	var changes []change
	var gone []string
	others := lo.KeyBy(fresh.entries, func(e *entry) string { return e.Variant })
	old.entries = slices.DeleteFunc(old.entries, func(e *entry) bool {
		if others[e.Variant] == nil {
			gone = append(gone, e.Variant)
		}
		return others[e.Variant] == nil
	})
	for _, e := range old.entries {
		other := others[e.Variant]
		found, err := grammars.changes(ctx, e.Case, other.Grammar)
		if err != nil {
			return o, err
		}
		if e.rendered.Given() && other.rendered.Given() {
			found = append(found, renderingChanges(e.rendered, other.rendered)...)
		}
		answers, _ := c.answerChanges(e) // a silent front end has no errors
		for _, changed := range append(found, answers...) {
			changed.variant = e.Variant
			if !strings.HasPrefix(changed.kind, string(Unanswered)) {
				changes = append(changes, changed)
			}
		}
	}
	if len(old.entries) == 0 {
		return o, errors.New("nothing was compared: the files have no case of the same name")
	}
	if len(gone) > 0 {
		o.Notes = append(o.Notes, "not compared: the new file lacks "+some(gone))
	}
	if added := len(fresh.entries) - len(old.entries); added > 0 {
		o.Notes = append(o.Notes, fmt.Sprintf("not compared: the old file lacks %d of the new one's cases", added))
	}
	o.Results = old.results(grouped(changes, cause.Modified))
	return o, nil
}

// asSnapshots reads two case files. One that is no snapshot holds only grammars.
func asSnapshots(was, now *cases.File) (old, fresh *Snapshot, err error) {
	if was.VocabSize != now.VocabSize {
		return nil, nil, fmt.Errorf("%s and %s are of two vocabularies, so their grammars cannot be compared",
			was.Path, now.Path)
	}
	read := func(f *cases.File) (*Snapshot, error) {
		if isSnapshot(f) {
			return decode(f)
		}
		s := &Snapshot{head: *f}
		for _, c := range f.Cases {
			s.entries = append(s.entries, &entry{Case: c})
		}
		return s, nil
	}
	old, oldErr := read(was)
	fresh, err = read(now)
	return old, fresh, errors.Join(oldErr, err)
}

// recorder returns one that has seen the snapshot's answers.
func (s *Snapshot) recorder() *Recorder {
	r := NewRecorder(nil)
	for _, e := range s.entries {
		for _, a := range e.asked {
			q, _ := a.question(e.Case, &s.head) // decode has tried it
			r.answers[q.key()] = answered{q, a.Answer}
		}
	}
	return r
}

// silent is a front end that answers nothing.
type silent struct{}

func (silent) Render(chat.Request) error { return nil }
func (silent) Ask(Question) error        { return nil }
