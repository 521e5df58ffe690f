package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/model"
)

// Outcome is what a comparison or an update has to report.
type Outcome struct {
	Results []finding.Result // one for each case
	Notes   []string
	// NewlyLocked counts the wrong results that an update locks, and that the snapshot did not hold before.
	NewlyLocked int
}

func pathIn(dir string, f *cases.File) string { return filepath.Join(dir, f.Model()+".json") }

// Read returns the snapshot of a model in a folder, which may hold other models' too. It is nil if there is none.
func Read(dir string, m *model.Model) (*Snapshot, error) {
	f, err := cases.Read(pathIn(dir, cases.New(m)))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return decode(f)
}

// Replaceable returns why an update for m must not replace s, which may be nil.
func (s *Snapshot) Replaceable(m *model.Model) error {
	switch {
	case s == nil:
	case slices.ContainsFunc(s.head.Cases, isRecording):
		return fmt.Errorf("%s holds recorded cases, and updating would lose them; move it first", s.head.Path)
	case s.head.ModelID != m.Name() && strings.Contains(s.head.ModelID, "/") && strings.Contains(m.Name(), "/"):
		return fmt.Errorf("%s is the snapshot of %s; move it first, or use another folder", s.head.Path, s.head.ModelID)
	}
	return nil
}

// Missing is the outcome for a folder that has no snapshot of m.
func Missing(dir string, m *model.Model) Outcome {
	head := cases.New(m)
	path := pathIn(dir, head)
	f := cause.Missing.Newf("%s is missing", path)
	return Outcome{Results: []finding.Result{resultOf(head, filepath.Base(path), f)}}
}

// Compare returns a result for each case of the stored snapshot, which fails if the front end now does otherwise.
func (r Run) Compare(ctx context.Context, dir string, stored *Snapshot) (Outcome, error) {
	fresh := r.Recorder.Snapshot(r.Results, r.StrictLevel)
	results, err := r.compare(ctx, stored, fresh, cause.Modified)
	o := Outcome{Results: results}
	for _, stale := range staleFiles(dir) {
		f := cause.Stale.Newf("%s is stale: its model's snapshot has another name", stale)
		o.Results = append(o.Results, resultOf(&fresh.head, filepath.Base(stale), f))
	}
	if lacking := fresh.without(stored); len(lacking) > 0 {
		o.Notes = append(o.Notes, fmt.Sprintf("not compared: the snapshot lacks %s; --update adds them", some(lacking)))
	}
	return o, err
}

func (r Run) compare(ctx context.Context, stored, fresh *Snapshot, as *cause.Cause) ([]finding.Result, error) {
	was, now := stored.head.Fingerprint, fresh.head.Fingerprint
	tokenizer := func(fingerprint string) string { return strings.Split(fingerprint, "-")[0] }
	file := filepath.Base(stored.head.Path)
	if tokenizer(was) != tokenizer(now) || stored.head.VocabSize != fresh.head.VocabSize {
		f := as.With("tokenizer").Newf("the model has another tokenizer, so the tokens of %s mean nothing in it", file)
		return []finding.Result{resultOf(&stored.head, file, f)}, nil
	}
	changes, err := r.changes(ctx, stored)
	for _, part := range [][3]string{
		{"chat-template", was, now}, {"stop-tokens", fmt.Sprint(stored.head.StopIDs), fmt.Sprint(fresh.head.StopIDs)},
	} {
		if part[1] != part[2] {
			c := change{variant: file, kind: part[0], turn: neither, impact: cause.Changed, was: part[1], now: part[2]}
			c.message = "the model's own " + strings.ReplaceAll(part[0], "-", " ") + " changed"
			changes = append(changes, c)
		}
	}
	return stored.results(grouped(changes, as)), err
}

// results returns a result for each entry, and for any other name that has findings. The worst come first.
func (s *Snapshot) results(byVariant map[string][]finding.Finding) (results []finding.Result) {
	for _, e := range s.entries {
		r := resultOf(&s.head, e.Variant, byVariant[e.Variant]...)
		if isRecording(e.Case) && e.rendered.IsZero() && len(e.asked) == 0 {
			r.Skipped = "it is a recording, and holds no answer; pass it with --cases"
		}
		results = append(results, r)
		delete(byVariant, e.Variant)
	}
	for _, name := range slices.Sorted(maps.Keys(byVariant)) {
		results = append(results, resultOf(&s.head, name, byVariant[name]...))
	}
	return worstFirst(results)
}

func worstFirst(results []finding.Result) []finding.Result {
	rank := func(r finding.Result) int {
		if len(r.Findings) == 0 {
			return math.MaxInt
		}
		return r.Findings[0].Rank
	}
	slices.SortStableFunc(results, func(a, b finding.Result) int { return cmp.Compare(rank(a), rank(b)) })
	return results
}

func resultOf(head *cases.File, variant string, findings ...finding.Finding) finding.Result {
	r := finding.Result{Check: Check, Model: head.Model(), Case: head.Model() + "/" + variant, Findings: findings}
	slices.SortStableFunc(findings, func(a, b finding.Finding) int { return cmp.Compare(a.Rank, b.Rank) })
	for i := range findings {
		findings[i].Check, findings[i].Case = r.Check, r.Case
	}
	cause.Fired(findings...)
	return r
}

// without returns the names of the cases whose request and output another snapshot lacks.
func (s *Snapshot) without(other *Snapshot) (names []string) {
	held := map[string]bool{}
	for _, e := range other.entries {
		held[caseKey(e.Case)] = true
	}
	for _, e := range s.entries {
		// Which outputs a check makes beyond the corpus depends on the answers that it gets.
		if !held[caseKey(e.Case)] && !hasSuffix(e.Variant) {
			names = append(names, e.Variant)
		}
	}
	return names
}

func some(names []string) string {
	if len(names) == 1 {
		return "the case " + names[0]
	}
	return fmt.Sprintf("%d cases, such as %s", len(names), strings.Join(names[:min(3, len(names))], ", "))
}
