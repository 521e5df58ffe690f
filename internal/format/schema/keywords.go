package schema

import (
	"slices"

	"github.com/tokenzero/tokenzero/chat"
)

// IsBasic reports whether a grammar can enforce a keyword, at a path of the arguments, in any format.
// Keys that depend on a choice are beyond that.
func IsBasic(root chat.Value, keyword, path string) bool {
	chooses := root.Get("anyOf").Given() || root.Get("oneOf").Given()
	basic := slices.Contains([]string{"type", "enum", "const", "required", "additionalProperties"}, keyword)
	return basic && (path != "" || !chooses)
}

// WithoutKeyword removes a keyword at every depth of a schema. Of a choice, the first branch stays.
func WithoutKeyword(s chat.Value, keyword string) chat.Value {
	return Rewrite(s, func(s chat.Value, _ string) chat.Value {
		if branches := s.Get(keyword).Items(); len(branches) > 0 {
			for _, m := range branches[0].Members() {
				s = s.With(m.Key, m.Value)
			}
		}
		return s.Without(keyword)
	})
}
