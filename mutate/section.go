package mutate

import (
	"slices"
	"strings"
)

// sectionDeleted takes away the markers around a turn's calls, if one of the grammar's triggers is then
// left. Such a grammar holds the model to a call that the family's parser will take for content.
func (s *subject) sectionDeleted() []edit {
	if s.suite.Family() == nil || len(s.Calls) == 0 {
		return nil
	}
	spec := s.suite.Family().Spec()
	section := spec.Calls.Section
	if section == nil || section.Optional {
		return nil
	}
	start := strings.LastIndex(s.Text[:s.Calls[0].NameAt.Start], section.Open)
	end := strings.LastIndex(s.Text, section.Close)
	if start < 0 || end < start+len(section.Open) {
		return nil
	}
	calls := span{Start: start + len(section.Open), End: end}
	inCalls := func(text string) bool { return strings.Contains(s.Text[calls.Start:calls.End], text) }
	if inCalls(spec.Calls.Trigger) || !slices.ContainsFunc(s.Triggers, inCalls) {
		return nil
	}
	e := copyOf(s, calls, span{Start: start, End: end + len(section.Close)})
	e.name, e.until = "the calls without their section, which the parser takes for content", len(s.Text)
	return []edit{e}
}
