package replay

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/format/requests"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/internal/verdict/compare"
)

// parse streams a case through its family's parser, token by token, and compares the message.
func (s *Suite) parse(c cases.Case) finding.Result {
	p, err := s.family.Start(s.file.Setup(c))
	if err != nil {
		return s.skipped("parse", c, err.Error())
	}
	reader := p.NewParser()
	for _, id := range c.IDs {
		reader.Feed(id)
	}
	reader.Finish("")
	want, got := *c.Message, reader.Message()
	if requests.HidesReasoning(*c.Request) {
		got.Reasoning = want.Reasoning
	}
	// Servers differ, legally, in the whitespace that they keep around text.
	sameText := func(a, b string) bool {
		return a == b || c.Origin == cases.Recorded && strings.TrimSpace(a) == strings.TrimSpace(b)
	}
	var part string
	var changed *cause.Cause
	switch {
	case !compare.SameCalls(want.ToolCalls, got.ToolCalls):
		part, changed = "calls", cause.CallsChanged
	case !sameText(want.ContentText(), got.ContentText()):
		part, changed = "content", cause.ContentChanged
	case !sameText(want.ReasoningText(), got.ReasoningText()):
		part, changed = "reasoning", cause.ReasoningChanged
	default:
		return s.result("parse", c)
	}
	return s.result("parse", c, changed.Recast(finding.Finding{
		Message:  "the " + s.family.Name + " parser reads other " + part + " than the case's message has",
		Expected: withoutCallIDs(want), Actual: withoutCallIDs(got),
	}))
}

func withoutCallIDs(m chat.Message) string {
	m.ToolCalls = slices.Clone(m.ToolCalls)
	for i := range m.ToolCalls {
		m.ToolCalls[i].ID = ""
	}
	return m.Value().String()
}
