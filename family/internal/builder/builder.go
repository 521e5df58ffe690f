// Package builder builds the structural tag of a request, from the shapes that a family file names.
package builder

import (
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/format/requests"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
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

func (b Builder) forced() bool { return requests.ForcesCall(b.Request) }

// answer returns the grammar of the content that response_format asks for, if it does.
func (b Builder) answer() (grammar.Format, bool) {
	s := b.Request.ResponseSchema()
	answer, wrapper := schemaNode(s, "json"), b.Spec.Content
	if b.Spec.Grammar.Blocks == nil {
		answer = sequence(withOptional(append(withOptional(nil, wrapper.Open), answer), wrapper.Close))
	}
	return answer, s.Given()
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
		block := grammar.Tag(open, grammar.Text(r.EndsAt...), r.Close)
		return sequence(b.withSpace([]grammar.Format{block}, r.AfterClose))
	}
	switch b.Start.Phase {
	case syntax.After:
		return sequence(append(b.withSpace(nil, b.Start.Owed), visible))
	case syntax.Inside:
		return grammar.Sequence(block(""), visible)
	}
	options := []grammar.Format{block(r.BeforeOpen + r.Open)}
	if r.BeforeOpen != "" && b.Spec.Grammar.LooseWhitespace {
		options = append(options, block(r.Open))
	}
	if r.BareClose {
		options = append(options, sequence(b.withSpace(withConst(nil, r.Close), r.AfterClose)))
	}
	return grammar.Sequence(grammar.Optional(oneOf(options)), visible)
}

func withConst(elements []grammar.Format, text string) []grammar.Format {
	if text == "" {
		return elements
	}
	return append(elements, grammar.Const(text))
}

func withOptional(elements []grammar.Format, text string) []grammar.Format {
	if text == "" {
		return elements
	}
	return append(elements, grammar.Optional(grammar.Const(text)))
}

// withSpace adds text that the template writes between the parts of a turn.
func (b Builder) withSpace(elements []grammar.Format, text string) []grammar.Format {
	if b.Spec.Grammar.LooseWhitespace {
		return withOptional(elements, text)
	}
	return withConst(elements, text)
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

func takesNothing(s chat.Value) bool {
	rest := s.Without("type", "title", "description", "required", "properties", "additionalProperties", "$schema")
	more := s.Get("additionalProperties")
	return s.Get("properties").Equal(chat.Object()) && len(rest.Members()) == 0 &&
		(more.IsZero() || more.Equal(chat.Bool(false)))
}

// schema returns the schema that the grammar enforces for a tool: true, for one that is left free.
func (b Builder) schema(tool chat.Tool) chat.Value {
	if b.StrictOnly && !requests.IsStrict(tool) {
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
	case syntax.PythonLiterals:
		return b.pythonArguments(tool)
	case syntax.NestedElements:
		return b.elements(tool)
	}
	s := b.schema(tool)
	for _, name := range g.SchemaRewrites {
		s = rewrites[name](s)
	}
	if pairs := b.Spec.Calls.Pairs; pairs != nil {
		s = boundedBefore(pairs.ValueClose, s)
	}
	// Such strings have no escapes, so no pattern can say where their free text ends.
	if b.Spec.Calls.StringQuote != "" {
		s = rewritePatterns(s, func(string) chat.Value { return chat.Value{} })
	}
	return schemaNode(s, g.Arguments)
}
