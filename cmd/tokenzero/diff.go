package main

import (
	"errors"
	"os"

	"github.com/tokenzero/tokenzero/report"
)

func init() { register("diff", "Compare two JSON reports.", &diffCommand{}) }

type diffCommand struct {
	Format report.Format `enum:"text,json,junit,markdown,html" default:"text" help:"Report format: ${enum}."`
	Old    string        `arg:"" help:"The report from before the change; - for stdin."`
	New    string        `arg:"" help:"The report from after it; - for stdin."`
}

func (c *diffCommand) Help() string {
	return "The exit status is 1 if the new report has an error that the old one lacks.\n\n" +
		"Example:\n\n\ttokenzero diff old.json new.json"
}

func (c *diffCommand) Run() error {
	if c.Old == "-" && c.New == "-" {
		return errors.New("only one of the reports can come from stdin")
	}
	err := report.Diff(os.Stdout, c.Format, c.Old, c.New)
	if errors.Is(err, report.ErrWorse) {
		return errFindings
	}
	return err
}
