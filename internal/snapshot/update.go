package snapshot

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// Update writes the run's snapshot in the place of stored, which may be nil, and removes stale ones.
// Its results are warnings: what has changed, and each wrong result that is now locked.
func (r Run) Update(ctx context.Context, dir string, stored *Snapshot) (o Outcome, err error) {
	fresh := r.Recorder.Snapshot(r.Results, r.StrictLevel)
	if !slices.ContainsFunc(fresh.entries, (*entry).succeeded) {
		return o, fmt.Errorf("nothing to lock: %s", whyEmpty(r.Results))
	}
	findings, path := map[string][]finding.Finding{}, pathIn(dir, &fresh.head)
	if stored != nil {
		changed, err := r.compare(ctx, stored, fresh, cause.ChangeLocked)
		if err != nil {
			return o, err
		}
		for _, result := range changed {
			if len(result.Findings) > 0 {
				findings[strings.TrimPrefix(result.Case, result.Model+"/")] = result.Findings
			}
		}
		if dropped := stored.without(fresh); len(dropped) > 0 {
			o.Notes = append(o.Notes, "no longer locked: "+some(dropped))
		}
	}
	for _, wrong := range errorsOf(r.Results) {
		kind := wrong.Kind().String()
		f := cause.FailureLocked.With(kind).Newf("this wrong result is now locked: %s", wrong.Message)
		f.Expected, f.Actual = wrong.Expected, wrong.Actual
		_, variant, _ := strings.Cut(wrong.Case, "/")
		findings[variant] = append(findings[variant], f)
		if stored == nil || !slices.Contains(stored.faults, kind) {
			o.NewlyLocked++
		}
	}
	if err := fresh.file(r.Recorder.model.Vocab()).Write(path); err != nil {
		return o, err
	}
	o.Results = fresh.results(findings)
	o.Notes = append(o.Notes, "wrote "+path)
	for _, stale := range staleFiles(dir) {
		if err := os.Remove(stale); err != nil {
			return o, err
		}
		o.Notes = append(o.Notes, "removed "+stale+", which was a snapshot under another name than its model's")
	}
	return o, nil
}

func (e *entry) succeeded() bool {
	replied := func(a asked) bool { return a.Failure == "" }
	return len(e.IDs) > 0 && (e.rendered.Kind() == chat.KindObject || slices.ContainsFunc(e.asked, replied))
}

func whyEmpty(results []finding.Result) string {
	if errs := errorsOf(results); len(errs) > 0 {
		return "no call to the front end succeeds; " + errs[0].Message
	} else if len(results) > 0 && results[0].Skipped != "" {
		return results[0].Skipped
	}
	return "the front end neither renders nor derenders"
}

// staleFiles returns the snapshots that no run would compare, because they are not named for their model.
// One that holds a recording is the user's to keep.
func staleFiles(dir string) (stale []string) {
	entries, _ := os.ReadDir(dir) // a folder that cannot be read shows when the snapshot is
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if filepath.Ext(path) != ".json" || !entry.Type().IsRegular() {
			continue
		}
		f, err := cases.Read(path)
		if err == nil && isSnapshot(f) && path != pathIn(dir, f) && !slices.ContainsFunc(f.Cases, isRecording) {
			stale = append(stale, path)
		}
	}
	return stale
}
