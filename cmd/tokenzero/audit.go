package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime/debug"

	"github.com/alecthomas/kong"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/cmd/tokenzero/internal/record"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/traffic"
	"github.com/tokenzero/tokenzero/internal/traffic/audit"
	"github.com/tokenzero/tokenzero/internal/traffic/written"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/report"
)

func init() { register("audit", "Count what the answers in a log have lost.", &auditCommand{}) }

type auditCommand struct {
	modelFlags
	SaveCases string   `placeholder:"FILE" help:"Save the report's examples as cases, with their requests, in a file that only you can read. Needs --model."`
	Logs      []string `arg:"" name:"log" help:"JSON Lines, batch files, HAR, or a log of LiteLLM, Langfuse or OpenTelemetry, gzipped or not; - for stdin."`
	reportFlags
}

func (*auditCommand) Help() string {
	return "--model is optional. Without it, the markup of every family is looked for, " +
		"and raw output is not judged.\n\n" +
		"Example:\n\n\ttokenzero audit gateway.jsonl.gz"
}

// BeforeApply is kong's hook. It lifts the need for --model.
func (*auditCommand) BeforeApply(ctx *kong.Context) error {
	allowNoModel(ctx)
	return nil
}

// auditMemory is where the collector starts to work harder. It is no hard limit.
const auditMemory = 128 << 20

func (c *auditCommand) Run(ctx context.Context) error {
	var m *model.Model
	total := finding.Result{Check: audit.Name, Model: "log"}
	if c.Model != "" {
		var err error
		if m, err = c.open(ctx); err != nil {
			return err
		}
		defer m.Close()
	} else if c.SaveCases+c.Family+c.ChatTemplate != "" {
		return errors.New("--save-cases, --family and --chat-template need --model")
	}
	if c.SaveCases != "" {
		if _, err := record.Destination(m, c.SaveCases); err != nil { // first, so that no reading is wasted
			return err
		}
	}
	debug.SetGCPercent(200) // little is alive at a time, so the usual pace would collect all the time
	if c.SaveCases == "" {  // or else a batch's prompts are held, and may be far more
		debug.SetMemoryLimit(auditMemory)
	}
	result, err := audit.Run(ctx, traffic.Log{Paths: c.Logs, Prompts: c.SaveCases != ""}, m)
	nothingRead := result.Counts.Read+result.Counts.Unreadable == 0
	if err != nil && (ctx.Err() != nil || nothingRead && errors.Is(err, fs.ErrNotExist)) {
		return err
	}
	if result.Counts.Judged == 0 {
		total.Skipped = "no answer was judged"
	}
	var notes []string
	if c.SaveCases != "" {
		var saveErr error
		notes, saveErr = c.saveCases(m, result.Examples)
		err = errors.Join(err, saveErr)
	}
	return c.print(report.Report{
		Command: "audit", Traffic: result.Counts, Results: result.Counts.Results(total), Err: err, Notes: notes,
	})
}

// saveCases adds the examples to the case file, and returns what the report is to say of it.
func (c *auditCommand) saveCases(m *model.Model, examples []*traffic.Exchange) (notes []string, err error) {
	finder := written.NewFinder(m)
	var list []cases.Case
	for _, e := range examples {
		output, err := record.FromExchange(finder, e)
		if err != nil {
			notes = append(notes, fmt.Sprintf("%s gives no case, as %v", e.Place, err))
			continue
		}
		output.Case.Variant = record.NameOf(e.Place)
		list = append(list, output.Case)
	}
	if list == nil {
		return append(notes, "there is no case to save in "+c.SaveCases), nil
	}
	added, err := record.AddNew(m, c.SaveCases, list)
	if err == nil {
		notes = append(notes, fmt.Sprintf("cases saved in %s: %d", c.SaveCases, added))
	}
	return notes, err
}
