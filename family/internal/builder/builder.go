// Package builder builds the structural tag of a request, from the shapes that a family file names.
package builder

import (
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/schema"
	"github.com/tokenzero/tokenzero/internal/syntax"
)

// A Builder builds the grammar of one request.
type Builder struct {
	Spec    *syntax.Spec
	Request chat.Request
	Start   syntax.Start
	// StrictOnly leaves free the arguments of tools that lack "strict": true.
	StrictOnly bool
}

func (b Builder) mode() chat.Mode { return b.Request.Mode() }

func (b Builder) forced() bool { return b.mode() == chat.Required || b.mode() == chat.Named }

// answer returns the grammar of the content that response_format asks for, if it does.
func (b Builder) answer() (grammar.Format, bool) {
	s := b.Request.ResponseSchema()
	return grammar.Schema(s, "json"), s.Given()
}

// Turn returns the grammar of the generation from token zero.
func (b Builder) Turn() grammar.Format {
	switch {
	case b.Spec.Channels != nil:
		return b.messages()
	case b.Spec.Grammar.Blocks != nil:
		return b.blocks()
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
func (b Builder) afterReasoning(visible grammar.Format) grammar.Format {
	r := b.Spec.Reasoning
	block := func(open string) grammar.Format {
		return sequence(withConst([]grammar.Format{grammar.Tag(open, grammar.Text(r.EndsAt...), r.Close)}, r.AfterClose))
	}
	switch b.Start.Phase {
	case syntax.After:
		return sequence(append(withConst(nil, b.Start.Owed), visible))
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
func (b Builder) freeCalls() grammar.Format {
	c, tags := b.Spec.Calls, b.callTags()
	if c.Section != nil {
		tags = []grammar.Format{grammar.Tag(c.Section.Open, b.list(c.Section.Separator, tags), c.Section.Close)}
	}
	free := grammar.Triggered([]string{c.Trigger}, tags, b.Spec.Grammar.Excludes...)
	if b.Spec.Grammar.OneSection || !b.Request.Parallel() {
		return free.StopAfterFirst()
	}
	return free
}

// forcedCalls starts with a call.
func (b Builder) forcedCalls() grammar.Format {
	c := b.Spec.Calls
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
	return grammar.Sequence(grammar.Const(c.BareLead+c.Section.Open), calls, grammar.Const(c.Section.Close))
}

// list is one call or, if the request allows it, several.
func (b Builder) list(separator string, tags []grammar.Format) grammar.Format {
	calls := grammar.Separated(separator, tags...).AtLeastOne()
	if b.mode() == chat.Named || !b.Request.Parallel() {
		return calls.StopAfterFirst()
	}
	return calls
}

// tools returns the tools that may be called.
func (b Builder) tools() []chat.Tool {
	request := b.Request
	if b.mode() == chat.Named {
		tool, _ := request.Tool(request.ToolChoice.Name)
		return []chat.Tool{tool}
	}
	return request.Tools
}

func (b Builder) callTags() []grammar.Format {
	var tags []grammar.Format
	for _, tool := range b.tools() {
		tags = append(tags, b.call("", tool, "")...)
	}
	return tags
}

// call returns the tags of a call of one tool, between before and after.
func (b Builder) call(before string, tool chat.Tool, after string) []grammar.Format {
	c, arguments := b.Spec.Calls, b.arguments(tool)
	begin, end := before+c.Open+c.NamePrefix+b.attribute(tool.Name), c.Close+after
	switch {
	case c.JSON != "":
		head, tail := c.JSON.Around(tool.Name)
		begin, end = before+c.Open+head, tail+end
	case c.IndexOpen != "":
		begin += c.IndexOpen
		arguments = grammar.Sequence(grammar.Regex(c.IndexPattern), grammar.Const(c.NameEnd), arguments)
	default:
		begin += c.NameEnd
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

func takesNothing(s chat.Value) bool {
	rest := s.Without("type", "title", "description", "required", "properties", "additionalProperties", "$schema")
	more := s.Get("additionalProperties")
	return s.Get("properties").Equal(chat.Object()) && len(rest.Members()) == 0 && (more.IsZero() || more.Equal(chat.Bool(false)))
}

var attributeEscapes = strings.NewReplacer("&", "&amp;", `"`, "&quot;")

// attribute spells a tool's name or a key.
func (b Builder) attribute(text string) string {
	if pairs := b.Spec.Calls.Pairs; pairs != nil && pairs.EscapedAttributes {
		return attributeEscapes.Replace(text)
	}
	return text
}

// schema returns the schema that the grammar enforces for a tool: true, for one that is left free.
func (b Builder) schema(tool chat.Tool) chat.Value {
	if b.StrictOnly && (tool.Strict == nil || !*tool.Strict) {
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

// arguments returns the grammar of a call's arguments.
func (b Builder) arguments(tool chat.Tool) grammar.Format {
	g := b.Spec.Grammar
	switch g.Arguments {
	case syntax.SpelledPairs:
		return b.spelledPairs(tool)
	case syntax.UntypedPairs:
		return b.untypedPairs(tool)
	}
	s := b.schema(tool)
	for _, name := range g.SchemaRewrites {
		s = rewrites[name](s)
	}
	return grammar.Schema(s, g.Arguments)
}
