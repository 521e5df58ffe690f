package bench

import (
	"fmt"
	"math"
	"path/filepath"
	"testing"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/replay"
)

// mainCases returns vLLM's files with the IDs of the tokenizers at hand, and those tokens embedded.
func mainCases(b *testing.B, path string) []*cases.File {
	files, err := cases.ReadAll(scratch(b, path))
	must(b, err)
	for i, f := range files {
		suite, err := replay.Open(b.Context(), f, replay.Options{Retokenize: true})
		must(b, err)
		files[i] = suite.File()
		for j, c := range f.Cases {
			files[i].Cases[j], _, err = suite.Prepare(c)
			must(b, err)
		}
		suite.Close()
		files[i].Embed(files[i].Vocab)
	}
	return files
}

// BenchmarkReplay compares replay with transformers and XGrammar's Python package, on vLLM's main cases.
func BenchmarkReplay(b *testing.B) {
	python := []string{input(b, "PYTHON"), filepath.Join("baseline", "replay.py"), testenv.Models(b)}
	count := 0
	for _, f := range mainCases(b, "vllm") {
		path := scratch(b, "cases/"+f.Model()+".json")
		must(b, f.Write(path))
		python = append(python, path)
		count += len(f.Cases)
	}
	passed := fmt.Sprint(count, " passed")
	baseline := command{args: python, want: passed}.best(b, 1)
	for _, tier := range []struct {
		name, flag        string
		cold              bool
		runs              int
		faster, megabytes float64
	}{
		{"embedded", "--full=false", false, 20, 300, 100},
		{"first-run", "--full", true, 3, 14, math.Inf(1)},
		{"cache-warm", "--full", false, 5, 40, 600},
	} {
		b.Run(tier.name, func(b *testing.B) {
			c := tokenzero(passed, "replay", scratch(b, "cases"), tier.flag)
			c.cold = tier.cold
			ours := c.best(b, tier.runs)
			report(b, ours, baseline)
			atLeast(b, baseline.seconds/ours.seconds, tier.faster, "x-faster")
			atMost(b, ours.megabytes, tier.megabytes, "MB")
		})
	}
}

func BenchmarkMutate(b *testing.B) {
	ours := tokenzero(`PASS  (\d+) mutants`, "mutate").best(b, 3)
	report(b, ours, usage{})
	b.ReportMetric(ours.number, "mutants")
	atLeast(b, ours.number/ours.seconds, 2000, "mutants/s")
}

// BenchmarkExplain compares explain with replay on one case of 70,000 tokens.
func BenchmarkExplain(b *testing.B) {
	path := scratch(b, "long.json")
	must(b, fileOf(b, testmodel.Real(b, qwen3), size{cases: 1, words: 70_000, tools: 1}).Write(path))
	baseline := tokenzero("1 passed", "replay", path).best(b, 3)
	ours := tokenzero("replay: passed", "explain", path).best(b, 3)
	report(b, ours, baseline)
	atMost(b, ours.seconds/baseline.seconds, 5, "x-the-time")
}
