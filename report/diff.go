package report

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
)

// ErrWorse is what [Diff] returns if the new report has an error that the old one lacks.
var ErrWorse = errors.New("the new report has an error that the old one lacks")

// Diff is [Compare] for two reports, with a verdict: it returns [ErrWorse], or why they are no basis for one.
// As [JSON] or [JUnit] it writes the new report with only the findings that are new.
func Diff(w io.Writer, format Format, old, now File) error {
	c, err := newComparison(old, now)
	if err != nil {
		return err
	}
	d := newDifference(c.docs[0], c.docs[1])
	r := d.report(c.stored)
	switch format {
	case Text:
		err = d.writeText(w, c, r)
	case JSON:
		err = writeIndented(w, struct {
			document
			*difference
		}{r.document(), d})
	case JUnit:
		err = r.Write(w, JUnit)
	default:
		err = c.write(w, format)
	}
	if err = errors.Join(err, r.Err); err == nil && r.Summary().Failed > 0 {
		return ErrWorse
	}
	return err
}

// difference is what changed between two reports, whether or not a finding was a known one.
type difference struct {
	OldXGrammar string            `json:"old_xgrammar_version"`
	Fixed       []finding.Finding `json:"fixed"`
	Changed     []change          `json:"changed"`
	// Unchecked ran in the old report and not in the new, so their findings do not count as fixed.
	Unchecked []finding.Result `json:"unchecked"`

	now           *document
	serverChanges string
	added, same   []finding.Finding
	compared      int // the results that ran in both
}

// change is a finding that moved to another token or case, or says something else.
type change struct {
	Old finding.Finding `json:"old"`
	New finding.Finding `json:"new"`
}

func newDifference(old, now *document) *difference {
	d := &difference{OldXGrammar: old.XGrammar, Changed: []change{}, Unchecked: []finding.Result{}, now: now}
	d.serverChanges = changes(old.Server, now.Server)
	ran, skippedFor := map[site]bool{}, map[site]string{}
	for _, r := range now.Results {
		ran[r.site()] = ran[r.site()] || r.Status != skipped.String()
		skippedFor[r.site()] = r.Skipped
	}
	for _, r := range old.Results {
		switch at := r.site(); {
		case r.Status == skipped.String() || r.Check == knownCheck:
		case ran[at]:
			d.compared++
		default:
			r.Skipped = cmp.Or(skippedFor[at], "it is not in the new report")
			d.Unchecked = append(d.Unchecked, r.Result)
		}
	}

	// Equal findings pair off first, so that one new finding does not shift all the others.
	gone, added := pairOff(old.allFindings(), now.allFindings(), wording, func(_, f finding.Finding) {
		d.same = append(d.same, f)
	})
	changed := func(old, f finding.Finding) { d.Changed = append(d.Changed, change{old, f}) }
	gone, added = pairOff(gone, added, func(f finding.Finding) any { return siteOf(f) }, changed)
	gone, d.added = pairOff(gone, added, triggerOrSite, changed)
	d.Fixed = slices.DeleteFunc(append([]finding.Finding{}, gone...), func(f finding.Finding) bool {
		return !ran[siteOf(f)] && f.Check != knownCheck
	})
	return d
}

// wording ignores the words of a finding about time, which hold a measurement.
func wording(f finding.Finding) any {
	if f.Timing {
		return siteOf(f)
	}
	return [3]string{f.Check, place(f), f.Message}
}

// triggerOrSite lets a fault move to another check or case, if its trigger says that it is the same one.
func triggerOrSite(f finding.Finding) any {
	if f.Trigger == "" {
		return siteOf(f)
	}
	return [2]string{modelOf(f), circumstances(f)}
}

// pairOff calls paired with the findings of one fault that have the same key, and returns the rest of both lists.
func pairOff(
	old, now []finding.Finding, key func(finding.Finding) any, paired func(old, now finding.Finding),
) (restOld, restNow []finding.Finding) {
	type identity struct {
		fault
		key any
	}
	waiting, taken := map[identity][]int{}, make([]bool, len(old))
	for i, f := range old {
		id := identity{faultOf(f), key(f)}
		waiting[id] = append(waiting[id], i)
	}
	for _, f := range now {
		id := identity{faultOf(f), key(f)}
		if queue := waiting[id]; len(queue) > 0 {
			paired(old[queue[0]], f)
			waiting[id], taken[queue[0]] = queue[1:], true
		} else {
			restNow = append(restNow, f)
		}
	}
	return lo.Reject(old, func(_ finding.Finding, i int) bool { return taken[i] }), restNow
}

// report returns the new report's cases with only the findings that are new.
func (d *difference) report(stored glossary) *Report {
	r := &Report{Command: "diff", XGrammar: d.now.XGrammar, Notes: []string{d.headline()}, stored: stored}
	if len(d.now.Errors) > 0 {
		r.Err = fmt.Errorf("the new report's run is incomplete: %s", d.now.Errors[0])
	} else if d.compared == 0 {
		r.Err = errors.New("nothing was compared: the reports have no checked case in common")
	}
	added := lo.GroupBy(d.added, siteOf)
	for _, entry := range d.now.Results {
		entry.Findings = added[entry.site()]
		delete(added, entry.site())
		r.Results = append(r.Results, entry.Result)
	}
	return r
}

func (d *difference) changedTo() []finding.Finding {
	return lo.Map(d.Changed, func(c change, _ int) finding.Finding { return c.New })
}

// headline counts each fault once. One is fixed only if none of its findings is left.
func (d *difference) headline() string {
	states := map[fault]string{}
	for _, f := range d.same {
		states[faultOf(f)] = "same"
	}
	for _, f := range d.changedTo() {
		states[faultOf(f)] = "changed"
	}
	for _, f := range d.Fixed {
		if state := states[faultOf(f)]; state == "" {
			states[faultOf(f)] = "fixed"
		} else if state == "same" {
			states[faultOf(f)] = "changed"
		}
	}
	for _, f := range d.added {
		states[faultOf(f)] = "new"
	}
	n := lo.CountValues(lo.Values(states))
	text := fmt.Sprintf("findings: %d new, %d fixed, %d changed, %d the same",
		n["new"], n["fixed"], n["changed"], n["same"])
	if len(d.Unchecked) > 0 {
		text += "; " + safetext.Count(len(d.Unchecked), "result") + " no longer checked"
	}
	if d.serverChanges != "" {
		text += "; " + d.serverChanges
	}
	if d.OldXGrammar != d.now.XGrammar {
		return text + "; XGrammar " + d.OldXGrammar + " to " + d.now.XGrammar
	}
	return text + "; XGrammar " + d.now.XGrammar
}

// writeText writes the table of each model that has a difference, and then the differences.
func (d *difference) writeText(w io.Writer, c comparison, r *Report) error {
	p := newPage(w)
	models := distinct(slices.Concat(d.added, d.Fixed, d.changedTo()), modelOf)
	for _, b := range c.boards() {
		if slices.Contains(models, b.Model) {
			p.board(b)
		}
	}
	for _, fault := range c.stored.causes(d.added) {
		p.gap()
		p.WriteString(string(p.label("new", 4)))
		p.cause(fault, "case", detailed)
	}
	for _, moved := range lo.PartitionBy(d.Changed, func(c change) fault { return faultOf(c.New) }) {
		first := moved[0]
		was, is := aroundDifference(first.Old.Message, first.New.Message)
		p.gap()
		p.printf("%s  %s (%s)", p.label("changed", 0), Cause{first.New}.name(), safetext.Count(len(moved), "finding"))
		p.printf("  was %s: %s", place(first.Old), was)
		p.printf("  is  %s: %s", place(first.New), is)
	}
	p.gap()
	for _, fault := range c.stored.causes(d.Fixed) {
		p.printf("%s  %s  %s: %s (%s), such as %s", p.label("fixed", 0), string(fault[0].Severity),
			some(fault.checks(), maxNames), fault.name(), safetext.Count(len(fault.byCase()), "case"), fault[0].Case)
	}
	p.skips(d.Unchecked, "case")
	p.gap()
	p.printf("%s  %s", p.label(verdictWord(r.verdict()), 0), d.headline())
	return p.flush(w)
}
