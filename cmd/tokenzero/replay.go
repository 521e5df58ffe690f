package main

import (
	"context"
	"time"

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
	files, err := eachFile(ctx, c.caseFlags, func(s selection, options replay.Options) (report.Report, error) {
		start := time.Now()
		results, err := replay.File(ctx, s.cut(), options)
		return report.Report{Results: results, Times: shared(time.Since(start), len(results))}, err
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	r := report.Report{Command: "replay", Err: err, Partial: c.partial()}
	for _, file := range files {
		r.Results = append(r.Results, file.Results...)
		r.Times = append(r.Times, file.Times...)
	}
	return c.print(r)
}
