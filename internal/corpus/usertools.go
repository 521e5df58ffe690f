package corpus

import (
	"fmt"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/corpus/usertools"
)

// AddUserTools calls each of the user's tools with generated arguments, and offers them all at once.
func (c *Corpus) AddUserTools(set *usertools.Set) {
	c.User = set
	for _, u := range set.Unusable {
		reason := "found no arguments that fit the tool: " + u.Reason
		c.Unusable = append(c.Unusable, Unusable{"auto/tool-" + u.Tool.Name, reason, []string{u.Tool.Name}})
	}
	c.lendTexts(set)
	b := newBuilder(c)
	texts := c.Where(func(e *Example) bool { return e.Place == InArgument && e.Tier == Core })
	var called []*Example
	for _, tool := range set.Tools {
		called = append(called, b.addCallsOf(tool, texts))
	}
	if len(called) > 1 {
		all := vary(called[len(called)-1], UserTool, row{Core, "all-tools", "all-user-tools", ""}, func(e *Example) {
			e.Request.Tools, e.Repeats = set.Plain(), set.Split
		})
		b.addForced(b.add(all.also(called...)), []Choice{Required})
	}
}

// addCallsOf adds the calls of one tool, and returns the last. Among many tools, one whose
// shapes have all been met gets one call, for the sake of its own names and listed values.
// texts are the simpler examples of what its strings hold.
func (b *builder) addCallsOf(tool usertools.Tool, texts []*Example) *Example {
	calls := []struct {
		name      string
		arguments chat.Value
	}{{"minimal", tool.Arguments.Minimal}, {"full", tool.Arguments.Full}, {"awkward", tool.Arguments.Awkward}}
	choices := []Choice{Required}
	if !tool.NewShape {
		calls, choices = calls[2:], nil
	}
	last := b.Basic(Auto, Calls)
	for i, call := range calls {
		arguments := call.arguments.Spaced()
		if i > 0 && arguments == last.Message.ToolCalls[0].Arguments {
			continue
		}
		r := row{Default, fmt.Sprintf("tool-%s-%s", tool.Name, call.name), "user-tool", ""}
		if call.arguments.Equal(tool.Arguments.Awkward) {
			r.tier = Core
		}
		last = b.add(vary(last, UserTool, r, func(e *Example) {
			e.call(tool.Tool, arguments)
			e.Tools, e.Kind = []string{tool.Name}, "tool "+tool.Name
			e.Repeats = b.User.Split && (!tool.NewTypes || r.tier != Core)
		}))
		last.also(texts...)
		b.addForced(last, choices)
	}
	return last
}

// lendTexts lets each example of an awkward text in a value stand for the tools that take free text.
func (c *Corpus) lendTexts(set *usertools.Set) {
	var names []string
	for _, tool := range set.Tools {
		if !tool.Arguments.Awkward.Equal(tool.Arguments.Full) {
			names = append(names, tool.Name)
		}
	}
	for _, e := range c.Examples {
		if e.Place == InArgument && !e.Strict() {
			e.Tools = names
		}
	}
}
