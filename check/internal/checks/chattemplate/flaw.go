package chattemplate

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/model"
)

// A flaw is a finding before it is known who is to blame.
type flaw struct {
	finding.Finding
	sign   string // tells two faults of one cause apart
	needle string // what the line of the template that causes it may hold
	limit  bool   // vendors choose this, so only an edit that brings it in is at fault
}

func flawf(c *cause.Cause, about place, format string, args ...any) flaw {
	return flaw{Finding: c.Newf(format, args...), sign: string(about)}
}

func (f flaw) chosen() flaw {
	f.limit = true
	return f
}

func (f flaw) among(others []flaw) bool {
	return slices.ContainsFunc(others, func(o flaw) bool { return o.Cause == f.Cause && o.sign == f.sign })
}

// sourceOf returns the template's Jinja, or "" for a native encoder.
func sourceOf(m *model.Model) string {
	plain, tools := m.Templates()
	return plain + tools
}

// lineOf returns the template's line that a flaw comes from, counted from 1, or 0 if that is not certain.
// Under an edit it is among the lines that differ from the vendor's.
func lineOf(m *model.Model, f flaw) int {
	if plain, tools := m.Templates(); plain != "" && tools != "" {
		return 0
	}
	lines := strings.Split(strings.TrimSpace(sourceOf(m)), "\n")
	skipped := strings.Count(sourceOf(m)[:strings.Index(sourceOf(m), lines[0])], "\n")
	from, to := 0, len(lines)
	if m.Vendor() != nil {
		own := strings.Split(strings.TrimSpace(sourceOf(m.Vendor())), "\n")
		head, tail := tokens.CommonEnds(lines, own)
		from, to = head, len(lines)-tail
		if to-from <= 1 {
			return skipped + from + 1
		}
	}
	holds := func(line string) bool { return f.needle != "" && strings.Contains(line, f.needle) }
	if i := slices.IndexFunc(lines[from:to], holds); i >= 0 && !slices.ContainsFunc(lines[from+i+1:to], holds) {
		return skipped + from + i + 1
	}
	return 0
}
