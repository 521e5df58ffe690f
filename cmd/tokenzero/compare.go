package main

import (
	"os"

	"github.com/tokenzero/tokenzero/report"
)

func init() {
	register("compare", "Set JSON reports side by side: faults by server.", &compareCommand{})
}

type compareCommand struct {
	Format  report.Format `enum:"text,markdown,html" default:"text" help:"Output format: ${enum}."`
	Reports []string      `arg:"" name:"report" help:"Reports from --format json. Each file's name heads its column."`
}

func (*compareCommand) Help() string {
	return "Example:\n\n\ttokenzero compare vllm.json sglang.json --format html > scoreboard.html"
}

func (c *compareCommand) Run() error { return report.Compare(os.Stdout, c.Format, c.Reports...) }
