package mutate

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
)

// marker is a piece of a block's markup, with what its place means for an edit.
type marker struct {
	span
	text  string
	until int // where a grammar must have noticed an edit of it

	opens      bool // it comes before the grammar commits to a call, as <tool_call> does
	closes     bool // only copies of it follow in the block, as for </tool_call> or the first } of }}
	free       bool // it follows the name of a tool whose arguments are free
	opensText  bool // raw text that may be a string follows it
	closesText bool // it ends such text
}

// markers returns the markup of all blocks, outside names, keys and values.
func (s *subject) markers() (markers []marker) {
	for b, block := range s.Blocks {
		at := block.Start
		gap := func(upTo span) {
			for _, m := range s.Markers(span{Start: at, End: max(at, upTo.Start)}) {
				if m.Start < s.reach() {
					markers = append(markers, s.marker(b, m))
				}
			}
			at = max(at, upTo.End)
		}
		for _, call := range block.Calls {
			gap(call.NameAt)
			if call.Arguments.IsZero() { // The arguments could not be read, so leave them all alone.
				gap(call.Body)
			}
			for _, member := range call.Members {
				gap(member.Key)
				gap(member.Raw)
			}
		}
		gap(span{Start: block.End})
	}
	return markers
}

func (s *subject) marker(b int, at span) marker {
	block := s.Blocks[b]
	m := marker{span: at, text: s.Text[at.Start:at.End], opens: at.Start < block.Opened, until: len(s.Text)}
	m.closes = strings.Count(s.Text[at.End:block.End], m.text)*len(m.text) == block.End-at.End
	raw := false
	for _, call := range block.Calls {
		if !(span{Start: call.NameAt.End, End: call.End}).Holds(at) || call.JSON && call.Quote == "" {
			continue
		}
		validator, _ := s.validator(call)
		m.free = validator == nil
		for i, member := range call.Members {
			before, after := adjoins(s.Text, at.End, member.Raw.Start), endsValue(s.Text, member.Raw.End, at.Start)
			if call.Quote != "" && member.Raw == member.Value {
				continue
			}
			raw = raw || before || after
			if (before || after) && validator != nil &&
				validator.Admits(call.Arguments.With(call.Arguments.Members()[i].Key, chat.String(m.text))) {
				m.opensText, m.closesText = m.opensText || before, m.closesText || after
			}
		}
	}
	// In free text or a raw string, a broken marker may go unnoticed to the end.
	// Anywhere else the grammar must refuse it before the next block has opened.
	if !m.opens && !m.free && !raw && b+1 < len(s.Blocks) {
		m.until = s.Blocks[b+1].Opened
	}
	return m
}

// adjoins reports whether only white space stands between two offsets.
func adjoins(text string, from, to int) bool {
	return from <= to && strings.TrimSpace(text[from:to]) == ""
}

var closerHead = regexp.MustCompile(`^<[^<>]*>\w+$`)

// endsValue reports whether a marker is part of what closes a value, which may be a word between two markers.
func endsValue(text string, valueEnd, marker int) bool {
	return adjoins(text, valueEnd, marker) || valueEnd < marker && closerHead.MatchString(text[valueEnd:marker])
}

// mayLoseBlock reports whether tool_choice is still met if one block of calls turns into plain text and others remain.
func (s *subject) mayLoseBlock(others int) bool { return !s.forced() || others > 0 }

func (s *subject) markerDeleted() (edits []edit, _ string) {
	for _, m := range s.markers() {
		e := edit{name: fmt.Sprintf("%q at token %d deleted", m.text, s.Index(m.Start)), cut: m.span, until: m.until}
		switch {
		case m.opens && s.mayLoseBlock(len(s.Blocks)-1):
			e.excuse = freeText
		case m.free:
			e.excuse = freeArguments
		case m.closesText && strings.Contains(s.Text[m.End:], m.text):
			e.excuse = stringText
		}
		edits = append(edits, e)
	}
	return append(edits, s.sectionDeleted()...), ""
}

func (s *subject) markerDoubled() (edits []edit, _ string) {
	for _, m := range s.markers() {
		e := copyOf(s, m.span, span{Start: m.End, End: m.End})
		e.name, e.until = fmt.Sprintf("%q at token %d doubled", m.text, s.Index(m.Start)), m.until
		switch {
		case m.opens || m.closes && len(s.Calls) > 0:
			e.excuse, e.until = freeText, len(s.Text)
		case m.free:
			e.excuse = freeArguments
		case m.opensText || m.closesText:
			e.excuse = stringText
		}
		edits = append(edits, e)
	}
	return edits, ""
}

// stopInCall ends the generation at each token of a block. The stop token itself must be refused.
func (s *subject) stopInCall() (edits []edit, _ string) {
	for b, block := range s.Blocks {
		for i := s.Index(block.Start) + 1; i < len(s.IDs) && s.Offset(i) < min(block.End, s.reach()); i++ {
			rest := span{Start: s.Offset(i), End: len(s.Text)}
			e := edit{name: fmt.Sprintf("a stop at token %d", i), cut: rest, until: len(s.Text)}
			if s.Offset(i) < block.Opened && s.mayLoseBlock(b) {
				e.excuse = freeText
			}
			edits = append(edits, e)
		}
	}
	return edits, ""
}
