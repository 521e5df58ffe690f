package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/mutate"
	"github.com/tokenzero/tokenzero/replay"
	"github.com/tokenzero/tokenzero/report"
)

func init() {
	register("mutate", "Run negative controls: break each case, and demand that its grammar refuse it.",
		&mutateCommand{})
}

type mutateCommand struct {
	caseFlags
	reportFlags
	Out string `placeholder:"DIR" help:"Save the broken outputs here, as one case file for each case. Those that are still legal are left out."`
}

func (c *mutateCommand) Help() string {
	return "Example:\n\n\ttokenzero mutate --run 'Qwen3-0.6B/named' --out mutants"
}

// mutated is a case file with the controls of its chosen cases.
type mutated struct {
	file     *cases.File
	controls []mutate.Controls
	took     time.Duration
}

func (c *mutateCommand) Run(ctx context.Context) error {
	files, err := eachFile(ctx, c.caseFlags, func(s selection, options replay.Options) (mutated, error) {
		start := time.Now()
		controls, err := mutate.File(ctx, s.file, options, s.variants...)
		return mutated{s.file, controls, time.Since(start)}, err
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	r := report.Report{Command: "mutate", Err: err, Partial: c.partial()}
	names := mutate.Operators()
	for _, name := range names {
		r.Operators = append(r.Operators, report.Operator{Name: name})
	}
	for _, f := range files {
		for _, controls := range f.controls {
			r.Results = append(r.Results, controls.Results...)
			for _, m := range controls.Mutants {
				count(&r.Operators[slices.Index(names, m.Operator)], m.Fate)
			}
		}
		r.Times = append(r.Times, shared(f.took, len(r.Results)-len(r.Times))...)
	}
	if c.Out != "" {
		written, err := c.write(ctx, files)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		r.Err = errors.Join(r.Err, err)
		r.Notes = []string{fmt.Sprintf("files of mutants written to %s: %d", c.Out, written)}
	}
	return c.print(r)
}

func count(o *report.Operator, fate mutate.Fate) {
	switch fate {
	case mutate.Killed:
		o.Killed++
	case mutate.Survived:
		o.Survived++
	case mutate.Equivalent:
		o.Equivalent++
	}
}

// write saves each case's mutants as FILE.VARIANT.mutants.json. It replaces
// the mutants of an earlier run, and nothing else.
func (c *mutateCommand) write(ctx context.Context, files []mutated) (written int, _ error) {
	unsafe, taken := regexp.MustCompile(`[^\w.-]+`), map[string]int{}
	for _, f := range files {
		for _, controls := range f.controls {
			mutants := controls.File()
			if mutants == nil || ctx.Err() != nil {
				continue
			}
			name := strings.TrimSuffix(filepath.Base(f.file.Path), ".json") + "." + controls.Variant
			name = strings.TrimLeft(unsafe.ReplaceAllString(name[:min(len(name), 200)], "-"), ".-")
			taken[strings.ToLower(name)]++
			if taken[strings.ToLower(name)] > 1 {
				name += fmt.Sprintf("~%d", taken[strings.ToLower(name)])
			}
			path := filepath.Join(c.Out, name+".mutants.json")
			isInput := func(f mutated) bool { return f.file != nil && sameFile(f.file.Path, path) }
			if slices.ContainsFunc(files, isInput) {
				return written, fmt.Errorf("--out: %s is one of the files being mutated; choose another folder", path)
			}
			if err := mutants.Write(path); err != nil {
				return written, err
			}
			written++
		}
	}
	return written, nil
}

func sameFile(a, b string) bool {
	second, err := os.Stat(b)
	if err != nil {
		return false
	}
	first, err := os.Stat(a)
	return err == nil && os.SameFile(first, second)
}
