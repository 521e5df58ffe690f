package main

import (
	"context"
	"errors"

	"github.com/tokenzero/tokenzero/internal/snapshot"
	"github.com/tokenzero/tokenzero/report"
)

func init() {
	register("snapshot", "Compare a front end with its case files, or write them.", &snapshotCommand{})
}

type snapshotCommand struct {
	modelFlags
	frontendFlags
	reportFlags
	Update bool   `help:"Write the model's case file afresh, and remove stale snapshots."`
	Dir    string `arg:"" help:"The folder of snapshots, one case file for each model."`
}

func (c *snapshotCommand) Help() string {
	return "Example:\n\n\ttokenzero snapshot --model Qwen/Qwen3-0.6B --url http://127.0.0.1:8000 --update snapshots/"
}

func (c *snapshotCommand) Run(ctx context.Context) error {
	if c.Dir == "" {
		return errors.New("the folder's name is empty")
	}
	t, err := c.openTarget(ctx, c.modelFlags, nil)
	if err != nil {
		return err
	}
	defer t.close()
	take := snapshot.Take
	if !c.Update {
		take = snapshot.TakeLike(c.Dir)
	}
	fresh, err := take(ctx, t.model, t.frontEnd, t.strictLevel)
	if err != nil {
		return err
	}

	r := report.Report{Command: "snapshot", Server: t.about(), Notes: []string{"front end: " + t.name}}
	if c.Update {
		r.Results, err = fresh.Update(c.Dir)
		r.Notes = append(r.Notes, "wrote "+fresh.Path(c.Dir)+"; nothing was compared")
	} else if r.Results, err = fresh.Compare(c.Dir); r.Summary().Failed > 0 {
		r.Notes = append(r.Notes, "if the change is meant, run again with --update and review the diff")
	}
	if err != nil {
		return err
	}
	return c.print(r)
}
