package family

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/schema"
	"github.com/tokenzero/tokenzero/internal/syntax"
)

// builder holds the grammar shapes that families share.
type builder struct{ *Processor }

func (b builder) mode() chat.Mode { return b.setup.Request.Mode() }

func (b builder) forced() bool { return b.mode() == chat.Required || b.mode() == chat.Named }

func isStrict(tool chat.Tool) bool { return tool.Strict != nil && *tool.Strict }

func (b builder) enforcesEverySchema() bool {
	return b.setup.StrictLevel == "" || b.setup.StrictLevel == StrictParameter
}

// applies returns why the request gets no grammar, or nil.
func (b builder) applies() error {
	request := b.setup.Request
	someStrict := slices.ContainsFunc(request.Tools, isStrict)
	if b.family.arguments == nil && b.mode() != chat.None {
		if b.forced() || someStrict || !request.Parallel() || request.ResponseSchema().Given() {
			return fmt.Errorf(`the family %s has no builder, so with tools it cannot enforce a required or named tool choice, `+
				`"strict", "parallel_tool_calls": false or a response format`, b.family.Name)
		}
		return fmt.Errorf("%w: the family %s has no builder", ErrNoGrammar, b.family.Name)
	}
	switch {
	case b.forced(), request.ResponseSchema().Given(), b.mode() == chat.Auto && !request.Parallel():
		return nil
	case len(request.Tools) == 0:
		return fmt.Errorf("%w: the request has neither tools nor a response format", ErrNoGrammar)
	case b.mode() == chat.None:
		return fmt.Errorf(`%w: tool_choice is "none", and there is no response format`, ErrNoGrammar)
	case b.setup.StrictLevel == StrictAuto && !someStrict:
		return fmt.Errorf(`%w: tool_choice is "auto" and no tool is strict, at the strict level "auto"`, ErrNoGrammar)
	}
	return nil
}

// answer returns the grammar of the content that response_format asks for, if it does.
func (b builder) answer() (grammar.Format, bool) {
	s := b.setup.Request.ResponseSchema()
	return grammar.Schema(s, "json"), s.Given()
}

func (b builder) wholeTurn() grammar.Format {
	if b.family.turn != nil {
		return b.family.turn(b)
	}
	answer, hasAnswer := b.answer()
	switch {
	case b.mode() == chat.None:
		return b.afterReasoning(answer)
	case b.mode() == chat.Auto && hasAnswer:
		return b.afterReasoning(grammar.Or(b.forcedCalls(), answer))
	case b.mode() == chat.Auto:
		return b.afterReasoning(b.freeCalls())
	}
	return b.afterReasoning(b.forcedCalls())
}

// afterReasoning puts before visible whatever reasoning the prompt leaves to the model.
func (b builder) afterReasoning(visible grammar.Format) grammar.Format {
	r := b.syntax.Reasoning
	block := func(open string) grammar.Format {
		return sequence(withConst([]grammar.Format{grammar.Tag(open, grammar.Text(r.EndsAt...), r.Close)}, r.AfterClose))
	}
	switch b.start.Phase {
	case syntax.After:
		return sequence(append(withConst(nil, b.start.Owed), visible))
	case syntax.Inside:
		return grammar.Sequence(block(""), visible)
	}
	return grammar.Sequence(grammar.Optional(block(r.Open)), visible)
}

func withConst(elements []grammar.Format, text string) []grammar.Format {
	if text == "" {
		return elements
	}
	return append(elements, grammar.Const(text))
}

// sequence and oneOf leave out the node where there is nothing for it to join.
func sequence(elements []grammar.Format) grammar.Format { return join(grammar.Sequence, elements) }
func oneOf(elements []grammar.Format) grammar.Format    { return join(grammar.Or, elements) }

func join(node func(...grammar.Format) grammar.Format, elements []grammar.Format) grammar.Format {
	switch len(elements) {
	case 0:
		return grammar.Const("")
	case 1:
		return elements[0]
	}
	return node(elements...)
}

// freeCalls is content in which calls may stand.
func (b builder) freeCalls() grammar.Format {
	c, tags := b.syntax.Calls, b.callTags()
	if c.Section != nil {
		tags = []grammar.Format{grammar.Tag(c.Section.Open, b.list(c.Section.Separator, tags), c.Section.Close)}
	}
	free := grammar.Triggered([]string{c.Trigger}, tags, b.family.excludes...)
	if b.family.oneSection || !b.setup.Request.Parallel() {
		return free.StopAfterFirst()
	}
	return free
}

// forcedCalls starts with a call.
func (b builder) forcedCalls() grammar.Format {
	c := b.syntax.Calls
	if c.Section == nil {
		if b.mode() == chat.Named {
			return oneOf(b.callTags())
		}
		return b.freeCalls().AtLeastOne()
	}
	calls := b.list(c.Section.Separator, b.callTags())
	if b.mode() == chat.Named {
		calls = oneOf(b.callTags())
	}
	return grammar.Sequence(grammar.Const(c.Lead+c.Section.Open), calls, grammar.Const(c.Section.Close))
}

// list is one call or, if the request allows it, several.
func (b builder) list(separator string, tags []grammar.Format) grammar.Format {
	calls := grammar.Separated(separator, tags...).AtLeastOne()
	if b.mode() == chat.Named || !b.setup.Request.Parallel() {
		return calls.StopAfterFirst()
	}
	return calls
}

// tools returns the tools that may be called.
func (b builder) tools() []chat.Tool {
	request := b.setup.Request
	if b.mode() == chat.Named {
		tool, _ := request.Tool(request.ToolChoice.Name)
		return []chat.Tool{tool}
	}
	return request.Tools
}

func (b builder) callTags() []grammar.Format {
	var tags []grammar.Format
	for _, tool := range b.tools() {
		tags = append(tags, b.call("", tool, "")...)
	}
	return tags
}

// call returns the tags of a call of one tool, between before and after.
func (b builder) call(before string, tool chat.Tool, after string) []grammar.Format {
	c, arguments := b.syntax.Calls, b.family.arguments(b, tool)
	begin, end := before+c.Open+c.NamePrefix+b.attribute(tool.Name), c.Close+after
	switch {
	case c.Envelope != "":
		begin, end = fmt.Sprintf(`%s{"name": %s, %q: `, before+c.Open, chat.String(tool.Name), c.Envelope), "}"+end
	case c.IndexOpen != "":
		begin += c.IndexOpen
		arguments = grammar.Sequence(grammar.Regex(c.IndexPattern), grammar.Const(c.NameEnd), arguments)
	default:
		begin += c.NameEnd
	}
	tags := []grammar.Format{grammar.Tag(begin, arguments, end)}
	if s := b.schema(tool); b.family.bareCallEnd != "" && schema.Admits(s, chat.Object()) {
		if takesNothing(s) { // XGrammar would compile the empty list to endless whitespace
			tags = nil
		}
		tags = append(tags, grammar.Tag(begin, grammar.Const(""), b.family.bareCallEnd+after))
	}
	return tags
}

func takesNothing(s chat.Value) bool {
	rest := s.Without("type", "title", "description", "required", "properties", "additionalProperties", "$schema")
	more := s.Get("additionalProperties")
	return s.Get("properties").Equal(chat.Object()) && len(rest.Members()) == 0 && (more.IsZero() || more.Equal(chat.Bool(false)))
}

var attributeEscapes = strings.NewReplacer("&", "&amp;", `"`, "&quot;")

// attribute spells a tool's name or a key.
func (b builder) attribute(text string) string {
	if pairs := b.syntax.Calls.Pairs; pairs != nil && pairs.EscapedAttributes {
		return attributeEscapes.Replace(text)
	}
	return text
}

// schema returns the schema that the grammar enforces for a tool: true, for one that is left free.
func (b builder) schema(tool chat.Tool) chat.Value {
	if !isStrict(tool) && !b.enforcesEverySchema() {
		return chat.Bool(true)
	}
	return declaredSchema(tool)
}

func declaredSchema(tool chat.Tool) chat.Value {
	if len(tool.Parameters.Members()) == 0 {
		return chat.MustParse(`{"type":"object","properties":{}}`)
	}
	return tool.Parameters
}

// inStyle leaves the arguments to one of XGrammar's styles.
func inStyle(style string) func(builder, chat.Tool) grammar.Format {
	return func(b builder, tool chat.Tool) grammar.Format { return grammar.Schema(b.schema(tool), style) }
}

// think is the usual reasoning block, and thinkOnLines the same with its markers on lines of their own.
var (
	think        = syntax.Reasoning{Open: "<think>", Close: "</think>"}
	thinkOnLines = syntax.Reasoning{Open: "<think>", AfterOpen: "\n", BeforeClose: "\n", Close: "</think>", AfterClose: "\n\n"}
)

func thinkMarkersAnd(others ...string) []string {
	return append([]string{think.Open, think.Close}, others...)
}
