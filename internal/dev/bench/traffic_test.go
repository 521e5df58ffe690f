package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/base/inputfile"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/format/schema/argumentgen"
)

// BenchmarkAudit compares audit on a log of 1 GB with jq, which only reads and writes it.
func BenchmarkAudit(b *testing.B) {
	log := filepath.Join(b.TempDir(), "traffic.jsonl")
	judged := fmt.Sprintf(`"judged": %d,`, writeLog(b, log, 1<<30))
	ours := tokenzero(judged, "audit", "--format", "json", log).best(b, 1)
	jq := command{args: []string{"sh", "-c", `jq -c . "$0" >/dev/null`, log}}.best(b, 1)
	report(b, ours, jq)
	atLeast(b, jq.seconds/ours.seconds, 1, "x-faster")
	atMost(b, ours.megabytes, 200, "MB")
}

// BenchmarkTraffic compares playing real answers with only reading and judging them.
func BenchmarkTraffic(b *testing.B) {
	log := input(b, "ANSWERS")
	play := check(b, qwen3, "--traffic", log)
	play.want = `of ([\d,]+) answers come through whole`
	ours := play.best(b, 2)
	read := tokenzero("", "audit", "--model", filepath.Join(testenv.Models(b), qwen3), log).best(b, 2)
	report(b, ours, read)
	b.ReportMetric(ours.seconds/read.seconds, "x-the-time")
	atMost(b, 2000*ours.seconds/ours.number, 15, "s/2000-answers")
}

// writeLog writes an agent's log of a size, and returns its lines. Each request offers 8 of the agent's tools, and has
// up to 9 turns. Each answer is a call with generated arguments, and one in 20 is malformed text.
func writeLog(b *testing.B, path string, size int) (lines int) {
	all, err := inputfile.Decode(input(b, "TOOLS"), chat.Parse)
	must(b, err)
	tools := slices.Concat(all.Items(), all.Get("tools").Items())
	var calls []chat.ToolCall
	for _, v := range tools {
		tool, err := chat.DecodeTool(v)
		must(b, err)
		examples, _ := argumentgen.Examples(tool.Parameters, 1) // without any, the model has written null
		calls = append(calls, chat.ToolCall{ID: "call_1", Name: tool.Name, Arguments: examples.Full.Spaced()})
	}
	file, err := os.Create(path)
	must(b, err)
	for written := 0; written < size; lines++ {
		at := lines % (len(tools) - 8)
		text := strings.Repeat(fmt.Sprintf("Please see to \"ticket %d\".\n", lines), 8)
		question := chat.Message{Role: "user", Content: &text}
		request := chat.Request{Messages: slices.Repeat([]chat.Message{question}, 1+lines%9)}.Value()
		answer, finish := chat.Message{Role: "assistant", ToolCalls: calls[at : at+1]}, "tool_calls"
		if lines%20 == 0 {
			answer.ToolCalls, answer.Content, finish = nil, new(`<tool_call>{"name": "`+calls[at].Name), "stop"
		}
		const line = `{"request":%s,"response":{"choices":[{"index":0,"message":%s,"finish_reason":%q}]}}` + "\n"
		n, err := fmt.Fprintf(file, line, request.With("tools", chat.Array(tools[at:at+8]...)), answer.Value(), finish)
		must(b, err)
		written += n
	}
	must(b, file.Close())
	return lines
}
