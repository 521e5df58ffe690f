package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/dev/shipped"
	"github.com/tokenzero/tokenzero/model"
)

// A size is the shape of a case file: each case has its own tools, and calls the last with so many words.
type size struct{ cases, words, tools int }

// scaleRows compares what replay adds to the C++ loop on a file, and on one of ten times the size.
func (b bench) scaleRows() ([]row, error) {
	m, err := model.Open(b.ctx, filepath.Join(b.root, "examples", "tiny-model"), model.Options{Family: "qwen3"})
	if err != nil {
		return nil, err
	}
	defer m.Close()
	var rows []row
	for _, axis := range []struct {
		name         string
		small, large size
	}{
		{"cases", size{200, 1, 1}, size{2000, 1, 1}},
		{"tokens", size{1, 5000, 1}, size{1, 50000, 1}},
		{"tools", size{10, 1, 50}, size{10, 1, 500}},
	} {
		var added [2]usage
		var own usage
		for i, s := range []size{axis.small, axis.large} {
			if added[i], own, err = b.added(m, s); err != nil {
				return nil, err
			}
		}
		time, memory := float64(added[1].cpu)/float64(added[0].cpu), added[1].megabytes/added[0].megabytes
		rows = append(rows, row{
			"ten times the " + axis.name,
			fmt.Sprintf("%+.2f s, %+.0f MB", added[1].cpu.Seconds(), added[1].megabytes),
			fmt.Sprintf("%.2f s, %.0f MB", own.cpu.Seconds(), own.megabytes),
			fmt.Sprintf("%.1fx time, %.1fx memory", time, memory),
			"about 10x",
			added[0].cpu > 0 && added[0].megabytes > 0 && time <= 12 && memory <= 12,
		})
	}
	return rows, nil
}

// added returns the CPU time and memory that replay takes beyond the loop's, and the loop's own.
func (b bench) added(m *model.Model, s size) (added, own usage, err error) {
	f, err := fileOf(m, s)
	if err != nil {
		return added, own, err
	}
	loop, err := b.loop(f, m.Vocab(), 1)
	if err != nil {
		return added, own, err
	}
	if own, err = b.best(loop, 3); err != nil {
		return added, own, err
	}
	if err = f.Write(b.path("scale.json")); err != nil {
		return added, own, err
	}
	c := b.tokenzero("replay", b.path("scale.json"))
	c.want = fmt.Sprint(s.cases, " passed")
	ours, err := b.best(c, 3)
	return usage{cpu: ours.cpu - own.cpu, megabytes: ours.megabytes - own.megabytes}, own, err
}

func fileOf(m *model.Model, s size) (*cases.File, error) {
	f := cases.New(m)
	f.Vocab = m.Vocab()
	for i := range s.cases {
		x := shipped.Conversation{
			Variant: fmt.Sprint("case_", i),
			Request: chat.Request{Messages: []chat.Message{{Role: "user", Content: new("Write the log.")}}},
		}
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
		if err != nil {
			return nil, err
		}
		processor, err := m.Start(f.Setup(c))
		if err != nil {
			return nil, err
		}
		g, err := processor.Grammar()
		if err != nil {
			return nil, err
		}
		c.Grammar = &g
		f.Cases = append(f.Cases, c)
	}
	f.Embed(m.Vocab())
	return f, nil
}
