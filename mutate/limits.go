package mutate

import (
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// limit returns the listed limit of a family that explains a survivor, or nil. Such a survivor is a warning.
func (s *subject) limit(m *Mutant) (limit *cause.Cause, reason string) {
	f := s.suite.Family()
	switch {
	case f == nil:
	case m.edit.inValue && f.Limits.UntypedValues && s.Answer == nil:
		return cause.UntypedValues.Blaming(finding.Format),
			"A listed limit: the grammar of " + f.Name + " admits any text as a value."
	case m.Operator == "second-call" && f.Spec().Grammar.Blocks != nil &&
		s.original.Grammar.Coverage == grammar.FinalOutputOnly &&
		(s.original.Request == nil || s.original.Request.Parallel()):
		return cause.TooManyCalls.Blaming(finding.Format),
			"A listed limit: the final_output_only grammar of " + f.Name + " lets a named tool be called again."
	}
	return nil, ""
}
