// Package report turns the results of a run into text, JSON, JUnit and HTML.
// It groups findings by cause, applies a known-findings file, and compares runs.
package report

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/verdict/layer"
)

// checkCommand is the command whose reports are about one front end, and say how much of it was seen.
const checkCommand = "check"

// Report is one run.
type Report struct {
	Command  string // such as "replay"
	XGrammar string // the engine's version
	// FrontEnd says whose front end a check asked, such as "the server at URL". Empty means tokenzero's own.
	FrontEnd string
	// Server is set if the run has started that front end itself.
	Server *Server
	// Notes describe the whole run, such as its seed. Each result's
	// own notes, which name its vocabulary tier and fidelity, are shown too.
	Notes   []string
	Results []finding.Result
	// Err is what could not run at all, such as a broken file. No known finding excuses it.
	Err error
	// Partial says that a filter or a shard left cases out.
	Partial bool
	// Operators is set for negative controls. Results then has one entry for
	// each mutant that is not equivalent, each under a case name of its own.
	Operators []Operator
	// Require names the layers, such as "parser", that must have been checked on a tool call. See [finding.Result].
	Require []string
	// FailOn is [finding.Everyday] if rare errors are not to fail the run.
	FailOn finding.Reach
	// Verbose makes the text report list every check, finding and skip.
	Verbose bool
	// Times says how long each of Results took, for JUnit. It may be shorter than Results, or nil.
	Times []time.Duration
	// Traffic is set for a run on a log, whose Results are those of [Traffic.Results].
	Traffic *Traffic
	// ShowPrompts lets the report hold the requests of private results.
	ShowPrompts bool

	accepted map[int][]acceptedFinding // by index in Results; see [Report.Accept]
	known    *Known
	stored   glossary // of the reports that this one was made from
}

// Operator counts the mutants of one mutation operator.
type Operator struct {
	Name       string `json:"name"`
	Killed     int    `json:"killed"`
	Survived   int    `json:"survived"`
	Equivalent int    `json:"equivalent"`
}

// Summary counts cases, or mutants. A case fails if any check of it fails, and is skipped if none ran.
type Summary struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`
	// Known counts the cases that would have failed but for the known-findings file.
	Known int `json:"known,omitempty"`
	// Equivalent counts the mutants that are legal output, apart from the rest.
	Equivalent int `json:"equivalent,omitempty"`
}

// String returns the counts that are not zero, such as "34 passed, 2 failed".
func (s Summary) String() string {
	var parts []string
	for i, n := range []int{s.Passed, s.Failed, s.Known, s.Skipped, s.Equivalent} {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", []string{"passed", "failed", "known", "skipped", "equivalent"}[i]))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}

// Format is a way to write a report.
type Format string

// The formats of [Report.Write].
const (
	Text  Format = "text"
	JSON  Format = "json"
	JUnit Format = "junit"
	HTML  Format = "html"
)

// Markdown is a format of [Compare] and [Diff] alone.
const Markdown Format = "markdown"

// Write writes the report. Text is coloured if w is a terminal and NO_COLOR is unset.
func (r *Report) Write(w io.Writer, format Format) error {
	r = r.withoutPrompts()
	switch format {
	case Text:
		if r.Traffic != nil {
			return r.writeTraffic(w)
		}
		return r.writeText(w)
	case JSON:
		return writeIndented(w, r.document())
	case JUnit:
		return r.writeJUnit(w)
	case HTML:
		return r.writeHTML(w)
	}
	return fmt.Errorf("unknown report format %q", format)
}

// Summary returns the run's counts.
func (r *Report) Summary() Summary {
	s := summarize(r.outcomes())
	for _, operator := range r.Operators {
		s.Equivalent += operator.Equivalent
	}
	return s
}

// Incomplete returns why the run is no pass even if nothing failed: something
// could not run, no case or no tool call was checked, a required layer was not, or a case is undecided.
func (r *Report) Incomplete() error {
	if err := cmp.Or(r.Err, r.coverage().Shortfall(r.Require), r.undecided()); err != nil {
		return err
	}
	switch s := r.Summary(); {
	case s.Passed+s.Failed+s.Known > 0:
		return nil
	case s.Skipped > 0:
		return errors.New("nothing was checked: every case was skipped")
	}
	return errors.New("nothing was checked: no case was selected")
}

// undecided names the cases that were tried without an answer.
func (r *Report) undecided() error {
	var names []string
	why := ""
	for _, result := range r.Results {
		if result.Skipped != "" && result.SkipKind == finding.Undecided {
			names = append(names, result.Check+" "+result.Case)
			why = cmp.Or(why, result.Skipped)
		}
	}
	if len(names) == 0 {
		return nil
	}
	why = safetext.Line(safetext.Head(why, maxValueBytes))
	return fmt.Errorf("%s could not be decided: %s (the first: %s)",
		safetext.Count(len(names), r.unit()), safetext.Line(some(names, maxUndecided)), why)
}

const maxUndecided = 20

// coverage returns nil for a run that is not about a front end, such as a replay.
func (r *Report) coverage() layer.Coverage {
	c := layer.CoverageOf(r.Results)
	if r.Command != checkCommand && r.Require == nil && len(c.Tried()) == 0 {
		return nil
	}
	return c
}

// status is how a result ended. Of two results for one case, the greater status counts.
type status int

const (
	skipped status = iota
	passed
	known
	failed
)

func (s status) String() string { return [...]string{"skipped", "passed", "known", "failed"}[s] }

// outcome is a result after the known findings were taken out of it.
type outcome struct {
	finding.Result
	status   status
	accepted []acceptedFinding
	took     time.Duration
}

func (r *Report) outcomes() []outcome {
	list := make([]outcome, len(r.Results))
	for i, result := range r.Results {
		o := outcome{Result: result, status: passed, accepted: r.accepted[i]}
		o.Findings = slices.Clone(o.Findings)
		for n, f := range o.Findings {
			o.Findings[n].Blame = cmp.Or(f.Blame, finding.Server)
		}
		if i < len(r.Times) {
			o.took = r.Times[i]
		}
		switch {
		case result.Failed():
			o.status = failed
		case slices.ContainsFunc(o.accepted, func(a acceptedFinding) bool { return a.Severity == finding.Error }):
			o.status = known
		case result.Skipped != "":
			o.status = skipped
		}
		list[i] = o
	}
	return list
}

func summarize(outcomes []outcome) Summary {
	// Two files for one model may use the same case name. A check's second result under a name is another case.
	type instance struct {
		name string
		nth  int
	}
	seen := map[[2]string]int{}
	worst := map[instance]status{}
	for _, o := range outcomes {
		pair := [2]string{o.Check, o.Case}
		key := instance{o.Case, seen[pair]}
		seen[pair]++
		worst[key] = max(worst[key], o.status)
	}
	var n [failed + 1]int
	for _, s := range worst {
		n[s]++
	}
	return Summary{Passed: n[passed], Failed: n[failed], Skipped: n[skipped], Known: n[known]}
}

// Fails reports whether the run has an error that counts under FailOn.
func (r *Report) Fails() bool {
	return slices.ContainsFunc(findingsOf(r.outcomes()), func(f finding.Finding) bool {
		return f.Severity == finding.Error && (r.FailOn != finding.Everyday || f.Reach != finding.Rare)
	})
}

// verdict is the run in one word.
func (r *Report) verdict() string {
	switch {
	case r.Incomplete() != nil:
		return "incomplete"
	case r.Fails():
		return "failed"
	}
	return "passed"
}

// unit is what the summary counts.
func (r *Report) unit() string {
	if r.Operators != nil {
		return "mutant"
	}
	return "case"
}
