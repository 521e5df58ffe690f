package main

import (
	"context"
	"errors"
	"os"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/check"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/inputfile"
	"github.com/tokenzero/tokenzero/internal/target/puppet"
	"github.com/tokenzero/tokenzero/internal/traffic"
	"github.com/tokenzero/tokenzero/internal/traffic/written"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/report"
)

// trafficFlags have check play the answers in a log, in place of its own cases.
type trafficFlags struct {
	Traffic []string `placeholder:"LOG" sep:"none" help:"Play the answers in this log, in place of the usual cases, and count those that come through whole. It takes the formats of audit."`
	Sample  int      `placeholder:"N" help:"With --traffic, play this many answers, chosen by --seed. By default, as many as fit in four minutes; --tier full plays all."`
}

func (c *checkCommand) validateTraffic() error {
	switch {
	case c.Sample < 0 || c.Sample > 0 && c.Traffic == nil:
		return errors.New("--sample needs --traffic, and cannot be negative")
	case c.Traffic != nil && (c.Tools != nil || c.Cases != nil || c.Match != nil || c.Shard.partial()):
		return errors.New("--traffic takes the place of the usual cases, " +
			"so it does not go with --tools, --cases, --run or --shard")
	}
	for _, path := range c.Traffic {
		if _, err := os.Stat(path); err != nil && path != "-" {
			return inputfile.Error(path, err)
		}
	}
	return nil
}

// runChecks runs the checks on the log if there is one, and then returns its counts too.
func (f trafficFlags) runChecks(ctx context.Context, options check.Options) ([]finding.Result, *report.Traffic, error) {
	if f.Traffic == nil {
		results, err := check.Run(ctx, options)
		return results, nil, err
	}
	return check.RunTraffic(ctx, options, check.Traffic{Logs: f.Traffic, Sample: f.Sample})
}

// longestOutput returns how many tokens a puppet must write to play the log and the recordings.
func (f trafficFlags) longestOutput(ctx context.Context, m *model.Model, recordings []cases.Case) (tokens int) {
	for _, c := range recordings {
		tokens = max(tokens, len(c.IDs))
	}
	for _, path := range f.Traffic {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() { // a pipe can be read only once
			return puppet.MaxTokens
		}
	}
	// Beyond half of the largest size, only the largest will do. The run reports what cannot be read.
	for e, err := range traffic.Read(ctx, traffic.Log{Paths: f.Traffic}) {
		if err != nil || tokens > puppet.MaxTokens/2 {
			break
		}
		tokens = max(tokens, written.Length(m, e, tokens))
	}
	return tokens
}
