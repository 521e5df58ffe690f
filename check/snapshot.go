package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/check/internal/target"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/snapshot"
)

// SnapshotOutcome is what [CompareSnapshot] or [UpdateSnapshot] has to report.
type SnapshotOutcome = snapshot.Outcome

// CompareSnapshot asks a front end all that the model's snapshot in dir holds. A case fails if the client now gets
// something else. The checks run too, to say whether that is wrong, and which cases the snapshot lacks.
func CompareSnapshot(ctx context.Context, options Options, dir string) (SnapshotOutcome, error) {
	stored, err := readSnapshot(options, dir)
	if err != nil {
		return SnapshotOutcome{}, err
	} else if stored == nil {
		return snapshot.Missing(dir, options.Model), nil
	}
	return withRun(ctx, options, stored.HoldsFaults(), func(run snapshot.Run) (SnapshotOutcome, error) {
		return run.Compare(ctx, dir, stored)
	})
}

// UpdateSnapshot runs the checks, and locks each answer that they get in the model's snapshot in dir.
// It never replaces a recording, or a file that it cannot read.
func UpdateSnapshot(ctx context.Context, options Options, dir string) (SnapshotOutcome, error) {
	stored, err := readSnapshot(options, dir)
	if err == nil {
		err = stored.Replaceable(options.Model)
	}
	if err != nil {
		return SnapshotOutcome{}, fmt.Errorf("nothing was written: %w", err)
	}
	return withRun(ctx, options, true, func(run snapshot.Run) (SnapshotOutcome, error) {
		return run.Update(ctx, dir, stored)
	})
}

func readSnapshot(options Options, dir string) (*snapshot.Snapshot, error) {
	if err := options.validate(); err != nil {
		return nil, err
	} else if dir == "" {
		return nil, errors.New("the folder's name is empty")
	}
	return snapshot.Read(dir, options.Model)
}

// withRun lends use a run while its front end is open. With runChecks, those of the prompt, grammar and parser have
// run.
func withRun(
	ctx context.Context, options Options, runChecks bool, use func(snapshot.Run) (SnapshotOutcome, error),
) (SnapshotOutcome, error) {
	checks, err := selected(options.Only)
	if err != nil {
		return SnapshotOutcome{}, err
	}
	checks = slices.DeleteFunc(checks,
		func(c *pass.Check) bool { return len(c.Needs) == 0 || c.Needs[0] == target.AnyRoute })
	recorder := snapshot.NewRecorder(options.Model)
	r, err := open(ctx, options, recorder)
	if err != nil {
		return SnapshotOutcome{}, err
	}
	defer r.Target.Close()
	var results []finding.Result
	trials := r.plan(checks)
	if runChecks {
		if results, err = r.run(new(errgroup.Group), checks, trials); err != nil {
			return SnapshotOutcome{}, err
		}
	}
	r.listCases(recorder, trials)
	// What could not be decided is not known to be sound, so it can be neither locked nor said to be unchanged.
	for _, result := range results {
		if result.SkipKind == finding.Undecided && result.Skipped != "" {
			return SnapshotOutcome{}, fmt.Errorf("%s could not be decided: %s", result.Case, result.Skipped)
		}
	}
	return use(snapshot.Run{
		Recorder: recorder, FrontEnd: askedAgain{r}, Results: results, StrictLevel: r.strictLevel(),
		Worker: options.Worker, Jobs: r.jobs(),
	})
}

// listCases hands the recorder the examples whose outputs are tried, each as the front end's grammar admits it.
func (r *runner) listCases(recorder *snapshot.Recorder, trials []*planned) {
	tried := map[*corpus.Example]bool{r.Corpus.Basic(corpus.Auto, corpus.Calls): true}
	for _, t := range trials {
		tried[t.Example] = tried[t.Example] || t.check.Declared()&(target.TriesGrammar|target.AnyParser) != 0
	}
	for _, e := range r.Corpus.Examples {
		if !tried[e] {
			continue
		}
		if g, err := r.Writer.WriteAdmitted(e); err == nil {
			recorder.List(r.Target.SnapshotCase(e.Name, g))
		}
	}
}

// strictLevel finds how much the front end constrains tools that are not strict. It is empty for "parameter".
func (r *runner) strictLevel() family.StrictLevel {
	e := r.Corpus.Basic(corpus.Auto, corpus.Calls)
	loose, looseErr := r.Target.Render(e.Request)
	strict, strictErr := r.Target.Render(r.Strictly(e).Request)
	holdsKey := func(g *grammar.Grammar) bool { return strings.Contains(g.Format.Value().String(), "port") }
	switch {
	case looseErr != nil || strictErr != nil || strict.Grammar == nil:
	case loose.Grammar == nil:
		return family.StrictAuto
	case holdsKey(strict.Grammar) && !holdsKey(loose.Grammar):
		return family.StrictFunction
	}
	return ""
}

// askedAgain is the target as a [snapshot.FrontEnd]. The target itself tells the recorder of each answer.
type askedAgain struct{ *runner }

func (a askedAgain) Render(request chat.Request) error {
	_, err := a.Target.Render(request)
	return endsRun(err)
}

func (a askedAgain) Ask(q snapshot.Question) error {
	g, err := a.Writer.Begin(q.Request)
	if err != nil { // a request that is no longer rendered can still be parsed for
		prompt, _ := a.Model.Prompt(q.Request)
		g = &generation.Generation{Vocab: a.Vocab, Request: q.Request, PromptIDs: prompt.IDs}
	}
	g.IDs, g.Finish, g.EnginePromptIDs = q.IDs, q.FinishReason, q.EnginePromptIDs
	if q.OwnPrompt {
		g.PromptIDs, g.OwnPrompt = q.PromptIDs, true
	}
	if q.ChunkLengths == nil {
		_, err = a.Target.Derender(g)
	} else {
		_, err = a.Target.Stream(g, q.ChunkLengths)
	}
	return endsRun(err)
}

// endsRun returns an error after which it is not known what the front end would answer.
func endsRun(err error) error {
	skip, isSkip := errors.AsType[outcome.Skip](err)
	if outcome.IsFault(err) || isSkip && skip.Kind != finding.Undecided {
		return nil
	}
	return err
}
