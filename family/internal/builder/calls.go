package builder

import (
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/format/schema"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
)

// freeCalls is content in which calls may stand.
func (b Builder) freeCalls() grammar.Format {
	c := b.Spec.Calls
	if len(c.Trigger) == 1 && b.Spec.Limits.NoContentBesideCalls {
		// A bracket is too common to be a trigger, so it starts calls only as the first character.
		return grammar.Or(b.forcedCalls(), grammar.Regex(`([^\`+c.Trigger+`][\s\S]*)?`))
	}
	if c.Trigger == "[" && c.Python != nil {
		return grammar.Sequence(beforePythonCall, grammar.Optional(b.forcedCalls()))
	}
	return b.withTrail(b.triggered())
}

// beforePythonCall is text that may hold brackets, as in "see [1]", but nothing like "[tide(".
var beforePythonCall = grammar.EBNF(`root ::= [^[]* ("[" opened)?
opened ::= "" | [ \t\r\n[] opened | [a-zA-Z0-9_.\-] word | [^a-zA-Z0-9_.\- \t\r\n[] root
word ::= "" | [a-zA-Z0-9_.\-\n] word | "[" opened | [^a-zA-Z0-9_.\-\n([] root
`)

func (b Builder) triggered() grammar.Format {
	c, tags := b.Spec.Calls, b.callTags()
	switch section := c.Section; {
	case section != nil && strings.HasPrefix(section.Open, c.Trigger):
		tags = []grammar.Format{grammar.Tag(section.Open, b.list(section.Separator, tags), section.Close)}
	case section != nil:
		tags = []grammar.Format{b.sectionFromTrigger(tags)}
	}
	free := grammar.Triggered([]string{c.Trigger}, tags, b.Spec.Grammar.Excludes...)
	if b.Spec.Grammar.OneSection || !b.Request.Parallel() {
		return free.StopAfterFirst()
	}
	return free
}

// sectionFromTrigger is a section whose trigger reaches into the first call, as [{"name": does.
func (b Builder) sectionFromTrigger(tags []grammar.Format) grammar.Format {
	section, trigger := b.Spec.Calls.Section, b.Spec.Calls.Trigger
	first := make([]grammar.Format, len(tags))
	for i, tag := range tags {
		first[i] = tag.With("begin", chat.String(strings.TrimPrefix(section.Open+tag.Get("begin").Text(), trigger)))
	}
	calls := []grammar.Format{oneOf(first)}
	if b.Request.Parallel() {
		calls = append(calls, grammar.Star(sequence(append(withConst(nil, section.Separator), oneOf(tags)))))
	}
	return grammar.Tag(trigger, sequence(calls), section.Close)
}

func (b Builder) withTrail(calls ...grammar.Format) grammar.Format {
	return sequence(withOptional(calls, b.Spec.Calls.Trail))
}

// forcedCalls starts with a call.
func (b Builder) forcedCalls() grammar.Format {
	c, tags := b.Spec.Calls, b.callTags()
	calls := oneOf(tags)
	switch {
	case b.mode() == chat.Named:
	case c.Section == nil:
		calls = b.triggered().AtLeastOne()
	default:
		calls = b.list(c.Section.Separator, tags)
	}
	switch {
	case c.Section == nil:
		return b.withTrail(append(b.withSpace(nil, c.BareLead), calls)...)
	case b.Spec.Grammar.LooseWhitespace:
		opening := withConst(withOptional(nil, c.BareLead), c.Section.Open)
		return b.withTrail(withConst(append(opening, calls), c.Section.Close)...)
	}
	return b.withTrail(withConst(append(withConst(nil, c.BareLead+c.Section.Open), calls), c.Section.Close)...)
}

// list is one call or, if the request allows it, several.
func (b Builder) list(separator string, tags []grammar.Format) grammar.Format {
	calls := grammar.Separated(separator, tags...).AtLeastOne()
	if b.mode() == chat.Named || !b.Request.Parallel() {
		return calls.StopAfterFirst()
	}
	return calls
}

func (b Builder) callTags() []grammar.Format {
	var tags []grammar.Format
	for _, tool := range b.Request.CallableTools() {
		tags = append(tags, b.call("", tool, "")...)
	}
	return tags
}

// call returns the tags of a call of one tool, between before and after.
func (b Builder) call(before string, tool chat.Tool, after string) []grammar.Format {
	c, arguments := b.Spec.Calls, b.arguments(tool)
	begin, end := c.Around(tool.Name)
	begin, end = before+begin, end+after
	if c.IndexOpen != "" {
		arguments = grammar.Sequence(grammar.Regex(c.IndexPattern), grammar.Const(c.NameEnd), arguments)
	}
	// A tag begins and ends with fixed text, so the call's ID goes inside it.
	id := grammar.Regex(c.ID.Regexp())
	if head, rest, found := strings.Cut(begin, syntax.ID); found {
		begin, arguments = head, grammar.Sequence(id, grammar.Const(rest), arguments)
	} else if rest, tail, found := strings.Cut(end, syntax.ID); found {
		arguments, end = grammar.Sequence(arguments, grammar.Const(rest), id), tail
	}
	tags := []grammar.Format{grammar.Tag(begin, arguments, end)}
	if s := b.schema(tool); b.Spec.Grammar.BareCallEnd != "" && schema.Admits(s, chat.Object()) {
		if takesNothing(s) { // XGrammar would compile the empty list to endless whitespace
			tags = nil
		}
		tags = append(tags, grammar.Tag(begin, grammar.Const(""), b.Spec.Grammar.BareCallEnd+after))
	}
	return tags
}
