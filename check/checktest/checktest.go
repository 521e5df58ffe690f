// Package checktest runs tokenzero's checks from go test, on any value that
// implements either half of the interface in package frontend.
package checktest

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/check"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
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
	options = withWorker(t, options)
	results, err := check.Run(t.Context(), options)
	if len(results) == 0 {
		must(t, err)
	}
	r := report.Report{Results: results, Err: err, Partial: options.Keep != nil || options.Shards > 1}
	r.Accept(known)
	for _, ofCheck := range lo.PartitionBy(r.Results, func(result finding.Result) string { return result.Check }) {
		t.Run(ofCheck[0].Check, func(t *testing.T) {
			t.Helper()
			tell(t, ofCheck)
		})
	}
	must(t, r.Incomplete())
	t.Logf("cases: %s\n%s", r.Summary(), safetext.Lines(strings.Join(layer.CoverageOf(results).Lines(), "\n")))
}

// Snapshot compares a front end with its snapshot for m in dir, as `tokenzero snapshot` does, and fails if the client
// now gets something else. It writes the snapshot instead when TOKENZERO_UPDATE is 1, or the test has a flag -update
// that is set. An update that locks a wrong result fails the test that once, and names the result.
func Snapshot(t *testing.T, dir string, m *model.Model, frontEnd any) {
	t.Helper()
	SnapshotWith(t, dir, check.Options{Model: m, FrontEnd: frontEnd})
}

// SnapshotWith is [Snapshot] with further options, such as your own tools and cases.
func SnapshotWith(t *testing.T, dir string, options check.Options) {
	t.Helper()
	options, apply := withWorker(t, options), check.CompareSnapshot
	if f := flag.Lookup("update"); os.Getenv("TOKENZERO_UPDATE") == "1" || f != nil && f.Value.String() == "true" {
		apply = check.UpdateSnapshot
	}
	outcome, err := apply(t.Context(), options, dir)
	must(t, err)
	tell(t, outcome.Results)
	for _, note := range outcome.Notes {
		t.Log(safetext.Line(note))
	}
	if outcome.NewlyLocked > 0 {
		t.Error("The update has locked the wrong results above. Fix them, or run again to accept them.")
	} else if slices.ContainsFunc(outcome.Results, finding.Result.Failed) {
		t.Log("If the change is meant, run again with TOKENZERO_UPDATE=1 and review the diff.")
	}
}

// withWorker gives options a worker, since nothing else can stop a grammar that compiles for ever.
func withWorker(t *testing.T, options check.Options) check.Options {
	if options.Worker == nil {
		options.Worker = replay.NewWorker(t.Context(), replay.Limits{})
		t.Cleanup(options.Worker.Close)
	}
	return options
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
	reasons := lo.Map(results, func(result finding.Result, _ int) string { return safetext.Line(result.Skipped) })
	why := safetext.Head(strings.Join(lo.Uniq(lo.Compact(reasons)), "; "), 500)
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
