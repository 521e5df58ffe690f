package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/finding"
)

// A feature is something that nearly every agent relies on.
type feature struct {
	name string
	// It works only if each of these checks has passed the first of its cases, and no case has an error.
	needs, cases []string
}

const streaming = "streaming"

var features = []feature{
	{"one call", []string{"values"}, []string{"auto/one-call"}},
	{"parallel calls", []string{"values"}, []string{"auto/two-calls", "auto/two-tools"}},
	{streaming, []string{"chunking"}, []string{"auto/one-call"}},
	{"reasoning", []string{"values"}, []string{"auto/reasoning", "auto/reasoning-and-answer", "no-tools/reasoning"}},
	{"required", []string{"values", "engaged"}, []string{
		"required/one-call", "required/strict-one-call", "required/one-of-two-tools", "required/two-calls",
		"required/reasoning", "owner/required/one-call", "owner/required/reasoning",
	}},
	{"a named tool", []string{"values", "engaged"}, []string{
		"named/one-call", "named/strict-one-call", "named/one-of-two-tools", "named/reasoning", "owner/named/reasoning",
	}},
	{"strict", []string{"values", "engaged"}, []string{
		"auto/strict-one-call", "keyword/integer", "keyword/enum", "keyword/required",
	}},
}

// What is known of a feature.
const (
	works   = "works"
	fails   = "fails"
	notSeen = "not seen"
)

type featureRow struct {
	Name   string `json:"name"`
	Status string `json:"status"`
	Why    string `json:"why,omitempty"` // it fails
}

// featureRows returns nil for a run that is not about a front end.
func (r *Report) featureRows(outcomes []outcome) (rows []featureRow) {
	if r.Command != checkCommand {
		return nil
	}
	for _, f := range features {
		rows = append(rows, f.judge(outcomes))
	}
	return rows
}

func (f feature) judge(outcomes []outcome) featureRow {
	var broken []finding.Finding
	unseen := slices.Clone(f.needs)
	doubt := false
	// A feature's case may also start a walk or be respelled, and what only those meet is no everyday fault.
	rare := map[finding.Kind]bool{}
	for _, o := range outcomes {
		for _, met := range o.faults() {
			rare[met.Kind()] = rare[met.Kind()] || met.Reach == finding.Rare
		}
	}
	for _, o := range outcomes {
		variant := strings.TrimPrefix(o.Case, o.Model+"/")
		own := slices.Contains(f.cases, variant)
		for _, met := range o.faults() {
			streamed := met.Delivery == finding.Streamed
			switch {
			case met.Severity != finding.Error || met.Delivery == finding.CutOff || rare[met.Kind()]:
			case f.name == streaming && (streamed && met.Reach == finding.Everyday || own && o.Check == f.needs[0]),
				f.name != streaming && own && (!streamed || slices.Contains(f.needs, o.Check)):
				broken = append(broken, met)
			}
		}
		if variant == f.cases[0] && o.status == passed {
			unseen = slices.DeleteFunc(unseen, func(check string) bool { return check == o.Check })
		}
		doubt = doubt || own && o.SkipKind == finding.Undecided
	}
	switch {
	case len(broken) > 0:
		return featureRow{f.name, fails, whyBroken(broken)}
	case len(unseen) > 0 || doubt:
		return featureRow{Name: f.name, Status: notSeen}
	}
	return featureRow{Name: f.name, Status: works}
}

// whyBroken explains the worst of the findings, and names it so that it can be found below.
func whyBroken(broken []finding.Finding) string {
	worst := slices.MinFunc(broken, func(a, b finding.Finding) int {
		return cmp.Or(worseFirst(explain(a.Kind()), explain(b.Kind())), simpler(a, b))
	})
	return strings.TrimSpace(explain(worst.Kind()).Summary + " [" + worst.Kind().String() + "]")
}
