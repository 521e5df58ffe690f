package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/tokenzero/tokenzero/cgo/xgrammar"
	"github.com/tokenzero/tokenzero/internal/atomicfile"
	"github.com/tokenzero/tokenzero/report"
)

// reportFlags are embedded by every command that reports findings.
type reportFlags struct {
	Format report.Format `enum:"text,json,junit,html" default:"text" help:"Report format: ${enum}."`
	Known  string        `placeholder:"FILE" help:"Accept the findings that this file lists, each with a reason. An entry that no longer matches fails."`
	Repro  string        `placeholder:"DIR" help:"Save the smallest reproduction of each cause here: a case file, and for a server a curl command."`

	known *report.Known
}

// AfterApply is kong's hook. It refuses a bad known-findings file before the run, not after it.
func (f *reportFlags) AfterApply() (err error) {
	if f.Known != "" && f.known == nil {
		f.known, err = report.ReadKnown(f.Known)
	}
	return err
}

// print writes the report to stdout, and returns what the command should return.
func (f *reportFlags) print(r report.Report) error {
	r.XGrammar = xgrammar.Version()
	r.Accept(f.known)
	err := errors.Join(f.saveReproductions(&r), r.Write(os.Stdout, f.Format), r.Incomplete())
	if err == nil && r.Summary().Failed > 0 {
		return errFindings
	}
	return err
}

func (f *reportFlags) saveReproductions(r *report.Report) error {
	if f.Repro == "" {
		return nil
	}
	saved, unsafe := 0, regexp.MustCompile(`[^\w.-]+`)
	for _, cause := range r.Causes() {
		first := cause[0]
		if first.Repro == nil {
			continue
		}
		base := filepath.Join(f.Repro, unsafe.ReplaceAllString(string(first.Severity)+"."+first.Check+"."+first.Cause, "-"))
		var caseErr, commandErr error
		if data := first.Repro.CaseFile; len(data) > 0 {
			saved, caseErr = saved+1, atomicfile.Write(base+".json", data)
		}
		if command := first.Repro.Command; command != "" {
			saved, commandErr = saved+1, atomicfile.Write(base+".sh", []byte(command+"\n"))
		}
		if err := cmp.Or(caseErr, commandErr); err != nil {
			return err
		}
	}
	r.Notes = append(r.Notes, fmt.Sprintf("reproductions saved in %s: %d", f.Repro, saved))
	return nil
}

// shardFlags are embedded by the commands whose cases can be split over machines.
type shardFlags struct {
	Shard shard `placeholder:"I/N" help:"Run only part I of N, from 1/N to N/N."`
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
