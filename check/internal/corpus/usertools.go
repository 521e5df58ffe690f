package corpus

import (
	"fmt"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/usertools"
)

// addUserTools calls each of the user's tools with generated arguments, and offers them all at once.
func (b *builder) addUserTools(oneCall *Example) {
	if b.User == nil {
		return
	}
	for _, u := range b.User.Unusable {
		b.Unusable = append(b.Unusable, Unusable{"auto/tool-" + u.Tool.Name, outcome.Skipf("found no arguments that fit the tool: %s", u.Reason), []string{u.Tool.Name}})
	}
	var called []*Example
	for _, tool := range b.User.Tools {
		called = append(called, b.addCallsOf(tool, oneCall))
	}
	if len(called) > 1 {
		all := called[len(called)-1].vary("auto/all-tools", "all-user-tools", func(e *Example) {
			e.Request.Tools, e.VariesValue, e.Unstreamed = b.User.Plain(), false, b.User.Split
		})
		all.also(called...)
		b.add(all, chat.Required)
	}
}

// addCallsOf adds the calls of one tool, and returns the last. Among many tools, one
// whose shapes have all been met gets one call, for the sake of its own names and listed values.
func (b *builder) addCallsOf(tool usertools.Tool, simpler *Example) *Example {
	calls := []struct {
		name      string
		arguments chat.Value
	}{{"minimal", tool.Arguments.Minimal}, {"full", tool.Arguments.Full}, {"awkward", tool.Arguments.Awkward}}
	modes := []chat.Mode{chat.Required}
	if !tool.NewShape {
		calls, modes = calls[2:], nil
	}
	for i, call := range calls {
		arguments := call.arguments.Spaced()
		if i > 0 && arguments == simpler.Message.ToolCalls[0].Arguments {
			continue
		}
		simpler = simpler.vary(fmt.Sprintf("auto/tool-%s-%s", tool.Name, call.name), "user-tool", func(e *Example) {
			e.Request.Tools, e.Message = []chat.Tool{tool.Tool}, Calling(chat.ToolCall{Name: tool.Name, Arguments: arguments})
			e.VariesValue = b.User.Split
			e.Unstreamed = b.User.Split && (!tool.NewTypes || !call.arguments.Equal(tool.Arguments.Awkward))
		})
		b.add(simpler, modes...)
	}
	return simpler
}
