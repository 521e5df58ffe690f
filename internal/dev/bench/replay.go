package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/replay"
)

// mainCases returns vLLM's files with the IDs of the tokenizers at hand, and those tokens embedded.
func (b bench) mainCases(names string) ([]*cases.File, error) {
	paths, _ := filepath.Glob(b.path("vllm/" + names + ".json")) // the pattern is ours
	files, err := cases.ReadAll(paths...)
	if err != nil {
		return nil, err
	} else if len(files) == 0 {
		return nil, fmt.Errorf("vLLM's case files hold no %s.json", names)
	}
	for i, f := range files {
		suite, err := replay.Open(b.ctx, f, replay.Options{Retokenize: true})
		if err != nil {
			return nil, err
		}
		files[i] = suite.File()
		for j := 0; j < len(f.Cases) && err == nil; j++ {
			files[i].Cases[j], _, err = suite.Prepare(f.Cases[j])
		}
		if suite.Close(); err != nil {
			return nil, err
		}
		files[i].Embed(files[i].Vocab)
	}
	return files, nil
}

func (b bench) replayRows() ([]row, error) {
	files, err := b.mainCases("*")
	if err != nil {
		return nil, err
	}
	var paths []string
	count := 0
	for _, f := range files {
		paths, count = append(paths, b.path("cases/"+f.Model()+".json")), count+len(f.Cases)
		if err := f.Write(paths[len(paths)-1]); err != nil {
			return nil, err
		}
	}
	passed := fmt.Sprint(count, " passed")
	script := filepath.Join(b.root, "internal", "dev", "bench", "baseline", "replay.py")
	args := append([]string{b.python, script, os.Getenv("TOKENZERO_MODELS")}, paths...)
	baseline, err := b.best(command{args: args, want: passed}, 1)
	if err != nil {
		return nil, err
	}

	var rows []row
	for _, tier := range []struct {
		name             string
		flags            []string
		cold             bool
		runs             int
		ratio, megabytes float64
	}{
		{"embedded vocabulary", nil, false, 20, 300, 100},
		{"--full, first run", []string{"--full"}, true, 3, 14, 0},
		{"--full, cache warm", []string{"--full"}, false, 5, 40, 600},
	} {
		c := b.tokenzero(append([]string{"replay", b.path("cases")}, tier.flags...)...)
		if c.want = passed; tier.cold {
			c.before = func() error { return os.RemoveAll(b.path("cache")) }
		}
		ours, err := b.best(c, tier.runs)
		if err != nil {
			return nil, err
		}
		ratio := baseline.wall.Seconds() / ours.wall.Seconds()
		r := row{fmt.Sprintf("%d cases, %s", count, tier.name), ours.String(), baseline.String(),
			fmt.Sprintf("%.3gx faster", ratio), fmt.Sprintf("%.0fx", tier.ratio), ratio >= tier.ratio}
		if tier.megabytes > 0 {
			r.target += fmt.Sprintf(", %.0f MB", tier.megabytes)
			r.met = r.met && ours.megabytes < tier.megabytes
		}
		rows = append(rows, r)
	}
	return rows, nil
}

var mutantCount = regexp.MustCompile(`PASS  (\d+) mutants`)

func (b bench) mutateRows() ([]row, error) {
	u, err := b.best(b.tokenzero("mutate"), 3)
	if err != nil {
		return nil, err
	}
	match := mutantCount.FindStringSubmatch(u.output)
	if match == nil {
		return nil, fmt.Errorf("no count of mutants in:\n%s", u.output)
	}
	count, _ := strconv.Atoi(match[1]) // they are digits
	rate := float64(count) / u.wall.Seconds()
	return []row{
		{
			fmt.Sprintf("mutate, %d mutants", count),
			u.String(),
			"-",
			fmt.Sprintf("%.0f a second", rate),
			"2000 a second",
			rate >= 2000,
		},
	}, nil
}
