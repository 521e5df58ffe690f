package main

import (
	"context"
	"errors"
	"os"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/base/inputfile"
	"github.com/tokenzero/tokenzero/internal/snapshot"
	"github.com/tokenzero/tokenzero/report"
)

func init() {
	register("diff", "Compare two JSON reports, or two case files or snapshots.", &diffCommand{})
}

type diffCommand struct {
	Format report.Format `enum:"text,json,junit,markdown,html" default:"text" help:"Report format: ${enum}."`
	Old    string        `arg:"" help:"The JSON report, case file or snapshot from before the change; - for stdin."`
	New    string        `arg:"" help:"The file from after it; - for stdin."`

	workerFlags
}

func (c *diffCommand) Help() string {
	return "The exit status is 1 if the new report has an error that the old one lacks, " +
		"or if two case files differ.\n" +
		"For each changed grammar, it shows an output that only one of the two admits.\n\n" +
		"Example:\n\n\ttokenzero diff old.json new.json"
}

func (c *diffCommand) Run(ctx context.Context) error {
	if c.Old == "-" && c.New == "-" {
		return errors.New("only one of the files can come from stdin")
	}
	files, err := report.ReadFiles(c.Old, c.New)
	if err != nil {
		return err
	}
	if old, _ := chat.Parse(files[0].Data); old.Get("model_id").Given() { // what does not parse is reported below
		return c.diffCases(ctx, files)
	}
	if err = report.Diff(os.Stdout, c.Format, files[0], files[1]); errors.Is(err, report.ErrWorse) {
		return errFindings
	}
	return err
}

func (c *diffCommand) diffCases(ctx context.Context, files []report.File) error {
	if c.Format == report.Markdown {
		return errors.New("two case files cannot be compared as markdown; use text, json, junit or html")
	}
	var decoded []*cases.File
	for _, file := range files {
		f, err := cases.Decode(file.Data)
		if err != nil {
			return inputfile.Error(file.Path, err)
		}
		f.Path = inputfile.Name(file.Path)
		decoded = append(decoded, f)
	}
	worker, err := c.start(ctx)
	if err != nil {
		return err
	}
	defer worker.Close()
	outcome, err := snapshot.Diff(ctx, decoded[0], decoded[1], worker)
	if err != nil {
		return err
	}
	flags := reportFlags{Format: c.Format}
	return flags.print(report.Report{Command: "diff", Results: outcome.Results, Notes: outcome.Notes})
}
