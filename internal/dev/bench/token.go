package main

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/replay"
	"github.com/tokenzero/tokenzero/vocab"
)

// loop returns the C++ loop's command for a file's cases. baseline/loop.cc describes its job file.
func (b bench) loop(f *cases.File, v *vocab.Vocab, rounds int) (command, error) {
	var job []byte
	number := func(n int) { job = binary.LittleEndian.AppendUint32(job, uint32(n)) }
	text := func(s string) { number(len(s)); job = append(job, s...) }
	list := func(ids []int) {
		number(len(ids))
		for _, id := range ids {
			number(id)
		}
	}
	number(v.Size())
	for id := range v.Size() {
		text(v.Text(id))
	}
	list(f.StopIDs)
	number(len(f.Cases))
	for _, c := range f.Cases {
		text(c.Grammar.StructuralTag().String())
		list(c.IDs)
	}
	return command{
		args: []string{b.path("loop"), b.path("job"), strconv.Itoa(rounds)},
	}, os.WriteFile(b.path("job"), job, 0o600)
}

// tokenRows walks Qwen3's cases on its full vocabulary. The fastest round is one in which no mask is compiled.
func (b bench) tokenRows() ([]row, error) {
	const rounds, runs = 300, 3
	files, err := b.mainCases("Qwen3-0.6B")
	if err != nil {
		return nil, err
	}
	f := files[0]
	m, err := model.Open(b.ctx, f.ModelID, model.Options{})
	if err != nil {
		return nil, err
	}
	defer m.Close()
	loop, err := b.loop(f, m.Vocab(), rounds)
	if err != nil {
		return nil, err
	}
	worker := replay.NewWorker(b.ctx, replay.Limits{})
	defer worker.Close()

	// The three take turns, so that a busy moment hits them alike.
	plain, ours := math.Inf(1), []float64{math.Inf(1), math.Inf(1)}
	for range runs {
		u, err := b.once(loop, false)
		if err != nil {
			return nil, err
		}
		nanoseconds, err := strconv.ParseFloat(strings.TrimSpace(u.output), 64)
		if err != nil {
			return nil, err
		}
		plain = min(plain, nanoseconds)
		for i, w := range []*replay.Worker{nil, worker} {
			if nanoseconds, err = perToken(f, m.Vocab(), w, rounds); err != nil {
				return nil, err
			}
			ours[i] = min(ours[i], nanoseconds)
		}
	}
	var rows []row
	for i, where := range []string{"in process", "in the worker"} {
		rows = append(rows, row{
			"mask and accept, " + where,
			fmt.Sprintf("%.3g µs a token", ours[i]/1000),
			fmt.Sprintf("%.3g µs a token", plain/1000),
			fmt.Sprintf("%.2fx the time", ours[i]/plain),
			"1.2x",
			ours[i]/plain <= 1.2,
		})
	}
	return rows, nil
}

// perToken does what the C++ loop does, and returns the nanoseconds that a token took.
func perToken(f *cases.File, v *vocab.Vocab, w *replay.Worker, rounds int) (float64, error) {
	compiler, err := replay.NewCompiler(v, f.StopIDs, w)
	if err != nil {
		return 0, err
	}
	defer compiler.Close()
	var spent time.Duration
	tokens := 0
	for _, c := range f.Cases {
		g, err := compiler.Compile(c.Grammar.Format)
		if err != nil {
			return 0, err
		}
		fastest := time.Hour
		for range rounds {
			start := time.Now()
			if verdict, err := g.Walk(c.IDs); err != nil {
				return 0, err
			} else if verdict.Outcome != replay.Accepted {
				return 0, fmt.Errorf("%s: %s at token %d", f.Name(c), verdict.Outcome, verdict.Index)
			}
			fastest = min(fastest, time.Since(start))
		}
		spent, tokens = spent+fastest, tokens+len(c.IDs)
	}
	return float64(spent.Nanoseconds()) / float64(tokens), nil
}
