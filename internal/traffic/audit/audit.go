// Package audit counts what the answers in a log have lost. It needs no server.
package audit

import (
	"context"
	"errors"
	"slices"

	"github.com/tokenzero/tokenzero/internal/base/inputfile"
	"github.com/tokenzero/tokenzero/internal/traffic"
	"github.com/tokenzero/tokenzero/internal/traffic/answer"
	"github.com/tokenzero/tokenzero/internal/traffic/written"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/report"
)

// Name stands for the check in a report.
const Name = "audit"

// Audit is a log that was judged.
type Audit struct {
	Counts *report.Traffic
	// Examples are the exchanges that the report shows.
	Examples []*traffic.Exchange
}

type judged struct {
	report.Answer
	exchange *traffic.Exchange // if it is not whole
}

// Run judges every answer of a log. m may be nil, and raw output is then not judged.
// With an error, the counts are those of what could be read.
func Run(ctx context.Context, log traffic.Log, m *model.Model) (Audit, error) {
	judge, finder := &answer.Judge{Model: m}, written.NewFinder(m)
	work := func(e *traffic.Exchange) judged {
		a := AnswerOf(e)
		switch {
		case a.Problem != "" || a.Skip != "":
		case e.HasMessage:
			verdict := judge.Delivered(e)
			a.Losses, a.Skip = losses(Name, verdict.Faults), verdict.Skip
		case m == nil:
			a.Skip = "raw output needs --model"
		case m.Family() == nil:
			a.Skip = "raw output needs a model whose family is known; name one with --family"
		default:
			output, err := finder.Find(e)
			a = WithOutput(a, Name, output, err)
		}
		if a.Losses == nil {
			e = nil
		}
		return judged{a, e}
	}
	result, files := Audit{Counts: report.NewTraffic()}, NewFiles(log)
	for j, err := range traffic.Map(ctx, log, work) {
		if err != nil {
			return result, err
		}
		files.Note(j.Answer)
		if result.Counts.Add(j.Answer) {
			result.Examples = append(result.Examples, j.exchange)
		}
	}
	return result, files.Unanswered()
}

// AnswerOf returns an exchange as a report counts it, without a loss.
func AnswerOf(e *traffic.Exchange) report.Answer {
	a := report.Answer{File: e.File, Line: e.Line, Where: e.String(), Problem: e.Problem, Skip: e.Skip}
	a.Model, a.Server = e.Model, e.Server
	a.Delivery = "whole"
	if e.Streamed {
		a.Delivery = "streamed"
	}
	for _, call := range e.Message.ToolCalls {
		a.Tools = append(a.Tools, call.Name)
	}
	return a
}

// WithOutput returns an answer with the model's own faults, or as one that is skipped for the finder's error.
func WithOutput(a report.Answer, check string, output written.Output, err error) report.Answer {
	if err != nil {
		a.Skip = err.Error()
		return a
	}
	a.Losses = losses(check, output.Faults)
	if output.Case.Message != nil {
		for _, call := range output.Case.Message.ToolCalls {
			a.Tools = append(a.Tools, call.Name)
		}
	}
	return a
}

func losses(check string, faults []answer.Fault) (all []report.Loss) {
	for _, f := range faults {
		f.Check = check
		all = append(all, report.Loss{Finding: f.Finding, Tool: f.Tool.Name, Preventable: f.Preventable})
	}
	return all
}

// Files notes which files of a log have given an answer, so that none is passed over in silence.
type Files struct {
	log      traffic.Log
	answered map[string]bool
}

// NewFiles returns the files of a log, of which none has an answer yet.
func NewFiles(log traffic.Log) Files { return Files{log, map[string]bool{}} }

// Note counts an answer for its file, if it can be judged.
func (f Files) Note(a report.Answer) {
	if a.Problem == "" && a.Skip == "" {
		f.answered[a.File] = true
	}
}

// Unanswered returns an error for each file without an answer. The input of a batch needs none beside its output.
func (f Files) Unanswered() error {
	var errs []error
	requestFiles := f.log.RequestFiles()
	for _, path := range f.log.Paths {
		if !f.answered[inputfile.Name(path)] && (len(f.answered) == 0 || !slices.Contains(requestFiles, path)) {
			errs = append(errs, inputfile.Error(path, errors.New("holds no answer that can be judged")))
		}
	}
	return errors.Join(errs...)
}
