package builder

import (
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
)

func (b Builder) turnEnd() grammar.Format {
	return grammar.Optional(grammar.Const(b.Spec.Grammar.Blocks.TurnEnd))
}

// blocks is a turn in which reasoning, content and calls each open and close.
func (b Builder) blocks() grammar.Format {
	r, open := b.Spec.Reasoning, b.Spec.Content.Open
	if b.Start.Marker == open {
		return grammar.Sequence(append(b.inContentBlock(b.callsBlock()), b.turnEnd())...)
	}
	response := grammar.Tag(open, b.blockBody(), b.Spec.Content.Close)
	var visible grammar.Format
	switch _, hasAnswer := b.answer(); {
	case b.mode() == chat.None:
		visible = response
	case b.forced():
		visible = grammar.Sequence(grammar.Optional(response), b.callsBlock())
	case hasAnswer:
		empty := grammar.Optional(grammar.Const(open + b.Spec.Content.Close))
		visible = grammar.Or(
			grammar.Sequence(response, grammar.Optional(b.callsBlock())),
			grammar.Sequence(empty, b.callsBlock()),
		)
	default:
		visible = grammar.Or(grammar.Sequence(response, grammar.Optional(b.callsBlock())), b.callsBlock())
	}
	text := grammar.Text(append([]string{r.Close, open}, b.Spec.Grammar.Blocks.ReasoningExcludes...)...)
	if b.Start.Phase == syntax.Inside {
		return grammar.Sequence(grammar.Tag("", text, r.Close), visible, b.turnEnd())
	}
	return grammar.Sequence(grammar.Optional(grammar.Tag(r.Open, text, r.Close)), visible, b.turnEnd())
}

// FinalOutput returns the grammar of what follows reasoning in a turn of blocks. As
// in vLLM, a named tool may be called again and again.
func (b Builder) FinalOutput() grammar.Format {
	calls := grammar.Separated(b.Spec.Calls.Section.Separator, b.callTags()...).AtLeastOne()
	if !b.Request.Parallel() {
		calls = calls.StopAfterFirst()
	}
	elements := []grammar.Format{grammar.Optional(grammar.Const(b.Spec.Content.Open))}
	section := grammar.Tag(b.Spec.Calls.Section.Open, calls, b.Spec.Calls.Section.Close)
	elements = append(elements, b.inContentBlock(section)...)
	return grammar.Sequence(append(elements, b.turnEnd())...)
}

// inContentBlock is the rest of a turn whose response is open.
func (b Builder) inContentBlock(tools grammar.Format) []grammar.Format {
	rest := grammar.Tag("", b.blockBody(), b.Spec.Content.Close)
	switch _, hasAnswer := b.answer(); {
	case b.mode() == chat.None:
		return []grammar.Format{rest}
	case b.forced():
		return []grammar.Format{rest, tools}
	case hasAnswer:
		onlyTools := grammar.Sequence(grammar.Const(b.Spec.Content.Close), tools)
		return []grammar.Format{grammar.Or(grammar.Sequence(rest, grammar.Optional(tools)), onlyTools)}
	}
	return []grammar.Format{rest, grammar.Optional(tools)}
}

func (b Builder) blockBody() grammar.Format {
	if answer, ok := b.answer(); ok && !b.forced() {
		return answer
	}
	return grammar.Text(b.Spec.Grammar.Excludes...)
}

func (b Builder) callsBlock() grammar.Format {
	section := b.Spec.Calls.Section
	return grammar.Tag(section.Open, b.list(section.Separator, b.callTags()), section.Close)
}
