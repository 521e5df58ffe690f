package builder

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/format/schema"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
)

// elements is arguments as nested elements. XGrammar's minimax_m3_xml style writes the same, but refuses to
// compile a schema with a free value, a map, a pattern or a length, and most real tools have one.
func (b Builder) elements(tool chat.Tool) grammar.Format {
	var options []grammar.Format
	for _, root := range schema.Alternatives(b.schema(tool)) {
		options = append(options, b.childElements(root, root, 0))
	}
	return oneOf(options)
}

func (b Builder) childElements(root, object chat.Value, depth int) grammar.Format {
	properties, required := schema.Properties(root, object)
	var children []grammar.Format
	for _, property := range properties {
		if property.Value.Equal(chat.Bool(false)) {
			continue
		}
		child := b.element(root, property.Value, &property.Key, depth)
		// Where elements have no types, a member that is null is left out.
		omitsNull := b.Spec.Calls.Elements.Types.JSON == "" &&
			slices.Contains(schema.Types(root, property.Value), "null")
		if !slices.Contains(required, property.Key) || omitsNull {
			child = grammar.Optional(child)
		}
		children = append(children, child)
	}
	var further []grammar.Format
	for _, rule := range furtherKeys(schema.Detach(root, object)) {
		if len(properties) == 0 && !object.Get("patternProperties").Given() {
			rule.Key = b.mapKey(root, object.Get("propertyNames"))
		}
		further = append(further, b.anyElement(root, rule, depth))
	}
	if further != nil {
		children = append(children, grammar.Star(oneOf(further)))
	}
	return sequence(children)
}

// mapKey is a regular expression for the keys of an object that declares none.
func (b Builder) mapKey(root, names chat.Value) string {
	var listed []string
	for _, name := range schema.Literals(root, names) {
		listed = append(listed, regexp.QuoteMeta(name.Text()))
	}
	switch pattern := names.Get("pattern").Text(); {
	case listed != nil:
		return "(" + strings.Join(listed, "|") + ")"
	case isWholeMatch(pattern):
		return pattern
	case strings.Contains(b.Spec.Calls.Elements.Open, `"`): // the key stands in quotes
		return `[^\s<>"/]([^\n<>"]*[^\s<>"])?`
	}
	return `[^\s<>/]([^\n<>]*[^\s<>])?`
}

// element is a member with a key, or an array's item.
func (b Builder) element(root, s chat.Value, key *string, depth int) grammar.Format {
	var tags []grammar.Format
	for _, option := range elementOptions(root, s, depth) {
		open, end := b.Spec.Calls.Elements.Around(key, option.Type)
		tags = append(tags, grammar.Tag(open, b.elementBody(root, option, depth), end))
	}
	return oneOf(tags)
}

// anyElement is a member under one rule of furtherKeys. No grammar can make its closer repeat its key.
func (b Builder) anyElement(root chat.Value, rule chat.Member, depth int) grammar.Format {
	withKey := func(literal string) []grammar.Format {
		before, after, found := strings.Cut(literal, syntax.Key)
		if !found {
			return withConst(nil, literal)
		}
		return withConst(append(withConst(nil, before), grammar.Regex(rule.Key)), after)
	}
	var options []grammar.Format
	for _, option := range elementOptions(root, rule.Value, depth) {
		open, end := b.Spec.Calls.Elements.Around(new(syntax.Key), option.Type)
		body := []grammar.Format{b.elementBody(root, option, depth)}
		options = append(options, sequence(slices.Concat(withKey(open), body, withKey(end))))
	}
	return oneOf(options)
}

// elementOptions splits a schema by type. A free value is text or a
// container, since each level of it doubles the grammar.
func elementOptions(root, s chat.Value, depth int) []schema.Typed {
	if depth > 2*maxNesting {
		s = chat.Bool(true)
	}
	options := schema.ByType(root, s)
	if len(schema.Types(root, s)) > 0 {
		return options
	}
	return slices.DeleteFunc(options, func(option schema.Typed) bool {
		return option.Type != "string" && (depth >= maxNesting-1 || option.Type != "object" && option.Type != "array")
	})
}

func (b Builder) elementBody(root chat.Value, option schema.Typed, depth int) grammar.Format {
	e := b.Spec.Calls.Elements
	switch {
	case option.Type == "object":
		var options []grammar.Format
		for _, branch := range schema.Alternatives(schema.Detach(root, option.Schema)) {
			options = append(options, b.childElements(branch, branch, depth+1))
		}
		return oneOf(options)
	case option.Type == "array":
		return items(option.Schema, "", func(s chat.Value) grammar.Format { return b.element(root, s, nil, depth+1) })
	case option.Type == "null" && e.Types.JSON == "":
		return grammar.Optional(grammar.Const("null"))
	}
	open, _, _ := strings.Cut(e.Open, "$")
	end, _, _ := strings.Cut(e.Close, "$")
	if strings.HasPrefix(end, open) {
		end = ""
	}
	return b.unquotedValue(root, option, open, end)
}
