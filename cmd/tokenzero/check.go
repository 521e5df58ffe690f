package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"text/tabwriter"
	"time"

	"github.com/alecthomas/kong"

	"github.com/tokenzero/tokenzero/check"
	"github.com/tokenzero/tokenzero/cmd/tokenzero/internal/repro"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/inputfile"
	"github.com/tokenzero/tokenzero/internal/target/vllmengine"
	"github.com/tokenzero/tokenzero/report"
)

func init() {
	register("check", "Run every check against our front end or someone else's.", &checkCommand{})
}

type checkCommand struct {
	runFlags
	trafficFlags

	List   listChecks     `help:"List the checks, with what each asks, and exit."`
	Only   []string       `placeholder:"CHECK" help:"Run only these checks, such as values,chunking. --list names them."`
	Match  *regexp.Regexp `name:"run" placeholder:"REGEXP" help:"Run only the cases whose name matches, such as auto/two-calls."`
	Effort int            `default:"1" help:"With 2, try twice as many random outputs, or play --traffic for twice as long."`
	Seed   uint64         `default:"1" help:"Chooses the random outputs, and the sample of --traffic. The same seed gives the same ones."`
	Jobs   int            `placeholder:"N" help:"Cases that run at once. The default is one for each CPU, and at least 8 for a server."`

	Require []string `placeholder:"LAYER" enum:"prompt,grammar,parser,stream" help:"Exit with 2 unless these parts of the server were checked on a tool call: any of ${enum}."`
	FailOn  string   `enum:"any,everyday" default:"any" help:"Which errors give exit status 1: any, or only those that agents meet every day."`
	Verbose bool     `help:"Show every check, finding and skip."`

	ResponsesStream savedStream `placeholder:"FILE" help:"Check only this saved Responses event stream, which needs no model."`

	shardFlags
	reportFlags
}

func (*checkCommand) Help() string {
	return "After --, give the command that you start your server with. " +
		"It is run with a stand-in for the model.\n\nExample:\n\n" +
		"\ttokenzero check --model Qwen/Qwen3-0.6B -- llama-server -m qwen3.gguf --jinja\n" +
		"\ttokenzero check --model Qwen/Qwen3-0.6B\n" +
		"\ttokenzero check --model Qwen/Qwen3-0.6B --url http://localhost:8000 --tools tools.json"
}

// maxEffort keeps a slip of the finger from planning more work than fits in memory.
const maxEffort = 1000

func (c *checkCommand) Run(ctx context.Context) error {
	if c.ResponsesStream != "" {
		return c.runOnStream()
	}
	if c.Effort < 1 || c.Effort > maxEffort {
		return fmt.Errorf("--effort must be from 1 to %d", maxEffort)
	}
	if c.Jobs < 0 {
		return errors.New("--jobs cannot be negative")
	}
	if err := c.validateTraffic(); err != nil {
		return err
	}
	options := check.Options{
		Only: c.Only, Shard: c.Shard.index, Shards: c.Shard.count, Seed: c.Seed, Effort: c.Effort, Jobs: c.Jobs,
	}
	if c.Match != nil {
		options.Keep = func(_, name string) bool { return c.Match.MatchString(name) }
	}
	t, notes, err := c.openRun(ctx, &options, c.trafficFlags)
	if errors.As(err, new(notStarted)) {
		return c.print(report.Report{Command: "check", FrontEnd: "a server that did not start", Err: err})
	} else if err != nil {
		return err
	}
	defer t.close()

	bar := newProgress()
	options.Progress = bar.update
	var times []time.Duration
	options.Timed = func(took time.Duration) { times = append(times, took) }
	results, counts, err := c.runChecks(ctx, options)
	bar.clear()
	if len(results) == 0 {
		return err
	}
	c.reproduced = repro.Run{
		Context: ctx, Args: c.line.own, Command: t.command, Model: t.model.Name(), URL: t.url, Server: t.server,
		Traffic: counts != nil,
	}
	if _, isEngine := t.frontEnd.(*vllmengine.FrontEnd); isEngine {
		c.addCommands(results)
	}
	if t.server != nil {
		notes = append(notes, t.server.Notes()...)
	}
	family := "unknown"
	if f := options.Model.Family(); f != nil {
		family = f.Name
	}
	settings := fmt.Sprintf("tier %s, seed %d, effort %d", c.Tier, c.Seed, c.Effort)
	return c.print(report.Report{
		Command: "check", FrontEnd: c.asked(t), Server: t.about(), Results: results, Err: err, Times: times,
		FailOn: finding.Reach(c.FailOn), Require: c.Require, Verbose: c.Verbose,
		Traffic: counts,
		Partial: counts != nil || c.Shard.partial() || len(c.Only) > 0 || c.Match != nil || c.Tier == "core",
		Notes:   append([]string{"family: " + family, options.Model.FamilyNote(), settings}, notes...),
	})
}

// addCommands gives each finding the line that plays its case alone, since curl cannot script an engine.
func (c *checkCommand) addCommands(results []finding.Result) {
	for _, result := range results {
		for i, f := range result.Findings {
			repro := *cmp.Or(f.Repro, &finding.Repro{})
			repro.Command = c.reproduced.Line(f)
			result.Findings[i].Repro = &repro
		}
	}
}

// asked says whose front end the run asked. It is empty for our own.
func (c *checkCommand) asked(t *target) string {
	switch {
	case t.server != nil:
		return t.name
	case c.URL != nil:
		return "the server at " + t.name
	case c.Adapter != nil:
		return "your adapter"
	}
	return ""
}

func (c *checkCommand) runOnStream() error {
	if c.asksServer() || c.Adapter != nil {
		return errors.New("--responses-stream checks a file, and takes no --url, --adapter or command")
	}
	path := string(c.ResponsesStream)
	result, err := inputfile.Decode(path, func(data []byte) (finding.Result, error) {
		return check.ResponsesStream(inputfile.Name(path), bytes.NewReader(data))
	})
	if err != nil {
		return err
	}
	return c.print(report.Report{
		Command: "check", FrontEnd: "no server, only a saved stream", Results: []finding.Result{result},
		Partial: true, Require: c.Require, Verbose: c.Verbose,
	})
}

// savedStream is the path of an event stream.
type savedStream string

// BeforeApply is kong's hook. It lifts the need for --model.
func (savedStream) BeforeApply(ctx *kong.Context, trace *kong.Path) error {
	if ctx.FlagValue(trace.Flag) == savedStream("") {
		return errors.New("--responses-stream is empty")
	}
	allowNoModel(ctx)
	return nil
}

// listChecks is a flag that works without --model, as --help does.
type listChecks bool

// BeforeReset is kong's hook.
func (listChecks) BeforeReset(app *kong.Kong) error {
	table := tabwriter.NewWriter(app.Stdout, 0, 0, 2, ' ', 0)
	for _, c := range check.All() {
		fmt.Fprintf(table, "%s\t%s Needs: %s.\n", c.Name, c.Doc, c.Needs)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	app.Exit(0)
	return nil
}
