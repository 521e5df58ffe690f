package snapshot

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// Path returns where the snapshot belongs in a folder, which may hold other models' too.
func (s *Snapshot) Path(dir string) string { return filepath.Join(dir, s.file.Model()+".json") }

// Compare returns a result for each case, which fails if the folder's is modified, missing or stale.
func (s *Snapshot) Compare(dir string) ([]finding.Result, error) {
	path := s.Path(dir)
	var results []finding.Result
	stored, err := cases.Read(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		results = add(results, s.result(filepath.Base(path)), cause.Missing.Newf("%s is missing", path))
	case err != nil:
		return nil, err
	default:
		results = s.compareFile(stored)
	}
	for _, stale := range staleFiles(dir) {
		results = add(results, s.result(filepath.Base(stale)), cause.Stale.Newf("%s is stale: its model's snapshot has another name", stale))
	}
	return results, nil
}

func (s *Snapshot) compareFile(stored *cases.File) []finding.Result {
	results := slices.Clone(s.results)
	differences := compare(stored, s.file)
	for _, d := range differences {
		f := d.Cause.Newf("%s: %s", stored.Path, d)
		if d.Cause == cause.Modified {
			if f.Expected, f.Actual = changedLines(outline(stored, d), outline(s.file, d)); f.Expected == f.Actual {
				f.Expected, f.Actual = show(stored, d), show(s.file, d)
			}
		}
		switch {
		case d.Variant != "":
			results = add(results, s.result(d.Variant), f)
		case d.Field != "vocabulary" || len(differences) == 1: // otherwise it follows from the others
			results = add(results, s.result(filepath.Base(stored.Path)), f)
		}
	}
	return results
}

// show returns the JSON of the field that differs.
func show(f *cases.File, d difference) string {
	v, _ := chat.Parse(f.Encode()) // what does not parse shows as null
	if d.Variant != "" {
		v = v.Get("cases").Get(d.Variant)
	}
	return v.Get(d.Field).Spaced()
}

// outline returns the lines of a grammar that differs, which read better than its JSON.
func outline(f *cases.File, d difference) []string {
	switch c, _ := f.Case(d.Variant); {
	case d.Field != "grammar":
		return nil
	case c.Grammar == nil:
		return []string{"no grammar"}
	default:
		return strings.Split(string(c.Grammar.Coverage)+"\n"+c.Grammar.Format.Outline(), "\n")
	}
}

// changedLines returns the first line in which two outlines differ.
func changedLines(a, b []string) (string, string) {
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	first := func(lines []string) string { return strings.TrimSpace(append(lines, "")[0]) }
	return first(a), first(b)
}

// add puts an error under a result, which joins the list if it is not there.
func add(results []finding.Result, r finding.Result, f finding.Finding) []finding.Result {
	i := slices.IndexFunc(results, func(other finding.Result) bool { return other.Case == r.Case })
	if i < 0 {
		i, results = len(results), append(results, r)
	}
	f.Check, f.Case = Check, r.Case
	cause.Fired(f)
	results[i].Findings, results[i].Skipped = append(slices.Clip(results[i].Findings), f), ""
	return results
}

// Update writes the snapshot and removes stale ones. It returns the results that Compare would now.
func (s *Snapshot) Update(dir string) ([]finding.Result, error) {
	if stored, err := cases.Read(s.Path(dir)); err == nil {
		switch {
		case !isSnapshot(stored) || slices.ContainsFunc(stored.Cases, func(c cases.Case) bool { return c.Origin == cases.Recorded }):
			return nil, fmt.Errorf("%s holds cases that are not a snapshot's, and updating would lose them; move it first", stored.Path)
		case stored.ModelID != s.file.ModelID && strings.Contains(stored.ModelID, "/") && strings.Contains(s.file.ModelID, "/"):
			return nil, fmt.Errorf("%s is the snapshot of %s; move it first, or use another folder", stored.Path, stored.ModelID)
		}
	}
	errs := []error{s.file.Write(s.Path(dir))}
	if errs[0] == nil {
		for _, stale := range staleFiles(dir) {
			errs = append(errs, os.Remove(stale))
		}
	}
	return s.results, errors.Join(errs...)
}

func isSnapshot(f *cases.File) bool { return f.Extra.Get(marker).True() }

// staleFiles returns the snapshots that no run would compare, because they are not named for their model.
func staleFiles(dir string) []string {
	var stale []string
	entries, _ := os.ReadDir(dir) // a folder that cannot be read shows when the snapshot is
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); filepath.Ext(path) == ".json" && entry.Type().IsRegular() {
			if f, err := cases.Read(path); err == nil && isSnapshot(f) && entry.Name() != f.Model()+".json" {
				stale = append(stale, path)
			}
		}
	}
	return stale
}
