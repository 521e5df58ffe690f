package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/base/inputfile"
	"github.com/tokenzero/tokenzero/internal/format/schema/argumentgen"
)

// auditRows compares audit on a log of 1 GB with jq, which only reads and writes it.
func (b bench) auditRows() ([]row, error) {
	log := b.path("traffic.jsonl")
	defer func() { _ = os.Remove(log) }()
	lines, err := b.writeLog(log, 1<<30)
	if err != nil {
		return nil, err
	}
	audit := b.tokenzero("audit", "--format", "json", log)
	audit.want = fmt.Sprintf(`"judged": %d,`, lines)
	ours, err := b.best(audit, 1)
	if err != nil {
		return nil, err
	}
	jq, err := b.best(command{args: []string{"sh", "-c", `jq -c . "$0" >/dev/null`, log}}, 1)
	ratio := ours.wall.Seconds() / jq.wall.Seconds()
	return []row{{
		"audit of 1 GB", ours.String(), jq.String(), fmt.Sprintf("%.3gx the time", ratio),
		"1x, 200 MB", ratio <= 1 && ours.megabytes < 200,
	}}, err
}

// trafficRows compares playing real answers with only reading and judging them.
func (b bench) trafficRows() ([]row, error) {
	const name = "Qwen/Qwen3-0.6B"
	ours, err := b.best(b.check(name, "--traffic", b.answers), 2)
	if err != nil {
		return nil, err
	}
	match := answerCount.FindStringSubmatch(ours.output)
	if match == nil {
		return nil, fmt.Errorf("no count of answers in:\n%s", ours.output)
	}
	count, _ := strconv.Atoi(strings.ReplaceAll(match[1], ",", "")) // they are digits
	folder := filepath.Join(os.Getenv("TOKENZERO_MODELS"), name)
	read, err := b.best(b.tokenzero("audit", "--model", folder, b.answers), 2)
	return []row{{
		fmt.Sprintf("check --traffic, %d answers", count), ours.String(), read.String(),
		fmt.Sprintf("%.3gx the time", ours.wall.Seconds()/read.wall.Seconds()),
		"2000 in 15 s", 2000*ours.wall.Seconds()/float64(count) <= 15,
	}}, err
}

var answerCount = regexp.MustCompile(`of ([\d,]+) answers come through whole`)

// writeLog writes an agent's log of a size, and returns its lines. Each request offers 8 of the agent's tools, and has
// up to 9 turns. Each answer is a call with generated arguments, and one in 20 is malformed text.
func (b bench) writeLog(path string, size int) (lines int, err error) {
	all, err := inputfile.Decode(b.tools, chat.Parse)
	if err != nil {
		return 0, err
	}
	tools := slices.Concat(all.Items(), all.Get("tools").Items())
	var calls []chat.ToolCall
	for _, v := range tools {
		tool, err := chat.DecodeTool(v)
		if err != nil {
			return 0, err
		}
		examples, _ := argumentgen.Examples(tool.Parameters, 1) // without any, the model has written null
		calls = append(calls, chat.ToolCall{ID: "call_1", Name: tool.Name, Arguments: examples.Full.Spaced()})
	}
	file, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	out := bufio.NewWriter(file)
	for written := 0; written < size && err == nil; lines++ {
		at := lines % (len(tools) - 8)
		text := strings.Repeat(fmt.Sprintf("Please see to \"ticket %d\".\n", lines), 8)
		question := chat.Message{Role: "user", Content: &text}
		request := chat.Request{Messages: slices.Repeat([]chat.Message{question}, 1+lines%9)}.Value()
		answer, finish := chat.Message{Role: "assistant", ToolCalls: calls[at : at+1]}, "tool_calls"
		if lines%20 == 0 {
			answer, finish = chat.Message{
				Role: "assistant", Content: new(`<tool_call>{"name": "` + calls[at].Name),
			}, "stop"
		}
		var n int
		n, err = fmt.Fprintf(out,
			`{"request":%s,"response":{"choices":[{"index":0,"message":%s,"finish_reason":%q}]}}`+"\n",
			request.With("tools", chat.Array(tools[at:at+8]...)), answer.Value(), finish)
		written += n
	}
	return lines, errors.Join(err, out.Flush(), file.Close())
}
