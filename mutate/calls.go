package mutate

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/controls/callspans"
)

// unknownTool renames each call: to a name that extends its own, to one that its own extends, to an
// unrelated one, and under a named choice to another tool. A trigger that holds the name lets some through.
func (s *subject) unknownTool() (edits []edit, _ string) {
	tools := s.toolNames()
	for _, call := range s.calls() {
		shortened := strings.ToValidUTF8(call.Name[:len(call.Name)-1], "")
		names := []string{call.Name + "s", shortened, callspans.UnknownName(tools)}
		names = slices.DeleteFunc(names, func(name string) bool { return name == "" || slices.Contains(tools, name) })
		other := slices.IndexFunc(tools, func(name string) bool { return name != call.Name })
		if other >= 0 && s.mode() == chat.Named {
			names = append(names, tools[other])
		}
		for _, name := range names {
			label := s.label(call) + " names " + name
			edits = append(edits, edit{name: label, cut: call.NameAt, text: name, until: call.NameAt.End})
		}
	}
	return edits, ""
}

// secondCall adds a call where the request allows one only. It must be refused before its name.
func (s *subject) secondCall() ([]edit, string) {
	request := s.original.Request
	switch {
	case len(s.Calls) != 1 && request != nil || len(s.Calls) == 0:
		return nil, ""
	case request == nil && s.mode() != chat.Named:
		return nil, "the file holds no request to say whether a turn may make several calls"
	case request != nil && request.Parallel() && s.mode() != chat.Named:
		return nil, ""
	case !s.Calls[0].Delimited:
		return nil, "neither a parser nor the grammar shows where a call begins and ends"
	}
	call := s.Calls[0]
	after := span{Start: call.End, End: call.End}
	separator := call.Separator
	var edits []edit
	if other := s.siblings.twoCalls[s.firstCall()]; other != nil {
		first, second := other.Calls[0], other.Calls[1]
		separator = other.Text[first.End:second.Start]
		e := copyOf(other, span{Start: first.End, End: second.End}, after)
		e.name = "the second call of " + other.original.Variant
		e.until, e.early = call.End, second.End-second.NameAt.Start+1
		edits = append(edits, e)
	}
	e := copyOf(s, call.Span, after)
	if spelled, err := s.Vocab.SpellBytes(separator); err == nil && e.ids != nil {
		e.ids = append(spelled, e.ids...)
	}
	e.name, e.text, e.until, e.early = "the call made twice", separator+e.text, call.End, call.End-call.NameAt.Start+1
	return append(edits, e), ""
}

// noCall takes the calls out of a turn that must make one.
func (s *subject) noCall() ([]edit, string) {
	if s.mode() == "" && len(s.Calls) > 0 {
		return nil, "the file holds no request to say whether a call is required"
	} else if !s.forced() {
		return nil, ""
	}
	// Where the markup around the calls is unknown, all but reasoning goes.
	blocks := span{Start: len(s.Text) - len(strings.TrimLeft(s.Text[s.Visible:], " \n")), End: len(s.Text)}
	tagged := len(s.Calls) > 0 && s.Calls[0].Delimited
	if tagged {
		blocks = span{Start: s.Blocks[0].Start, End: s.Blocks[len(s.Blocks)-1].End}
	}
	edits := []edit{
		{name: "the calls left out", cut: blocks, until: len(s.Text)},
		{name: "prose in place of the calls", cut: blocks, text: "No call is needed.", until: len(s.Text)},
	}
	if tagged && blocks.Start < s.Calls[0].Start {
		calls := span{Start: s.Calls[0].Start, End: s.Calls[len(s.Calls)-1].End}
		edits = append(edits, edit{name: "a section without calls", cut: calls, until: len(s.Text)})
	}
	return edits, ""
}
