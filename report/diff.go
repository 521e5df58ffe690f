package report

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/inputfile"
)

// Diff is what changed between two JSON reports. A finding is the same in both
// if its check, case, cause and severity are, whether or not it was a known one.
type Diff struct {
	old, now *document

	added, fixed []finding.Finding
	changed      []change
	// unchecked ran in the old report and not in the new, so their findings do not count as fixed.
	unchecked []finding.Result
	same      int
}

// change is a finding that moved to another token, or says something else.
type change struct {
	Old finding.Finding `json:"old"`
	New finding.Finding `json:"new"`
}

// ReadDiff compares the JSON reports in two files. One may be "-", for stdin.
func ReadDiff(oldPath, newPath string) (*Diff, error) {
	old, err := inputfile.Decode(oldPath, decodeDocument)
	if err != nil {
		return nil, err
	}
	now, err := inputfile.Decode(newPath, decodeDocument)
	if err != nil {
		return nil, err
	}
	if old.Command != now.Command {
		return nil, fmt.Errorf("%s is a report of %q, and %s of %q", inputfile.Name(oldPath), old.Command, inputfile.Name(newPath), now.Command)
	}
	d := &Diff{old: old, now: now}
	d.compare()
	return d, nil
}

func decodeDocument(data []byte) (*document, error) {
	v, err := chat.Parse(data)
	if err != nil {
		return nil, err
	}
	if !v.Get("summary").Given() || v.Get("findings").Kind() != chat.KindArray || v.Get("results").Kind() != chat.KindArray {
		return nil, errors.New("is not a report; write one with --format json")
	}
	if version, _ := v.Get("format_version").Int(); version != formatVersion {
		return nil, fmt.Errorf("format_version: unknown version %s; this release reads version %d", v.Get("format_version"), formatVersion)
	}
	var doc document
	err = json.Unmarshal([]byte(v.String()), &doc)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s: a %s does not belong here", wrong.Field, wrong.Value)
	}
	return &doc, err
}

func (doc *document) allFindings() []finding.Finding {
	all := slices.Clone(doc.Findings)
	for _, known := range doc.Known {
		all = append(all, known.Finding)
	}
	return all
}

func (d *Diff) compare() {
	ran, skippedFor := map[site]bool{}, map[site]string{}
	for _, r := range d.now.Results {
		at := site{r.Check, r.Case}
		ran[at], skippedFor[at] = ran[at] || r.Status != skipped.String(), r.Skipped
	}
	for _, r := range d.old.Results {
		if at := (site{r.Check, r.Case}); r.Status != skipped.String() && !ran[at] && r.Check != knownCheck {
			r.Skipped = cmp.Or(skippedFor[at], "it is not in the new report")
			d.unchecked = append(d.unchecked, r.Result)
		}
	}

	identity := func(f finding.Finding) [4]string { return [4]string{f.Check, f.Case, f.Cause, string(f.Severity)} }
	unmatched := map[[4]string][]finding.Finding{}
	for _, f := range d.old.allFindings() {
		unmatched[identity(f)] = append(unmatched[identity(f)], f)
	}
	// Equal findings pair off first, so that one new finding does not shift all the others.
	rest := slices.DeleteFunc(d.now.allFindings(), func(f finding.Finding) bool {
		candidates := unmatched[identity(f)]
		i := slices.IndexFunc(candidates, func(old finding.Finding) bool { return alike(old, f) })
		if i >= 0 {
			unmatched[identity(f)], d.same = slices.Delete(candidates, i, i+1), d.same+1
		}
		return i >= 0
	})
	for _, f := range rest {
		if candidates := unmatched[identity(f)]; len(candidates) > 0 {
			d.changed, unmatched[identity(f)] = append(d.changed, change{candidates[0], f}), candidates[1:]
		} else {
			d.added = append(d.added, f)
		}
	}
	for _, f := range d.old.allFindings() {
		if ran[site{f.Check, f.Case}] || f.Check == knownCheck {
			d.fixed = append(d.fixed, unmatched[identity(f)]...)
			delete(unmatched, identity(f))
		}
	}
}

// alike ignores the words of a finding about time, which hold a measurement.
func alike(a, b finding.Finding) bool {
	return a.Timing && b.Timing || place(a) == place(b) && a.Message == b.Message
}

// Worse reports whether the new report has a finding at error that the old one lacks.
func (d *Diff) Worse() bool { return finding.Result{Findings: d.added}.Failed() }

// Incomplete returns why the new report is no basis for a verdict: part of its
// run did not happen, or it shares no checked case with the old.
func (d *Diff) Incomplete() error {
	if len(d.now.Errors) > 0 {
		return fmt.Errorf("the new report's run is incomplete: %s", d.now.Errors[0])
	}
	ran := slices.DeleteFunc(slices.Clone(d.old.Results), func(r resultEntry) bool { return r.Status == skipped.String() || r.Check == knownCheck })
	if len(ran) == len(d.unchecked) {
		return errors.New("nothing was compared: the reports have no checked case in common")
	}
	return nil
}
