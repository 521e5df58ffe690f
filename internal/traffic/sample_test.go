package traffic

import (
	"fmt"
	"slices"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
)

func TestASampleIsSeededBoundedAndCoversEveryTool(t *testing.T) {
	draw := func(seed uint64) (lines []int, tools map[string]bool) {
		s := NewSampler(seed, 1000)
		for line := range 5000 {
			e := &Exchange{Place: Place{Line: line}, Size: 10}
			e.Message.ToolCalls = []chat.ToolCall{{Name: fmt.Sprint("tool", max(line-4996, 0))}}
			s.Offer(e)
		}
		tools = map[string]bool{}
		for i, d := range s.Order() {
			lines = append(lines, d.Line)
			if i < 8 {
				tools[d.ToolNames()[0]] = true
			}
		}
		return lines, tools
	}
	lines, tools := draw(1)
	again, _ := draw(1)
	other, _ := draw(2)
	late := len(slices.DeleteFunc(slices.Clone(lines), func(line int) bool { return line < 2500 }))
	if len(tools) != 4 || len(lines) > 104 || !slices.Equal(lines, again) || slices.Equal(lines, other) || late < 25 || late > 75 {
		t.Errorf("got the lines %v, and at first the tools %v", lines, tools)
	}
}

func TestInterval(t *testing.T) {
	if low, high := Interval(90, 100); fmt.Sprintf("%.3f %.3f", low, high) != "0.826 0.945" {
		t.Errorf("got %v to %v", low, high)
	}
}
