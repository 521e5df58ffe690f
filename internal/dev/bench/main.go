// Command bench measures tokenzero beside its baselines, and prints the ratios.
// scripts/bench.sh sets it up, and docs/performance.md gives the method.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"text/tabwriter"

	"github.com/tokenzero/tokenzero/replay"
)

type bench struct {
	ctx                context.Context
	root, work, python string
	tools              string // a file of 130 tools
	answers            string // a log of what Qwen3 wrote
}

// A row is one line of the table.
type row struct {
	work, ours, baseline, ratio, target string
	met                                 bool
}

type measurement struct {
	name string
	run  func(bench) ([]row, error)
}

var measurements = []measurement{
	{"replay", bench.replayRows},
	{"token", bench.tokenRows},
	{"mutate", bench.mutateRows},
	{"parser", bench.parserRows},
	{"scale", bench.scaleRows},
	{"tools", bench.toolsRows},
	{"explain", bench.explainRows},
	{"audit", bench.auditRows},
	{"traffic", bench.trafficRows},
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
}

// run fails only if something cannot be measured. A missed target is printed, since it may be the machine's fault.
func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	b := bench{ctx: ctx}
	flag.StringVar(&b.root, "root", ".", "the repository")
	flag.StringVar(&b.work, "work", "", "a scratch folder that holds the C++ loop, and vLLM's files in vllm/")
	flag.StringVar(&b.python, "python", "python3", "the baseline's interpreter")
	flag.StringVar(&b.tools, "tools", "", "a file with an agent's 130 tools")
	flag.StringVar(&b.answers, "answers", "", "a log of real answers of Qwen3")
	flag.Parse()
	for _, name := range flag.Args() {
		if !slices.ContainsFunc(measurements, func(m measurement) bool { return m.name == name }) {
			return fmt.Errorf("unknown row %q; "+
				"choose from replay, token, mutate, parser, scale, tools, explain, audit and traffic", name)
		}
	}
	fmt.Printf("%s/%s, %d cores, %s, XGrammar %s\n\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(),
		runtime.Version(), replay.XGrammarVersion())
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer func() { _ = table.Flush() }()
	fmt.Fprintln(table, "work\ttokenzero\tbaseline\tratio\ttarget\t")
	for _, m := range measurements {
		if flag.NArg() > 0 && !slices.Contains(flag.Args(), m.name) {
			continue
		}
		fmt.Fprintln(os.Stderr, "measuring", m.name)
		rows, err := m.run(b)
		if err != nil {
			return fmt.Errorf("%s: %w", m.name, err)
		}
		for _, r := range rows {
			verdict := map[bool]string{true: "met", false: "MISSED"}[r.met]
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", r.work, r.ours, r.baseline, r.ratio, r.target, verdict)
		}
	}
	return nil
}

func (b bench) path(name string) string { return filepath.Join(b.work, name) }

// tokenzero returns a command with a vocabulary cache of its own, so that the user's plays no part.
func (b bench) tokenzero(args ...string) command {
	return command{
		args: append([]string{filepath.Join(b.root, "bin", "tokenzero")}, args...),
		env:  []string{"TOKENZERO_CACHE=" + b.path("cache")},
	}
}
