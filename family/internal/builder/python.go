package builder

import (
	"fmt"
	"slices"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/format/schema"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
)

// maxNesting is how deep we spell out a schema that XGrammar has no style for.
const maxNesting = 4

// pythonArguments is keyword arguments, or an object of quoted values, or a dict.
func (b Builder) pythonArguments(tool chat.Tool) grammar.Format {
	c := b.Spec.Calls
	var options []grammar.Format
	for _, root := range schema.Alternatives(b.schema(tool)) {
		switch {
		case c.Python != nil:
			value := func(s chat.Value) grammar.Format { return b.keywordValue(root, s, c.Python.Quote) }
			options = append(options, members(root, ", ", "", "=", value))
		case c.StringQuote != "":
			value := func(s chat.Value) grammar.Format { return b.keywordValue(root, s, c.StringQuote) }
			list := members(root, ",", "", ":", value)
			options = append(options, grammar.Sequence(grammar.Const("{"), list, grammar.Const("}")))
		default:
			options = append(options, b.literal(root, schema.Typed{Type: "object", Schema: asObject(root)}))
		}
	}
	return oneOf(options)
}

// members is an object's members with separator between them. Each is the key in quotes, assign and a value.
func members(object chat.Value, separator, quote, assign string, value func(chat.Value) grammar.Format) grammar.Format {
	properties, required := schema.Properties(object, object)
	var parts []part
	for _, property := range properties {
		if !property.Value.Equal(chat.Bool(false)) {
			member := grammar.Sequence(grammar.Const(quote+property.Key+quote+assign), value(property.Value))
			parts = append(parts, part{member, slices.Contains(required, property.Key)})
		}
	}
	var further []grammar.Format
	for _, rule := range furtherKeys(object) {
		key := append(withConst(nil, quote), grammar.Regex(rule.Key), grammar.Const(quote+assign))
		if quote != "" && len(properties) == 0 && !object.Get("patternProperties").Given() {
			key = []grammar.Format{pythonString(object, object.Get("propertyNames")), grammar.Const(assign)}
		}
		further = append(further, sequence(append(key, value(rule.Value))))
	}
	if further != nil && parts == nil {
		least, most := bounds(object, "minProperties", "maxProperties")
		return repeated(oneOf(further), separator, least, most)
	} else if further != nil {
		parts = append(parts, part{format: repeated(oneOf(further), separator, 1, -1)})
	}
	switch {
	case parts == nil:
		return grammar.Const("")
	case !slices.ContainsFunc(parts, part.isRequired):
		return grammar.Optional(someOf(parts, separator))
	}
	return someOf(parts, separator)
}

type part struct {
	format   grammar.Format
	required bool
}

func (p part) isRequired() bool { return p.required }

// someOf is one or more parts, in order. Halving the list keeps the grammar near linear in size.
func someOf(parts []part, separator string) grammar.Format {
	if len(parts) == 1 {
		return parts[0].format
	}
	left, right := parts[:len(parts)/2], parts[len(parts)/2:]
	elements := []grammar.Format{someOf(left, separator)}
	for _, p := range right {
		next := grammar.Sequence(grammar.Const(separator), p.format)
		if !p.required {
			next = grammar.Optional(next)
		}
		elements = append(elements, next)
	}
	if slices.ContainsFunc(left, part.isRequired) {
		return sequence(elements)
	}
	return grammar.Or(sequence(elements), someOf(right, separator))
}

// repeated is from least to most items with separator between them. A most of -1 sets no bound.
func repeated(item grammar.Format, separator string, least, most int) grammar.Format {
	if most == 0 {
		return grammar.Const("")
	}
	list := item
	if most != 1 {
		further := sequence(append(withConst(nil, separator), item))
		list = grammar.Sequence(item, grammar.Repeat(max(least-1, 0), max(most-1, -1), further))
	}
	if least == 0 {
		return grammar.Optional(list)
	}
	return list
}

// bounds reads a pair of keywords such as minItems and maxItems. A most of -1 sets no bound.
func bounds(s chat.Value, minKeyword, maxKeyword string) (least, most int) {
	least, _ = s.Get(minKeyword).Int()
	if most, bounded := s.Get(maxKeyword).Int(); bounded {
		return least, most
	}
	return least, -1
}

// items is an array's items with separator between them.
func items(array chat.Value, separator string, item func(chat.Value) grammar.Format) grammar.Format {
	least, most := bounds(array, "minItems", "maxItems")
	tuple := slices.Concat(array.Get("prefixItems").Items(), array.Get("items").Items())
	if len(tuple) == 0 {
		return repeated(item(array.Get("items")), separator, least, most)
	}
	var rest []grammar.Format
	for i, s := range slices.Backward(tuple) {
		rest = slices.Concat(withConst(nil, separator[:len(separator)*min(i, 1)]), []grammar.Format{item(s)}, rest)
		if i >= least { // a tuple may end early
			rest = []grammar.Format{grammar.Optional(sequence(rest))}
		}
	}
	return sequence(rest)
}

// keywordValue is the value of one argument, where a string stands between two of quote.
func (b Builder) keywordValue(root, s chat.Value, quote string) grammar.Format {
	c := b.Spec.Calls
	var options []grammar.Format
	for _, option := range schema.ByType(root, s) {
		switch isString := option.Type == "string"; {
		case !isString && c.QuoteAll:
			options = append(options, grammar.Tag(quote, b.literal(root, option), quote))
		case !isString:
			options = append(options, b.literal(root, option))
		case c.Python == nil:
			options = append(options, grammar.Tag(quote, rawString(root, option.Schema, quote), quote))
		case c.Python.Raw():
			options = append(options, rawKeywordString(root, option.Schema, quote))
		default:
			options = append(options, pythonString(root, option.Schema))
		}
	}
	return oneOf(options)
}

// rawKeywordString is a string without escapes. It holds nothing that the parser would take for its end.
func rawKeywordString(root, s chat.Value, quote string) grammar.Format {
	text := rawString(root, s, quote+",", quote+")")
	if quote == "" && text.Type() == "any_text" {
		text = grammar.Regex(`([^,)=]|\)[^,)=\]])*\)?(,[^,)=]*)*`)
	}
	return sequence(withConst(append(withConst(nil, quote), text), quote))
}

// literal is a value that is no string, in the family's notation or in JSON.
func (b Builder) literal(root chat.Value, option schema.Typed) grammar.Format {
	c, inJSON := b.Spec.Calls, schemaNode(schema.Detach(root, option.Schema), "json")
	isScalar := option.Type == "boolean" || option.Type == "null"
	isContainer := option.Type == "array" || option.Type == "object"
	if isScalar && (c.Values != "" || c.Python != nil) || isContainer && c.Values == syntax.PythonValues {
		return grammar.Or(pythonLiteral(root, option, 0), inJSON)
	}
	return inJSON
}

func pythonValue(root, s chat.Value, depth int) grammar.Format {
	if depth > maxNesting || len(schema.Types(root, s)) == 0 {
		return pythonRules(root, s)
	}
	var options []grammar.Format
	for _, option := range schema.ByType(root, s) {
		options = append(options, pythonLiteral(root, option, depth))
	}
	return oneOf(options)
}

// pythonLiteral is a value of one type as Python's repr() writes it.
func pythonLiteral(root chat.Value, option schema.Typed, depth int) grammar.Format {
	s := option.Schema
	inner := func(s chat.Value) grammar.Format { return pythonValue(root, s, depth+1) }
	ofOtherType := func(v chat.Value) bool { return v.Kind().String() != option.Type }
	literals := slices.DeleteFunc(slices.Clone(schema.Literals(root, s)), ofOtherType)
	switch {
	case option.Type == "string":
		return pythonString(root, s)
	case option.Type == "number" || option.Type == "integer":
		return schemaNode(schema.Detach(root, s), "json")
	case option.Type == "null":
		return grammar.Const("None")
	case len(literals) > 0:
		var options []grammar.Format
		for _, v := range literals {
			options = append(options, grammar.Const(syntax.Repr(v)))
		}
		return oneOf(options)
	case option.Type == "boolean":
		return grammar.Or(grammar.Const("True"), grammar.Const("False"))
	case option.Type == "array":
		return grammar.Sequence(grammar.Const("["), items(s, ", ", inner), grammar.Const("]"))
	}
	var options []grammar.Format
	for _, branch := range schema.Alternatives(schema.Detach(root, s)) {
		value := func(s chat.Value) grammar.Format { return pythonValue(branch, s, depth+1) }
		options = append(options, members(branch, ", ", "'", ": ", value))
	}
	return grammar.Sequence(grammar.Const("{"), oneOf(options), grammar.Const("}"))
}

// pythonString is a string in either kind of quotes, with Python's escapes.
func pythonString(root, s chat.Value) grammar.Format {
	var options []grammar.Format
	for _, quote := range []string{"'", `"`} {
		switch text := rawString(root, s); {
		case text.Type() == "regex":
			options = append(options, grammar.Sequence(grammar.Const(quote), text, grammar.Const(quote)))
		case text.Type() == "any_text":
			count := "*"
			if least, _ := s.Get("minLength").Int(); least > 0 || s.Get("maxLength").Given() {
				count = fmt.Sprintf("{%d,}", least)
				if most := s.Get("maxLength"); most.Given() {
					count = fmt.Sprintf("{%d,%s}", least, most)
				}
			}
			options = append(options, grammar.Regex(quote+pythonCharacter(quote)+count+quote))
		default:
			for _, literal := range schema.Literals(root, s) {
				if literal.Kind() == chat.KindString {
					options = append(options, grammar.Const(syntax.Quoted(literal.Text(), quote)))
				}
			}
		}
	}
	return oneOf(options)
}

func pythonCharacter(quote string) string {
	return `([^` + quote + `\\\n]|\\[\\'"abfnrtv]|` +
		`\\x[0-9a-fA-F]{2}|\\u[0-9a-cA-CefEF][0-9a-fA-F]{3}|\\U000[0-9a-fA-F]{5})`
}
