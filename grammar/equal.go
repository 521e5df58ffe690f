package grammar

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
)

// defaults holds the JSON that XGrammar assumes for a field that is left out.
var defaults = map[string]string{
	"any_order":        "false",
	"at_least_one":     "false",
	"stop_after_first": "false",
	"loop":             "true",
	"excludes":         "[]",
	"exclude_tokens":   "[]",
	"style":            `"json"`,
	"syntax":           `"ebnf"`,
}

func isDefault(m chat.Member) bool {
	assumed, has := defaults[m.Key]
	return !m.Value.Given() || has && m.Value.String() == assumed
}

// Equal reports whether two formats are the same JSON value, where an absent
// field equals its default. Key order counts inside a schema, because there it
// fixes the order of arguments. The field special_tokens does not: it describes the engine.
func (f Format) Equal(g Format) bool { return f.canonical() == g.canonical() }

func (f Format) canonical() string {
	return f.Rewrite(func(n Format) Format {
		fields := n.With("type", chat.String(n.Type())).v.Without("special_tokens").SortKeys(strings.Compare)
		return Format{chat.Object(slices.DeleteFunc(fields.Members(), isDefault)...)}
	}).v.String()
}
