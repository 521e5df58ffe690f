package builder

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/format/schema"
)

// untypedPairs is vLLM's shape: the required keys in order and then any of the
// others, all with untyped values. It also admits optional keys where the schema has them,
// and undeclared ones where it welcomes them.
func (b Builder) untypedPairs(tool chat.Tool) grammar.Format {
	c, root := b.Spec.Calls, declaredSchema(tool)
	literals := []string{c.Open, c.Close, c.NameEnd, c.Pairs.KeyOpen, c.Pairs.ValueOpen, c.Pairs.ValueClose}
	if c.Section != nil {
		literals = append([]string{c.Section.Open, c.Section.Close}, literals...)
	}
	markers := strings.Fields(strings.Join(literals, " "))
	pair := func(key grammar.Format) grammar.Format {
		elements := []grammar.Format{grammar.Const(c.Pairs.KeyOpen), key}
		for line := range strings.Lines(c.Pairs.ValueOpen) { // vLLM has a node for each marker and each newline
			marker := strings.TrimSuffix(line, "\n")
			elements = withConst(withConst(elements, marker), line[len(marker):])
		}
		elements = append(elements, grammar.Text(markers...), grammar.Const(c.Pairs.ValueClose))
		return grammar.Sequence(withConst(elements, c.Pairs.After)...)
	}
	properties, required := schema.Properties(root, root)
	anyPair := pair(grammar.Regex(`[^<\s]+`))
	if len(properties) == 0 {
		if furtherKeys(root) == nil {
			return grammar.Const("")
		}
		return grammar.Star(anyPair)
	}
	var elements, optional []grammar.Format
	placed := 0
	for _, property := range properties {
		if !slices.Contains(required, property.Key) {
			optional = append(optional, pair(grammar.Const(property.Key)))
			continue
		}
		for ; placed < len(optional); placed++ {
			elements = append(elements, grammar.Optional(optional[placed]))
		}
		elements = append(elements, pair(grammar.Const(property.Key)))
	}
	if furtherKeys(root) != nil {
		optional = append(optional, anyPair)
	}
	if optional != nil {
		elements = append(elements, grammar.Star(grammar.Or(optional...)))
	}
	return grammar.Sequence(elements...)
}
