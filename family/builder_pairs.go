package family

import (
	"slices"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/schema"
)

// spelledPairs builds one tag per argument, for a format that XGrammar has no style for.
func spelledPairs(b builder, tool chat.Tool) grammar.Format {
	root, pairs := b.schema(tool), b.syntax.Calls.Pairs
	properties, required := schema.Properties(root, root)
	var elements []grammar.Format
	for _, property := range properties {
		pair := b.pair(root, property)
		if !slices.Contains(required, property.Key) {
			pair = grammar.Optional(pair)
		}
		elements = append(elements, pair)
	}
	if len(properties) == 0 && !takesNothing(root) {
		elements = append(elements, grammar.Star(b.anyPair()))
	}
	if pairs.RawOpen == "" {
		return sequence(elements)
	}
	return grammar.Or(sequence(elements), grammar.Tag(pairs.RawOpen, grammar.Schema(root, "json"), pairs.RawClose))
}

// pair is one declared argument, with a tag for each type that it may have.
func (b builder) pair(root chat.Value, property chat.Member) grammar.Format {
	pairs := b.syntax.Calls.Pairs
	var tags []grammar.Format
	for _, v := range b.values(root, property.Value) {
		begin := pairs.KeyOpen + b.attribute(property.Key) + b.beforeValue(v.typeName)
		tags = append(tags, grammar.Tag(begin, v.body, pairs.ValueClose+pairs.After))
	}
	return oneOf(tags)
}

// anyPair is an argument with any key and value.
func (b builder) anyPair() grammar.Format {
	pairs := b.syntax.Calls.Pairs
	var options []grammar.Format
	for _, v := range b.values(chat.Bool(true), chat.Bool(true)) {
		options = append(options, grammar.Sequence(grammar.Const(pairs.KeyOpen), grammar.Regex(`[a-zA-Z_][a-zA-Z0-9_]*`),
			grammar.Const(b.beforeValue(v.typeName)), v.body, grammar.Const(pairs.ValueClose+pairs.After)))
	}
	return oneOf(options)
}

func (b builder) beforeValue(typeName string) string {
	pairs := b.syntax.Calls.Pairs
	switch {
	case pairs.TypeOpen == "":
		return pairs.ValueOpen
	case typeName == "integer" && pairs.StringType != "": // a wire that decides the type knows only JSON's
		typeName = "number"
	}
	return pairs.TypeOpen + typeName + pairs.ValueOpen
}

// A value is the grammar of an argument that has one type.
type value struct {
	typeName string
	body     grammar.Format
}

func (b builder) values(root, property chat.Value) []value {
	var values []value
	for _, option := range schema.ByType(root, property) {
		body := grammar.Schema(schema.Detach(root, option.Schema), "json")
		if option.Type == "string" {
			body = b.rawString(schema.Literals(root, option.Schema))
		}
		values = append(values, value{option.Type, body})
		// Where the model labels the value itself, it calls a whole number an integer.
		if pairs := b.syntax.Calls.Pairs; option.Type == "number" && pairs.TypeOpen != "" && pairs.StringType == "" {
			values = append(values, value{"integer", body})
		}
	}
	return values
}

// rawString is one of the literals or, without any, text that does not end its tag or its call.
func (b builder) rawString(literals []chat.Value) grammar.Format {
	var options []grammar.Format
	for _, literal := range literals {
		if literal.Kind() == chat.KindString {
			options = append(options, grammar.Const(literal.Text()))
		}
	}
	if options == nil {
		return grammar.Text(b.syntax.Calls.Pairs.ValueClose, b.syntax.Calls.Close)
	}
	return oneOf(options)
}
