// Package keywords holds what the schema and sample checks both know of JSON Schema's keywords.
package keywords

import (
	"slices"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/session"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/cause"
)

// IsBasic reports whether a grammar can enforce a keyword in any format. Keys that depend on a choice are beyond that.
func IsBasic(tool chat.Tool, keyword, path string) bool {
	chooses := tool.Parameters.Get("anyOf").Given() || tool.Parameters.Get("oneOf").Given()
	return slices.Contains([]string{"type", "enum", "const", "required", "additionalProperties"}, keyword) && (path != "" || !chooses)
}

// UntypedValues returns a finding that is a warning where the family lists the limit.
func UntypedValues(s *session.Session, format string, args ...any) finding.Finding {
	if s.Family != nil && s.Family.Limits.UntypedValues {
		return cause.ValuesUntyped.Newf(format, args...)
	}
	return cause.TypesNotEnforced.Newf(format, args...)
}

// WithoutKeyword removes a keyword at every depth of a schema. Of a choice, the first branch stays.
func WithoutKeyword(s chat.Value, keyword string) chat.Value {
	strip := func(v chat.Value) chat.Value { return WithoutKeyword(v, keyword) }
	if s.Kind() == chat.KindArray {
		return chat.ArrayOf(s.Items(), strip)
	} else if s.Kind() != chat.KindObject {
		return s
	}
	stripped := chat.Object()
	for _, m := range s.Members() {
		switch m.Key {
		case keyword:
			if branches := m.Value.Items(); len(branches) > 0 {
				for _, inner := range strip(branches[0]).Members() {
					stripped = stripped.With(inner.Key, inner.Value)
				}
			}
		case "properties", "patternProperties", "$defs", "definitions": // their keys are names, not keywords
			for _, named := range m.Value.Members() {
				m.Value = m.Value.With(named.Key, strip(named.Value))
			}
			stripped = stripped.With(m.Key, m.Value)
		case "enum", "const", "default", "examples":
			stripped = stripped.With(m.Key, m.Value)
		default:
			stripped = stripped.With(m.Key, strip(m.Value))
		}
	}
	return stripped
}
