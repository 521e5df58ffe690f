package builder

import (
	"slices"
	"strconv"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/format/schema"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
)

// spelledPairs builds one tag per argument, for a format that XGrammar has no style for.
func (b Builder) spelledPairs(tool chat.Tool) grammar.Format {
	root, pairs := b.schema(tool), b.Spec.Calls.Pairs
	var options []grammar.Format
	for _, branch := range schema.Alternatives(root) {
		options = append(options, b.pairsOf(branch))
	}
	if pairs.RawOpen != "" {
		options = append(options, grammar.Tag(pairs.RawOpen, schemaNode(root, "json"), pairs.RawClose))
	}
	return oneOf(options)
}

func (b Builder) pairsOf(root chat.Value) grammar.Format {
	properties, required := schema.Properties(root, root)
	var elements []grammar.Format
	for _, property := range properties {
		if property.Value.Equal(chat.Bool(false)) {
			continue
		}
		pair := b.pair(root, property)
		if !slices.Contains(required, property.Key) {
			pair = grammar.Optional(pair)
		}
		elements = append(elements, pair)
	}
	var further []grammar.Format
	for _, rule := range furtherKeys(root) {
		further = append(further, b.anyPair(root, rule)...)
	}
	if further != nil {
		elements = append(elements, grammar.Star(oneOf(further)))
	}
	return sequence(elements)
}

// pair is one declared argument, with a tag for each type that it may have.
func (b Builder) pair(root chat.Value, property chat.Member) grammar.Format {
	pairs := b.Spec.Calls.Pairs
	// K2's template labels a value after its schema, as array[string] or any, unless that has one plain type.
	if name := property.Value.Get("type").Text(); b.labelsValues() && (name == "" || name == "array") {
		var bodies []grammar.Format
		for _, v := range b.values(root, property.Value) {
			bodies = append(bodies, v.body)
		}
		valueOpen := grammar.Const(pairs.ValueOpen + pairs.Padding)
		labelled := grammar.Sequence(grammar.Regex(`[^<\n]+`), valueOpen, oneOf(bodies))
		begin := pairs.KeyOpen + b.Spec.Calls.Attribute(property.Key) + pairs.TypeOpen
		return grammar.Tag(begin, labelled, pairs.Padding+pairs.ValueClose+pairs.After)
	}
	var tags []grammar.Format
	for _, v := range b.values(root, property.Value) {
		begin := pairs.KeyOpen + b.Spec.Calls.Attribute(property.Key) + b.beforeValue(v.typeName)
		tags = append(tags, grammar.Tag(begin, v.body, pairs.Padding+pairs.ValueClose+pairs.After))
	}
	return oneOf(tags)
}

// labelsValues reports whether the model writes a type beside each value, which the parser does not go by.
func (b Builder) labelsValues() bool {
	return b.Spec.Calls.Pairs.TypeOpen != "" && b.Spec.Calls.Pairs.StringType == ""
}

// anyPair is an argument under one rule of furtherKeys, for each type that it may have.
func (b Builder) anyPair(root chat.Value, rule chat.Member) []grammar.Format {
	pairs := b.Spec.Calls.Pairs
	var options []grammar.Format
	values := b.values(root, rule.Value)
	if b.labelsValues() { // K2's template labels every undeclared key "any"
		for _, v := range values {
			values = append(values, value{"any", v.body})
		}
	}
	for _, v := range values {
		options = append(options, grammar.Sequence(grammar.Const(pairs.KeyOpen), grammar.Regex(rule.Key),
			grammar.Const(b.beforeValue(v.typeName)), v.body,
			grammar.Const(pairs.Padding+pairs.ValueClose+pairs.After)))
	}
	return options
}

func (b Builder) beforeValue(typeName string) string {
	pairs := b.Spec.Calls.Pairs
	switch {
	case pairs.TypeOpen == "":
		return pairs.ValueOpen + pairs.Padding
	case pairs.StringType == "true": // the attribute says only whether the value is a string
		typeName = strconv.FormatBool(typeName == "string")
	// Where the written type decides the parse, it is one of JSON's, which has no "integer".
	case typeName == "integer" && pairs.StringType != "":
		typeName = "number"
	}
	return pairs.TypeOpen + typeName + pairs.ValueOpen + pairs.Padding
}

// A value is the grammar of an argument that has one type.
type value struct {
	typeName string
	body     grammar.Format
}

func (b Builder) values(root, property chat.Value) []value {
	var values []value
	for _, option := range schema.ByType(root, property) {
		body := b.unquotedValue(root, option, b.Spec.Calls.Pairs.ValueClose, b.Spec.Calls.Close)
		if pairs := b.Spec.Calls.Pairs; pairs.CDATA && option.Type == "string" {
			body = orInCDATA(root, option.Schema, pairs.ValueClose, b.Spec.Calls.Close)
		}
		values = append(values, value{option.Type, body})
		// Where the model labels the value itself, it calls a whole number an integer.
		if option.Type == "number" && b.labelsValues() {
			values = append(values, value{"integer", body})
		}
	}
	return values
}

// orInCDATA is a raw string that holds none of ends, or any in a CDATA section.
func orInCDATA(root, s chat.Value, ends ...string) grammar.Format {
	wrapped := grammar.Tag(syntax.CDATAOpen, rawString(root, s, syntax.CDATAClose+ends[0]), syntax.CDATAClose)
	return grammar.Or(rawString(root, s, append(ends, syntax.CDATAOpen)...), wrapped)
}

// unquotedValue is a value of one type, where a string is raw text that holds none of ends.
func (b Builder) unquotedValue(root chat.Value, option schema.Typed, ends ...string) grammar.Format {
	if option.Type == "string" {
		return rawString(root, option.Schema, ends...)
	}
	return b.literal(root, option)
}

// rawString is one of a schema's literals, or else a match of its pattern, or
// else text that does not end its tag or its call.
func rawString(root, s chat.Value, ends ...string) grammar.Format {
	var options []grammar.Format
	for _, literal := range schema.Literals(root, s) {
		if literal.Kind() == chat.KindString {
			options = append(options, grammar.Const(literal.Text()))
		}
	}
	unlisted := func(option chat.Value) bool { return len(schema.Literals(root, option)) == 0 }
	switch pattern := s.Get("pattern").Text(); {
	case options != nil && !slices.ContainsFunc(choicesOf(s), unlisted):
		return oneOf(options)
	case isWholeMatch(pattern):
		return grammar.Regex(pattern)
	}
	return grammar.Text(slices.DeleteFunc(slices.Clone(ends), func(end string) bool { return end == "" })...)
}
