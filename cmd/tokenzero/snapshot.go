package main

import (
	"context"
	"slices"

	"github.com/tokenzero/tokenzero/check"
	"github.com/tokenzero/tokenzero/report"
)

func init() {
	register("snapshot", "Lock what a front end does with each case, or show what has changed since.",
		&snapshotCommand{})
}

type snapshotCommand struct {
	runFlags
	reportFlags
	Update bool   `help:"Accept what the front end does now: write the snapshot and say what changed. A snapshot in the folder that is not named after its model is removed."`
	Dir    string `arg:"" help:"The folder of snapshots, one case file for each model."`
}

func (c *snapshotCommand) Help() string {
	return "Example:\n\n\ttokenzero snapshot --model Qwen/Qwen3-0.6B --url http://127.0.0.1:8000 --update snapshots/"
}

func (c *snapshotCommand) Run(ctx context.Context) error {
	options := check.Options{Seed: 1}
	t, notes, err := c.openRun(ctx, &options, trafficFlags{})
	if err != nil {
		return err
	}
	defer t.close()
	apply := check.CompareSnapshot
	if c.Update {
		apply = check.UpdateSnapshot
	}
	bar := newProgress()
	options.Progress = bar.update
	outcome, err := apply(ctx, options, c.Dir)
	bar.clear()
	if err != nil {
		return err
	}
	r := report.Report{Command: "snapshot", Server: t.about(), Results: outcome.Results}
	r.Notes = slices.Concat([]string{"front end: " + t.name}, notes, outcome.Notes)
	if r.Summary().Failed > 0 {
		r.Notes = append(r.Notes, "if the change is meant, run again with --update and review the diff")
	}
	return c.print(r)
}
