package family

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/schema"
	"github.com/tokenzero/tokenzero/internal/syntax"
)

func init() {
	declare(Family{
		Name:       "hy_v3",
		Aliases:    []string{"hy3"},
		Models:     []string{"tencent/Hy3"},
		Limits:     Limits{UntypedValues: true},
		signature:  []string{"<tool_calls", "<tool_sep", "<arg_key", "<arg_value"},
		modelTypes: []string{"hy_v3"},
		thinking: func(on bool) chat.Value {
			if on {
				return chat.MustParse(`{"reasoning_effort":"high"}`)
			}
			return chat.MustParse(`{"reasoning_effort":"no_think"}`)
		},
		adapt:     hy3Syntax,
		arguments: hy3Arguments,
	})
}

// hy3Tags returns the function that spells a marker, with the suffix that this vocabulary's markers carry.
func hy3Tags(s Setup) func(name string) string {
	suffix := ">"
	for _, token := range s.Vocab.Added() {
		if rest, ok := strings.CutPrefix(token.Text, "<tool_sep"); ok {
			suffix = rest
		}
	}
	return func(name string) string { return "<" + name + suffix }
}

func hy3Syntax(s Setup) (syntax.Format, error) {
	tag := hy3Tags(s)
	return syntax.Format{
		Reasoning: syntax.Reasoning{Open: tag("think"), Close: tag("/think")},
		Calls: syntax.Calls{
			Trigger: tag("tool_calls"),
			Section: &syntax.Section{Open: tag("tool_calls") + "\n", Separator: "\n", Close: "\n" + tag("/tool_calls")},
			Open:    tag("tool_call"), NameEnd: tag("tool_sep") + "\n", Close: tag("/tool_call"),
			Pairs: &syntax.Pairs{KeyOpen: tag("arg_key"), ValueOpen: tag("/arg_key") + "\n" + tag("arg_value"), ValueClose: tag("/arg_value")},
		},
	}, nil
}

// hy3Arguments is vLLM's shape: the required keys in order and then any of the
// others, all with untyped values. It also admits optional keys where the schema has them,
// and undeclared ones where it welcomes them.
func hy3Arguments(b builder, tool chat.Tool) grammar.Format {
	tag, root := hy3Tags(b.setup), declaredSchema(tool)
	var markers []string
	for _, name := range []string{"tool_calls", "/tool_calls", "tool_call", "/tool_call", "tool_sep", "arg_key", "/arg_key", "arg_value", "/arg_value"} {
		markers = append(markers, tag(name))
	}
	pair := func(key grammar.Format) grammar.Format {
		return grammar.Sequence(grammar.Const(tag("arg_key")), key, grammar.Const(tag("/arg_key")), grammar.Const("\n"),
			grammar.Const(tag("arg_value")), grammar.Text(markers...), grammar.Const(tag("/arg_value")), grammar.Const("\n"))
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
