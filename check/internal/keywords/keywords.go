// Package keywords holds what the schema and sample checks both know of JSON Schema's keywords.
package keywords

import (
	"slices"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/session"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/format/schema"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// IsBasic reports whether a grammar can enforce a keyword in any format. Keys that depend on a choice are beyond that.
func IsBasic(tool chat.Tool, keyword, path string) bool {
	chooses := tool.Parameters.Get("anyOf").Given() || tool.Parameters.Get("oneOf").Given()
	return slices.Contains([]string{"type", "enum", "const", "required", "additionalProperties"}, keyword) && (path != "" || !chooses)
}

// UntypedValues returns a finding that is a warning where the family lists the limit.
func UntypedValues(s *session.Session, format string, args ...any) finding.Finding {
	if s.Family != nil && s.Family.Limits.UntypedValues {
		return cause.UntypedValues.Blaming(finding.Format).Newf(format, args...)
	}
	return cause.UntypedValues.Newf(format, args...)
}

// WithoutKeyword removes a keyword at every depth of a schema. Of a choice, the first branch stays.
func WithoutKeyword(s chat.Value, keyword string) chat.Value {
	return schema.Rewrite(s, func(s chat.Value, _ string) chat.Value {
		if branches := s.Get(keyword).Items(); len(branches) > 0 {
			for _, m := range branches[0].Members() {
				s = s.With(m.Key, m.Value)
			}
		}
		return s.Without(keyword)
	})
}
