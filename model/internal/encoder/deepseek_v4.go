package encoder

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
)

func deepSeekV4(c Conversation) (Segments, error) {
	v := v4{markup: dsml{"tool_calls", "invoke", "parameter"}, thinking: c.thinking(true)}
	switch effort := c.TemplateArgs.Get("reasoning_effort").Text(); {
	case !v.thinking, effort == "minimal", effort == "low", effort == "medium":
	case effort == "max":
		v.effort = v4EffortMax
	default:
		v.effort = v4EffortHigh
	}
	return v.encode(c)
}

// v41Budgets has the vendor's three levels, and the names that its encoder maps onto them.
var v41Budgets = map[string]int{
	"minimal": 50, "low": 50, "": 75, "medium": 75, "high": 75, "xhigh": 75, "max": 100, "ultra": 100,
}

func deepSeekV41(c Conversation) (Segments, error) {
	v := v4{markup: dsml{" calls", " invoke", " parameter"}, system: dsSystem, thinking: c.thinking(true)}
	if v.thinking {
		effort := c.TemplateArgs.Get("reasoning_effort")
		budget, numeric := effort.Int()
		if !numeric {
			budget = v41Budgets[effort.Text()]
		}
		if budget < 1 || budget > 100 {
			return nil, errors.New("reasoning_effort must be minimal, low, medium, high, xhigh, max " +
				"or an integer from 1 to 100")
		}
		v.effort = fmt.Sprintf(v41Effort, budget)
	}
	return v.encode(c)
}

// v4 is the framing that V4 and V4.1 share.
type v4 struct {
	markup   dsml
	thinking bool
	effort   string // stands before the first message
	system   string // V4.1's marker for a system message
}

func (v v4) encode(c Conversation) (Segments, error) {
	turns, err := v.turns(c)
	if err != nil {
		return nil, err
	}
	drop := c.TemplateArgs.Get("drop_thinking")
	keepAll := len(c.Tools) > 0 || (drop.Given() && !drop.True())
	lastQuestion := -1
	for i, t := range turns {
		if t.question {
			lastQuestion = i
		}
	}

	var b strings.Builder
	b.WriteString(dsBegin)
	if v.thinking || turns[0].Role == "system" {
		b.WriteString(v.system)
	}
	b.WriteString(v.effort)
	for i, t := range turns {
		reasoned := v.thinking && (keepAll || i >= lastQuestion)
		switch {
		case t.Role == "assistant":
			v.markup.writeTurn(&b, t.Message, reasoned)
			continue
		case t.Role == "developer" && v.thinking && !reasoned:
			continue // it goes with the reasoning of its time
		case t.Role != "system":
			b.WriteString(dsUser)
		case i > 0:
			b.WriteString(v.system)
		}
		b.WriteString(t.ContentText())
		if last := i == len(turns)-1; (last && c.Generate) || (!last && turns[i+1].Role == "assistant") {
			b.WriteString(dsAssistant + thinkMark(reasoned))
		}
	}
	return Segments{{Text: b.String()}}, nil
}

type turn struct {
	chat.Message
	question bool // reasoning before it may be dropped
}

// turns puts the tools in the first system message, and merges each run of user messages and results.
func (v v4) turns(c Conversation) ([]turn, error) {
	var turns []turn
	var calls []chat.ToolCall
	v41 := v.system != ""
	for i := 0; i < len(c.Messages); i++ {
		switch m := c.Messages[i]; m.Role {
		case "assistant":
			turns = append(turns, turn{m, false})
			calls = m.ToolCalls
		case "system", "developer":
			turns = append(turns, turn{m, m.Role == "developer" || (v41 && i > 0)})
		case "user", "tool":
			run := leading(c.Messages[i:], "user", "tool")
			results := slices.DeleteFunc(slices.Clone(run), func(m chat.Message) bool { return m.Role != "tool" })
			merged := chat.Message{Role: "user", Content: new(mergeRun(run, inCallOrder(calls, results)))}
			turns = append(turns, turn{merged, !v41 || len(results) < len(run)})
			i += len(run) - 1
		default:
			return nil, unknownRole(i, m)
		}
	}
	if len(c.Tools) > 0 {
		i := slices.IndexFunc(turns, func(t turn) bool { return t.Role == "system" })
		if i < 0 {
			turns, i = slices.Insert(turns, 0, turn{Message: chat.Message{Role: "system"}}), 0
		}
		turns[i].Content = new(turns[i].ContentText() + v.markup.declare(v4Preamble, c.Tools))
	}
	return turns, nil
}

// mergeRun joins a run's texts, with results in the places of its tool messages.
func mergeRun(run, results []chat.Message) string {
	pieces := make([]string, len(run))
	for i, m := range run {
		pieces[i] = m.ContentText()
		if m.Role == "tool" {
			pieces[i], results = "<tool_result>"+results[0].ContentText()+"</tool_result>", results[1:]
		}
	}
	return strings.Join(pieces, "\n\n")
}
