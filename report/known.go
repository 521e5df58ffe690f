package report

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/inputfile"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// knownCheck is the check under which stale entries are reported.
const knownCheck = "known-findings"

// Known is a known-findings file: findings that a user has read and accepts, each with a reason.
type Known struct {
	path    string
	entries []knownEntry
	// unversioned files may date from the first release.
	unversioned bool
}

type knownEntry struct {
	check, cause, pattern, message, reason string
	timing                                 bool
	cases, models                          *regexp.Regexp // pattern, and its part before the first slash
	written                                chat.Value     // as the file has it
}

type acceptedFinding struct {
	finding.Finding
	Reason string `json:"reason"`
}

// ReadKnown reads a known-findings file. docs/reports.md describes it.
func ReadKnown(path string) (*Known, error) {
	return inputfile.Decode(path, func(data []byte) (*Known, error) {
		root, err := chat.Parse(data)
		if err != nil {
			return nil, err
		}
		if version := root.Get("format_version"); version.Given() && version.String() != "1" {
			return nil, fmt.Errorf("format_version: unknown version %s; this release reads version 1", version)
		}
		if root.Get("findings").Kind() != chat.KindArray {
			return nil, errors.New(`want {"findings": [{"check": …, "cause": …, "reason": …}]}`)
		}
		k := &Known{path: path, unversioned: !root.Get("format_version").Given()}
		for i, item := range root.Get("findings").Items() {
			entry, err := decodeKnownEntry(item)
			if err != nil {
				return nil, fmt.Errorf("findings[%d]: %w", i, err)
			}
			k.entries = append(k.entries, entry)
		}
		return k, nil
	})
}

// decodeKnownEntry refuses unknown keys: a misspelled one would widen what the entry excuses.
func decodeKnownEntry(v chat.Value) (knownEntry, error) {
	e := knownEntry{written: v}
	texts := map[string]*string{"check": &e.check, "cause": &e.cause, "case": &e.pattern, "message": &e.message, "reason": &e.reason}
	for _, m := range v.Members() {
		switch text := texts[m.Key]; {
		case text != nil && m.Value.Kind() == chat.KindString:
			*text = m.Value.Text()
		case text != nil:
			return e, fmt.Errorf("%s: want string, got %s", m.Key, m.Value.Kind())
		case m.Key != "timing":
			return e, fmt.Errorf("unknown key %q; want check, cause, case, message, timing or reason", m.Key)
		case m.Value.Kind() != chat.KindBool:
			return e, fmt.Errorf("timing: want boolean, got %s", m.Value.Kind())
		}
	}
	switch {
	case e.check == "":
		return e, errors.New("check: is missing")
	case strings.TrimSpace(e.reason) == "":
		return e, errors.New("reason: is missing; say why this finding is acceptable")
	}
	e.timing, e.pattern = v.Get("timing").True(), cmp.Or(e.pattern, "*")
	model, _, _ := strings.Cut(e.pattern, "/")
	var casesErr, modelsErr error
	e.cases, casesErr = glob(e.pattern)
	e.models, modelsErr = glob(model)
	return e, cmp.Or(casesErr, modelsErr)
}

// glob compiles a pattern in which * is any text, slashes included.
func glob(pattern string) (*regexp.Regexp, error) {
	return regexp.Compile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$")
}

func (e knownEntry) matches(f finding.Finding) bool {
	return e.check == f.Check && (e.cause == "" || e.cause == f.Cause) && (f.Timing || !e.timing) &&
		e.cases.MatchString(f.Case) && strings.Contains(f.Message, e.message)
}

// covers reports whether the run would have seen the entry's finding, had it been there.
func (e knownEntry) covers(r *Report) bool {
	var named, ran, modelRan bool
	for _, result := range r.Results {
		if result.Check == e.check {
			matched := e.cases.MatchString(result.Case)
			named, ran = named || matched, ran || matched && result.Skipped == ""
			modelRan = modelRan || result.Skipped == "" && e.models.MatchString(result.Model)
		}
	}
	if r.Partial { // a pattern's finding may be among the cases that were left out
		return ran && !strings.Contains(e.pattern, "*")
	}
	return ran || modelRan && !named // the latter: its case is gone
}

// Accept sets aside the findings that k lists. An entry that matches nothing
// becomes an error, unless it is about timing or about a check, model or case
// that this run left out. Call it once, after the results are in. A nil k accepts nothing.
func (r *Report) Accept(k *Known) {
	if k == nil {
		return
	}
	used := make([]bool, len(k.entries))
	r.Results, r.accepted = slices.Clone(r.Results), map[int][]acceptedFinding{}
	for i, result := range r.Results {
		r.Results[i].Findings = slices.DeleteFunc(slices.Clone(result.Findings), func(f finding.Finding) bool {
			reason := ""
			for n, e := range k.entries {
				if e.matches(f) {
					used[n], reason = true, cmp.Or(reason, e.reason)
				}
			}
			if f.Repro = nil; reason != "" {
				r.accepted[i] = append(r.accepted[i], acceptedFinding{f, reason})
			}
			return reason != ""
		})
	}
	unjudged := 0
	for n, e := range k.entries {
		switch {
		case used[n] || e.timing:
		case k.unversioned && e.cause == "whitespace-trap":
			r.Notes = append(r.Notes, fmt.Sprintf("%s: findings[%d] matches nothing and can go; an earlier release raised %s where nothing was wrong", k.path, n, e.cause))
			continue
		case r.Err == nil && e.covers(r):
			r.Results = append(r.Results, k.stale(n))
			continue
		default:
			unjudged++
		}
		r.stillKnown = append(r.stillKnown, e)
	}
	if unjudged > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("%s: %d of its entries are about checks or cases that did not run", k.path, unjudged))
	}
}

func (k *Known) stale(n int) finding.Result {
	e, name := k.entries[n], fmt.Sprintf("%s, findings[%d]", k.path, n)
	f := cause.StaleEntry.Newf("no finding of %s in %s matches this entry any more; remove it. Its reason was: %s",
		strings.TrimSuffix(e.check+": "+e.cause, ": "), e.pattern, e.reason)
	f.Check, f.Case = knownCheck, name
	return finding.Result{Check: knownCheck, Model: k.path, Case: name, Findings: []finding.Finding{f}}
}

// WriteKnown writes a known-findings file under which this run has no error: the entries
// that [Report.Accept] was given, but for stale ones, and a new entry for each other error.
func (r *Report) WriteKnown(w io.Writer) error {
	type entry struct {
		Check  string `json:"check"`
		Cause  string `json:"cause"`
		Case   string `json:"case"`
		Timing bool   `json:"timing,omitempty"`
		Reason string `json:"reason"`
	}
	entries, listed := []any{}, map[entry]bool{}
	for _, e := range r.stillKnown {
		entries = append(entries, e.written)
	}
	for _, f := range slices.Concat(r.Causes()...) {
		e := entry{f.Check, f.Cause, f.Case, f.Timing, strings.TrimSpace("Not fixed yet. " + explain(f.Cause).Summary)}
		if f.Severity == finding.Error && f.Check != knownCheck && !listed[e] {
			entries, listed[e] = append(entries, e), true
		}
	}
	return writeIndented(w, struct {
		FormatVersion int   `json:"format_version"`
		Findings      []any `json:"findings"`
	}{1, entries})
}

func acceptedOf(outcomes []outcome) []acceptedFinding {
	var all []acceptedFinding
	for _, o := range outcomes {
		all = append(all, o.accepted...)
	}
	return all
}
