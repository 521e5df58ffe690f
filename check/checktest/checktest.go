// Package checktest runs tokenzero's checks from go test, on any value that
// implements either half of the interface in package frontend.
package checktest

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/check"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/snapshot"
	"github.com/tokenzero/tokenzero/internal/verdict/layer"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/replay"
	"github.com/tokenzero/tokenzero/report"
)

// Run runs the checks, and reports each in a subtest of its name. A finding at
// error fails the subtest, and a warning is logged. A check that could judge no
// case is skipped. The test fails if no tool call could be checked, and its log says which layers were.
func Run(t *testing.T, options check.Options) {
	t.Helper()
	run(t, options, nil)
}

// RunKnown is [Run] that accepts the findings in a known-findings file. An entry that no longer matches fails.
func RunKnown(t *testing.T, options check.Options, knownFile string) {
	t.Helper()
	known, err := report.ReadKnown(knownFile)
	must(t, err)
	run(t, options, known)
}

func run(t *testing.T, options check.Options, known *report.Known) {
	t.Helper()
	if options.Worker == nil { // nothing else can stop a grammar that compiles for ever
		options.Worker = replay.NewWorker(t.Context(), replay.Limits{})
		defer options.Worker.Close()
	}
	results, err := check.Run(t.Context(), options)
	if len(results) == 0 {
		must(t, err)
	}
	r := report.Report{Results: results, Err: err, Partial: options.Keep != nil || options.Shards > 1}
	r.Accept(known)
	var names []string
	for _, result := range r.Results {
		if !slices.Contains(names, result.Check) {
			names = append(names, result.Check)
		}
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Helper()
			tell(t, slices.DeleteFunc(slices.Clone(r.Results), func(result finding.Result) bool { return result.Check != name }))
		})
	}
	must(t, r.Incomplete())
	t.Logf("cases: %s\n%s", r.Summary(), safetext.Lines(strings.Join(layer.CoverageOf(results).Lines(), "\n")))
}

// Snapshot compares a front end with its case file for m in dir, as `tokenzero
// snapshot` does, and fails if that is modified, missing or stale. It writes the
// file instead when TOKENZERO_UPDATE is 1, or the test has a flag -update that is set.
func Snapshot(t *testing.T, dir string, m *model.Model, frontEnd any) {
	t.Helper()
	fresh, err := snapshot.Take(t.Context(), m, frontEnd, family.StrictParameter)
	must(t, err)
	apply := fresh.Compare
	if update := flag.Lookup("update"); os.Getenv("TOKENZERO_UPDATE") == "1" || update != nil && update.Value.String() == "true" {
		apply = fresh.Update
	}
	results, err := apply(dir)
	must(t, err)
	if tell(t, results); slices.ContainsFunc(results, finding.Result.Failed) {
		t.Log("If the change is meant, run again with TOKENZERO_UPDATE=1 and review the diff.")
	}
}

// tell reports one check's results.
func tell(t *testing.T, results []finding.Result) {
	t.Helper()
	r := report.Report{Results: results}
	for _, cause := range r.Causes() {
		if cause[0].Severity == finding.Error {
			t.Error("\n" + cause.String())
		} else {
			t.Log("\n" + cause.String())
		}
	}
	var reasons []string
	for _, result := range results {
		if reason := safetext.Line(result.Skipped); reason != "" && !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	why := safetext.Head(strings.Join(reasons, "; "), 500)
	if s := r.Summary(); s.Passed+s.Failed == 0 {
		t.Skip(why)
	} else if s.Skipped > 0 {
		t.Logf("%d of %d cases skipped: %s", s.Skipped, len(results), why)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(safetext.Lines(err.Error()))
	}
}
