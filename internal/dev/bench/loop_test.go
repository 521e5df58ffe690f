package bench

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/dev/shipped"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/internal/format/probe"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/replay"
	"github.com/tokenzero/tokenzero/vocab"
)

// loop returns the C++ loop's command for a file's cases. baseline/loop.cc describes its job file.
func loop(b *testing.B, f *cases.File, v *vocab.Vocab, rounds int) command {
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
	must(b, os.WriteFile(scratch(b, "job"), job, 0o600))
	return command{args: []string{scratch(b, "loop"), scratch(b, "job"), strconv.Itoa(rounds)}, want: `^([\d.e+]+)`}
}

// BenchmarkToken walks Qwen3's cases on its full vocabulary. The fastest round is one in which no mask is compiled.
func BenchmarkToken(b *testing.B) {
	const rounds = 300
	f, v := mainCases(b, "vllm/Qwen3-0.6B.json")[0], testmodel.Real(b, qwen3).Vocab()
	worker := replay.NewWorker(b.Context(), replay.Limits{})
	defer worker.Close()
	for i, w := range []*replay.Worker{nil, worker} {
		b.Run([]string{"in-process", "in-a-child"}[i], func(b *testing.B) {
			plain, ours := math.Inf(1), math.Inf(1)
			for range 3 { // The two take turns, so that a busy moment hits them alike.
				plain = min(plain, loop(b, f, v, rounds).once(b, false).number)
				ours = min(ours, perToken(b, f, v, w, rounds))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(ours, "ns/token")
			b.ReportMetric(plain, "baseline-ns/token")
			atMost(b, ours/plain, 1.2, "x-the-time")
		})
	}
}

// perToken does what the C++ loop does, and returns the nanoseconds that a token took.
func perToken(b *testing.B, f *cases.File, v *vocab.Vocab, w *replay.Worker, rounds int) float64 {
	compiler, err := replay.NewCompiler(v, f.StopIDs, w)
	must(b, err)
	defer compiler.Close()
	var spent time.Duration
	tokens := 0
	for _, c := range f.Cases {
		g, err := compiler.Compile(c.Grammar.Format)
		must(b, err)
		fastest := time.Hour
		for range rounds {
			start := time.Now()
			if verdict, err := g.Walk(c.IDs); verdict.Outcome != replay.Accepted {
				b.Fatalf("%s: %v, %v", f.Name(c), verdict, err)
			}
			fastest = min(fastest, time.Since(start))
		}
		spent, tokens = spent+fastest, tokens+len(c.IDs)
	}
	return float64(spent.Nanoseconds()) / float64(tokens)
}

// A size is the shape of a case file: each case has its own tools, and calls the last with so many words.
type size struct{ cases, words, tools int }

// BenchmarkScale shows that replay grows no faster than XGrammar does, on a file of ten times the size.
func BenchmarkScale(b *testing.B) {
	m := testmodel.Open(b, testenv.TinyModel(), model.Options{Family: "qwen3"})
	measure := func(b *testing.B, s size) (ours, baseline usage) {
		f := fileOf(b, m, s)
		must(b, f.Write(scratch(b, "scale.json")))
		ours = tokenzero(fmt.Sprint(s.cases, " passed"), "replay", scratch(b, "scale.json")).best(b, 3)
		return ours, loop(b, f, m.Vocab(), 1).best(b, 3)
	}
	for _, axis := range []struct {
		name         string
		small, large size
	}{
		{"cases", size{200, 1, 1}, size{2000, 1, 1}},
		{"tokens", size{1, 5000, 1}, size{1, 50000, 1}},
		{"tools", size{10, 1, 50}, size{10, 1, 500}},
	} {
		b.Run(axis.name, func(b *testing.B) {
			small, smallLoop := measure(b, axis.small)
			large, largeLoop := measure(b, axis.large)
			report(b, large, largeLoop)
			growth := largeLoop.cpu / smallLoop.cpu
			b.ReportMetric(growth, "baseline-x-the-CPU")
			atMost(b, large.cpu/small.cpu, 1.2*max(10, growth), "x-the-CPU")
			atMost(b, large.megabytes/small.megabytes, 12, "x-the-memory")
		})
	}
}

func fileOf(b *testing.B, m *model.Model, s size) *cases.File {
	f := cases.New(m)
	f.Vocab = m.Vocab()
	for i := range s.cases {
		x := shipped.Conversation{Variant: fmt.Sprint("case_", i), Request: probe.Question()}
		key := ""
		for j := range s.tools { // No two schemas are alike, or XGrammar would compile only one.
			key = fmt.Sprintf("entry_%d_%d", i, j)
			const schema = `{"type":"object","properties":{%q:{"type":"string"}},"required":[%[1]q]}`
			parameters := chat.MustParse(fmt.Sprintf(schema, key))
			x.Request.Tools = append(x.Request.Tools, chat.Tool{Name: fmt.Sprint("log_", j), Parameters: parameters})
		}
		arguments := chat.Object().With(key, chat.String(strings.Repeat("Cork ", s.words)))
		x.Message = chat.Message{
			Role: "assistant", Reasoning: new("Log it."),
			ToolCalls: []chat.ToolCall{{Name: x.Request.Tools[s.tools-1].Name, Arguments: arguments.Spaced()}},
		}
		c, err := shipped.Record(m, x)
		must(b, err)
		processor, err := m.Start(f.Setup(c))
		must(b, err)
		g, err := processor.Grammar()
		must(b, err)
		c.Grammar = &g
		f.Cases = append(f.Cases, c)
	}
	f.Embed(m.Vocab())
	return f
}
