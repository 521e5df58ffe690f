package report

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/inputfile"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// knownCheck is the check under which stale entries are reported.
const knownCheck = "known-findings"

// Known is a known-findings file: findings that a user has read and accepts, each with a reason.
type Known struct {
	path    string
	server  *Server // that the file was written for; may be nil
	entries []knownEntry
}

// knownEntry matches the findings that have each of the fields that it sets.
type knownEntry struct {
	Check    string           `json:"check,omitempty"`
	Cause    string           `json:"cause,omitempty"`
	Trigger  string           `json:"trigger,omitempty"`
	Delivery finding.Delivery `json:"delivery,omitempty"`
	Blame    finding.Blame    `json:"blame,omitempty"`
	Case     string           `json:"case,omitempty"`
	Message  string           `json:"message,omitempty"`
	Timing   bool             `json:"timing,omitempty"`
	Reason   string           `json:"reason"`

	cases, models *regexp.Regexp // Case, and its part before the first slash
	former        *formerEntry   // nil in format 2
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
		if root.Get("findings").Kind() != chat.KindArray || root.Get("results").Given() {
			return nil, errors.New(`is no known-findings file; want {"findings": [{"cause": …, "reason": …}]}`)
		}
		version := 1
		if root.Get("format_version").Given() {
			if version, err = versionOf(root); err != nil {
				return nil, err
			}
		}
		k := &Known{path: path}
		if server := root.Get("server"); server.Kind() == chat.KindObject {
			if err := unmarshal(server, &k.server); err != nil {
				return nil, fmt.Errorf("server: %w", err)
			}
		}
		for i, item := range root.Get("findings").Items() {
			e, err := decodeKnownEntry(item)
			if err != nil {
				return nil, fmt.Errorf("findings[%d]: %w", i, err)
			}
			// Only format 2 allows an entry these fields, or no check.
			if version == 1 && e.Check != "" && e.Trigger == "" && e.Delivery == "" && e.Blame == "" {
				e.migrate()
			}
			k.entries = append(k.entries, e)
		}
		return k, nil
	})
}

var (
	knownKeys  = []string{"check", "cause", "trigger", "delivery", "blame", "case", "message", "timing", "reason"}
	deliveries = []finding.Delivery{"", finding.Streamed, finding.CutOff, finding.Responses}
	blames     = []finding.Blame{"", finding.Server, finding.Template, finding.Model, finding.Engine, finding.Format}
)

// decodeKnownEntry refuses unknown keys: a misspelled one would widen what the entry excuses.
func decodeKnownEntry(v chat.Value) (e knownEntry, err error) {
	for _, m := range v.Members() {
		want := chat.KindString
		if m.Key == "timing" {
			want = chat.KindBool
		}
		if !slices.Contains(knownKeys, m.Key) {
			return e, fmt.Errorf("unknown key %q; want one of %s", m.Key, strings.Join(knownKeys, ", "))
		} else if m.Value.Kind() != want {
			return e, fmt.Errorf("%s: want %s, got %s", m.Key, want, m.Value.Kind())
		}
	}
	switch err := unmarshal(v, &e); {
	case err != nil:
		return e, err
	case e.Check == "" && e.Cause == "":
		return e, errors.New("check and cause are both missing; name at least one")
	case strings.TrimSpace(e.Reason) == "":
		return e, errors.New("reason: is missing; say why this finding is acceptable")
	case !slices.Contains(deliveries, e.Delivery):
		return e, fmt.Errorf("delivery: want one of %q, got %q", deliveries[1:], e.Delivery)
	case !slices.Contains(blames, e.Blame):
		return e, fmt.Errorf("blame: want one of %q, got %q", blames[1:], e.Blame)
	}
	pattern := cmp.Or(e.Case, "*")
	model, _, _ := strings.Cut(pattern, "/")
	if e.cases, err = glob(pattern); err == nil {
		e.models, err = glob(model)
	}
	return e, err
}

// glob compiles a pattern in which * is any text, slashes included.
func glob(pattern string) (*regexp.Regexp, error) {
	return regexp.Compile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$")
}

// isPattern reports whether the entry stands for several cases of a model.
func (e knownEntry) isPattern() bool {
	_, variant, found := strings.Cut(e.Case, "/")
	return !found || strings.Contains(variant, "*")
}

func allows[T ~string](wanted, got T) bool { return wanted == "" || wanted == got }

func (e knownEntry) matches(f finding.Finding) bool {
	named := allows(e.Cause, f.Cause) && allows(e.Trigger, f.Trigger) &&
		allows(e.Delivery, f.Delivery) && allows(e.Blame, f.Blame)
	if e.former != nil {
		named = e.former.matches(f)
	}
	return named && allows(e.Check, f.Check) && (f.Timing || !e.Timing) &&
		e.cases.MatchString(f.Case) && strings.Contains(f.Message, e.Message)
}

// covers reports whether the run would have seen the entry's finding, had it been there.
func (e knownEntry) covers(r *Report) bool {
	var named, ran, modelRan bool
	for _, result := range r.Results {
		if allows(e.Check, result.Check) && result.Check != knownCheck {
			matched := e.cases.MatchString(result.Case)
			named = named || matched
			ran = ran || matched && result.Skipped == ""
			modelRan = modelRan || result.Skipped == "" && e.models.MatchString(result.Model)
		}
	}
	if r.Partial { // a pattern's finding may be among the cases that were left out
		return ran && e.Check != "" && e.Case != "" && !strings.Contains(e.Case, "*")
	}
	return ran || modelRan && !named // the latter: its case is gone
}

// standing is what a run says about an entry.
type standing int

const (
	applies  standing = iota
	unjudged          // its cases did not run, or it is about timing
	outdated          // it is of format 1, and may have lost its finding with that format's corpus
	stale
)

// judge returns how an entry stands, and which findings it excuses.
func (r *Report) judge(e knownEntry, all []finding.Finding, finished bool) (standing, func(finding.Finding) bool) {
	excuses := e.matches
	ownCorpus := e.former != nil && (r.Command == checkCommand || r.Command == "")
	if ownCorpus {
		// In a partial run, a case that is absent was left out and is not gone.
		settled := slices.ContainsFunc(all, e.matches) || r.Partial && !e.selectedIn(r.Results)
		moved := e.moved(r.Results, settled)
		excuses = func(f finding.Finding) bool { return e.matches(f) || moved(f) }
	}
	switch {
	case slices.ContainsFunc(all, excuses):
		return applies, excuses
	case e.Timing || !finished || !e.covers(r):
		return unjudged, excuses
	case ownCorpus && e.mayBeMoved(r.Results, all):
		return outdated, excuses
	}
	return stale, excuses
}

func (e knownEntry) selectedIn(results []finding.Result) bool {
	return slices.ContainsFunc(results, func(r finding.Result) bool {
		return r.Check == e.Check && e.cases.MatchString(r.Case)
	})
}

// Accept sets aside the findings that k lists. An entry that matches nothing becomes an error, unless it is about
// timing or about a check, model or case that this run left out, or the run is incomplete.
// Call it once, after the results are in. A nil k accepts nothing.
func (r *Report) Accept(k *Known) {
	r.known = k
	if k == nil {
		return
	}
	all, finished := findingsOf(r.outcomes()), r.Incomplete() == nil
	excuses := make([]func(finding.Finding) bool, len(k.entries))
	var failures []finding.Result
	notRun, followed := 0, 0
	for n, e := range k.entries {
		var stands standing
		stands, excuses[n] = r.judge(e, all, finished)
		switch {
		case stands == stale:
			failures = append(failures, k.stale(n))
		case stands == outdated:
			r.Notes = append(r.Notes, fmt.Sprintf("%s: findings[%d] matches nothing and can go", k.path, n))
		case stands == unjudged && !e.Timing:
			notRun++
		}
	}
	r.Results, r.accepted = slices.Clone(r.Results), map[int][]acceptedFinding{}
	for i, o := range r.outcomes() {
		r.Results[i].Findings = slices.DeleteFunc(o.Findings, func(f finding.Finding) bool {
			n := slices.IndexFunc(k.entries, func(e knownEntry) bool { return e.matches(f) })
			if n < 0 {
				n = slices.IndexFunc(excuses, func(excuse func(finding.Finding) bool) bool { return excuse(f) })
				if n < 0 {
					return false
				}
				followed++
			}
			f.Repro = nil
			r.accepted[i] = append(r.accepted[i], acceptedFinding{f, k.entries[n].Reason})
			return true
		})
	}
	r.Results = append(r.Results, failures...)
	if notRun > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("%s: %d of its entries are about checks or cases that did not run",
			k.path, notRun))
	}
	if followed > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("%s: its entries are of format 1, and also excuse %s of their faults "+
			"in other cases; --write-known %[1]s lists those", k.path, safetext.Count(followed, "finding")))
	}
}

func (k *Known) stale(n int) finding.Result {
	e, name := k.entries[n], fmt.Sprintf("%s, findings[%d]", k.path, n)
	what := finding.Kind{Cause: e.Cause, Trigger: e.Trigger, Delivery: e.Delivery, Blame: e.Blame}.String()
	f := cause.StaleEntry.Newf("no finding of %s in %s matches this entry any more; remove it. Its reason was: %s",
		strings.Trim(e.Check+": "+what, ": "), cmp.Or(e.Case, "*"), e.Reason)
	f.Check, f.Case = knownCheck, name
	cause.Fired(f)
	return finding.Result{Check: knownCheck, Model: k.path, Case: name, Findings: []finding.Finding{f}}
}

// WriteKnown writes a known-findings file under which this run has no error: the entries of the earlier files that
// still apply, and a new entry for each other error. Call it before [Report.Accept]. An earlier file may be nil.
func (r *Report) WriteKnown(w io.Writer, earlier ...*Known) error {
	all, finished := findingsOf(r.outcomes()), r.Incomplete() == nil
	reasons := make([]string, len(all))
	var kept []knownEntry
	for _, k := range lo.Compact(earlier) {
		for _, e := range k.entries {
			stands, excuses := r.judge(e, all, finished)
			for i, f := range all {
				if reasons[i] == "" && excuses(f) {
					reasons[i] = e.Reason
				}
			}
			e.former = nil // from here on it means what its fields say
			if stands == unjudged || slices.ContainsFunc(all, e.matches) {
				kept = append(kept, e)
			}
		}
	}
	entries := []knownEntry{}
	for _, e := range kept {
		e.cases, e.models = nil, nil // so that equal entries compare as equal
		entries = append(entries, e)
	}
	for i, f := range all {
		needed := f.Severity == finding.Error || reasons[i] != ""
		if needed && !slices.ContainsFunc(kept, func(e knownEntry) bool { return e.matches(f) }) {
			entries = append(entries, knownEntry{
				Check: f.Check, Cause: f.Cause, Trigger: f.Trigger, Delivery: f.Delivery, Blame: f.Blame,
				Case: f.Case, Timing: f.Timing,
				Reason: cmp.Or(reasons[i], strings.TrimSpace("Not fixed yet. "+explain(f.Kind()).Summary)),
			})
		}
	}
	return writeIndented(w, struct {
		FormatVersion int          `json:"format_version"`
		Server        *Server      `json:"server,omitempty"`
		Findings      []knownEntry `json:"findings"`
	}{formatVersion, r.Server, lo.Uniq(entries)})
}

func acceptedOf(outcomes []outcome) (all []acceptedFinding) {
	for _, o := range outcomes {
		all = append(all, o.accepted...)
	}
	return all
}
