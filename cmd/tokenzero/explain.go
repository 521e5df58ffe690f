package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/replay"
)

func init() { register("explain", "Show one case's replay token by token.", &explainCommand{}) }

type explainCommand struct {
	File string `arg:"" optional:"" help:"A case file; - for stdin. The default is the shipped cases."`
	Case string `placeholder:"NAME" help:"The case, such as Qwen3-0.6B/named, or just named. A file of one case needs none."`
	vocabularyFlags
}

func (c *explainCommand) Help() string {
	return "Example:\n\n\ttokenzero explain --case Qwen3-0.6B/named"
}

func (c *explainCommand) Run(ctx context.Context) error {
	file, chosen, err := c.find()
	if err != nil {
		return err
	}
	worker, err := c.start(ctx)
	if err != nil {
		return err
	}
	defer worker.Close()
	suite, err := replay.Open(ctx, file, c.options(worker))
	if err != nil {
		return err
	}
	defer suite.Close()
	results, err := suite.Replay(chosen)
	if err != nil {
		return err
	}

	stdout.printf("%s: %s; XGrammar %s\n\n", safetext.Line(file.Name(chosen)),
		safetext.Line(strings.Join(results[0].Notes, "; ")), replay.XGrammarVersion())
	err = printWalk(&stdout, suite, chosen)
	if _, reported := errors.AsType[*replay.Failure](err); err != nil && !reported {
		return err
	}
	var status error
	for _, r := range results {
		for _, f := range r.Findings {
			stdout.printf("%s: %s: %s\n", r.Check, f.Severity, safetext.Line(f.Message))
		}
		switch {
		case r.Failed():
			status = errFindings
		case r.Skipped != "":
			stdout.printf("%s: skipped: %s\n", r.Check, safetext.Line(r.Skipped))
		default:
			stdout.printf("%s: passed\n", r.Check)
		}
	}
	return status
}

func (c *explainCommand) find() (*cases.File, cases.Case, error) {
	source := cmp.Or(c.File, "the shipped cases")
	files, err := readCases(lo.Compact([]string{c.File})...)
	if err != nil {
		return nil, cases.Case{}, err
	}
	var holder *cases.File
	var found cases.Case
	var all, matching []string
	for _, file := range files {
		for _, candidate := range file.Cases {
			name := file.Name(candidate)
			all = append(all, name)
			if c.Case == "" || c.Case == name || c.Case == candidate.Variant {
				holder = file
				found = candidate
				matching = append(matching, name)
			}
		}
	}
	switch len(matching) {
	case 0:
		return nil, found, fmt.Errorf("%s: no case is called %q; there are %s",
			source, c.Case, safetext.Head(strings.Join(all, ", "), 300))
	case 1:
		return holder, found, nil
	}
	return nil, found, fmt.Errorf("%s: choose one case with --case: %s",
		source, safetext.Head(strings.Join(matching, ", "), 300))
}

// printWalk writes a row for each token up to the first that fails.
func printWalk(w io.Writer, suite *replay.Suite, c cases.Case) error {
	c, _, err := suite.Prepare(c)
	closer, known := suite.Gate(c)
	if err != nil || c.Grammar == nil || !known {
		return err
	}
	g, err := suite.Compiler().Compile(c.Grammar.Format)
	if err != nil {
		return err
	}
	defer g.Close()
	start, opened := g.After(closer).Start(c.IDs)
	m := g.NewMatcher()
	defer m.Close()

	if !opened {
		start = len(c.IDs)
	}
	steps, err := m.Trace(c.IDs[start:])

	buffered := bufio.NewWriter(w) // it keeps no error that w does not
	defer buffered.Flush()
	defer fmt.Fprintln(buffered)
	table := tabwriter.NewWriter(buffered, 0, 0, 2, ' ', 0)
	defer table.Flush()
	row := func(i int, mask, verdict, allowed string) {
		text := suite.File().Vocab.Text(c.IDs[i])
		fmt.Fprintf(table, "%d\t%d\t%q\t%s\t%s\t%s\n", i, c.IDs[i], text, mask, verdict, safetext.Head(allowed, 120))
	}
	fmt.Fprintln(table, "token\tID\ttext\tmask\tverdict\tallowed")
	for i := range start {
		row(i, "-", "free", "anything, until reasoning closes")
	}
	for i, step := range steps {
		mask := "-"
		if suite.Model() != nil { // its size means something only on the full vocabulary
			mask = strconv.Itoa(step.MaskSize)
		}
		row(start+i, mask, verdictOf(step, i == len(steps)-1 && m.Terminated()), step.Allowed)
		if !step.InMask || !step.Accepted {
			return err
		}
	}
	if next := start + len(steps); m.Terminated() && next < len(c.IDs) {
		row(next, "-", "AFTER THE STOP", "nothing")
	}
	return err
}

func verdictOf(step replay.Step, terminates bool) string {
	switch {
	case step.Accepted != step.InMask:
		return "MASK DISAGREES"
	case !step.Accepted:
		return "REJECTED"
	case terminates:
		return "terminates"
	}
	return "ok"
}
