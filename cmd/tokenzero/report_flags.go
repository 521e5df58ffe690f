package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tokenzero/tokenzero/cgo/xgrammar"
	"github.com/tokenzero/tokenzero/cmd/tokenzero/internal/repro"
	"github.com/tokenzero/tokenzero/internal/base/atomicfile"
	"github.com/tokenzero/tokenzero/report"
)

// reportFlags are embedded by every command that reports findings.
type reportFlags struct {
	Format report.Format `enum:"text,json,junit,html" default:"text" help:"Report format: ${enum}."`
	Known  string        `placeholder:"FILE" help:"Do not fail on the findings that this file lists; --write-known makes one. An entry whose fault is gone fails the run."`
	Repro  string        `placeholder:"DIR" help:"Save each fault's smallest example here, for a bug report: a case file and, for check, a script that fails until the fault is fixed."`

	Report []string `placeholder:"FILE" sep:"none" help:"Also save the report, in the format of FILE's extension: .json, .xml (JUnit) or .html. May be repeated."`

	ShowPrompts bool `help:"Let the report hold your own requests, from --cases, --traffic or a recording."`

	WriteKnown string `placeholder:"FILE" help:"Save this run's errors as a file for --known. Entries of FILE and of --known that still apply are kept, with their reasons."`

	known, replaced *report.Known // from --known, and the file that --write-known replaces
	reproduced      repro.Run     // set by a command that can run one case again
}

// AfterApply is kong's hook. It refuses a bad file before the run, not after it.
func (f *reportFlags) AfterApply() (err error) {
	for _, path := range f.Report {
		if err := checkReportFile(path); err != nil {
			return fmt.Errorf("--report %s: %w", path, err)
		}
	}
	if f.Known != "" && f.known == nil {
		if f.known, err = report.ReadKnown(f.Known); err != nil {
			return err
		}
	}
	if atomicfile.Vacant(f.WriteKnown) {
		return nil
	}
	if f.replaced, err = report.ReadKnown(f.WriteKnown); err != nil {
		return fmt.Errorf("--write-known will not replace this file: %w", err)
	}
	return nil
}

// print writes the report to stdout, and returns what the command should return.
func (f *reportFlags) print(r report.Report) error {
	r.XGrammar, r.ShowPrompts = xgrammar.Version(), f.ShowPrompts
	written := f.writeKnown(&r)
	r.Accept(f.known)
	saved := errors.Join(f.saveReproductions(&r), written, f.saveReports(&r))
	err := errors.Join(saved, r.Write(os.Stdout, f.Format), r.Incomplete())
	if err == nil && r.Fails() {
		return errFindings
	}
	return err
}

var reportFormats = map[string]report.Format{".json": report.JSON, ".xml": report.JUnit, ".html": report.HTML}

func formatOf(path string) report.Format { return reportFormats[strings.ToLower(filepath.Ext(path))] }

// ourReport matches the start of a report in any of those formats.
var ourReport = regexp.MustCompile(
	`(?s)"format_version": ?\d+,\s*"command"|<testsuites name="tokenzero|<title>tokenzero`)

// checkReportFile refuses to replace anything but an earlier report, such as the user's tools.json.
func checkReportFile(path string) error {
	if formatOf(path) == "" {
		return errors.New("the name must end in .json, .xml or .html")
	}
	if atomicfile.Vacant(path) {
		return nil
	}
	old, err := os.ReadFile(path)
	if err == nil && !ourReport.Match(old[:min(len(old), 64<<10)]) {
		return errors.New("this file exists, and is no report of tokenzero's")
	}
	return err
}

// saveReports writes files that only their owner can read, since a finding may hold a user's request.
func (f *reportFlags) saveReports(r *report.Report) (err error) {
	for _, path := range f.Report {
		var file bytes.Buffer
		failed := r.Write(&file, formatOf(path))
		if failed == nil {
			failed = atomicfile.WritePrivate(path, file.Bytes())
		}
		err = errors.Join(err, failed)
	}
	return err
}

func (f *reportFlags) saveReproductions(r *report.Report) error {
	if f.Repro == "" {
		return nil
	}
	saved, err := f.reproduced.Save(f.Repro, r.Causes())
	r.Notes = append(r.Notes, fmt.Sprintf("reproductions saved in %s: %d", f.Repro, saved))
	return err
}

// writeKnown leaves the file alone after a run that ended early, whose list of errors is not whole.
func (f *reportFlags) writeKnown(r *report.Report) error {
	if f.WriteKnown == "" {
		return nil
	}
	if r.Err != nil {
		return fmt.Errorf("%s was not written, because part of the run did not happen", f.WriteKnown)
	}
	var file bytes.Buffer
	if err := r.WriteKnown(&file, f.replaced, f.known); err != nil {
		return err
	}
	if err := atomicfile.Write(f.WriteKnown, file.Bytes()); err != nil {
		return err
	}
	r.Notes = append(r.Notes, "pass --known "+f.WriteKnown+" to accept these errors")
	return nil
}

// shared divides the time that a file took among its n results, which run too fast to time one by one.
func shared(took time.Duration, n int) []time.Duration {
	return slices.Repeat([]time.Duration{took / time.Duration(max(n, 1))}, n)
}

// shardFlags are embedded by the commands whose cases can be split over machines.
type shardFlags struct {
	Shard shard `placeholder:"I/N" help:"Split the run over N machines, and run part I: 1/4 is the first of four."`
}

// shard is one part of a run. The zero value is all of it.
type shard struct{ index, count int }

func (s *shard) UnmarshalText(text []byte) error {
	first, second, _ := strings.Cut(string(text), "/")
	index, indexErr := strconv.Atoi(first)
	count, countErr := strconv.Atoi(second)
	if indexErr != nil || countErr != nil || index < 1 || index > count {
		return fmt.Errorf("want I/N with I from 1 to N, such as 2/4, got %q", text)
	}
	*s = shard{index, count}
	return nil
}

// takes reports whether the shard runs the case at a position, from 0, in the whole run's fixed order.
func (s shard) takes(position int) bool { return s.count == 0 || position%s.count == s.index-1 }

// partial reports whether the shard leaves cases out.
func (s shard) partial() bool { return s.count > 1 }
