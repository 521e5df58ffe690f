package main

import (
	"context"
	"slices"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/replay"
	"github.com/tokenzero/tokenzero/report"
)

func init() {
	register("replay", "Replay case files through XGrammar, from token zero.", &replayCommand{})
}

type replayCommand struct {
	caseFlags
	reportFlags
}

func (c *replayCommand) Help() string {
	return "Example:\n\n\ttokenzero replay --run 'Qwen3.*/required'"
}

func (c *replayCommand) Run(ctx context.Context) error {
	results, err := eachFile(ctx, c.caseFlags, func(s selection, options replay.Options) ([]finding.Result, error) {
		return replay.File(ctx, s.cut(), options)
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return c.print(report.Report{Command: "replay", Results: slices.Concat(results...), Err: err, Partial: c.partial()})
}
