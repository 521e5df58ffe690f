package mutate

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/controls/callspans"
)

// end is the empty span where the stop token stands.
func (s *subject) end() span { return span{Start: len(s.Text), End: len(s.Text)} }

// withoutReasoning returns an edit that keeps the generation and gives it a grammar with no place for reasoning.
func (s *subject) withoutReasoning(name string, format grammar.Format) []edit {
	return []edit{{name: name, until: len(s.Text), excuse: "the reasoning becomes free text", format: format}}
}

func (s *subject) relabelledCoverage() ([]edit, string) {
	if s.original.Grammar.Coverage != grammar.FinalOutputOnly || s.gate == 0 {
		return nil, ""
	}
	return s.withoutReasoning("final_output_only relabelled from_token_zero", s.original.Grammar.Format), ""
}

func (s *subject) noReasoningWrapper() ([]edit, string) {
	format := s.original.Grammar.Format
	parts := format.Children()
	if s.original.Grammar.Coverage != grammar.FromTokenZero || format.Type() != "sequence" || len(parts) < 2 ||
		callspans.ReasoningTag(parts[0]).IsZero() || s.Visible == 0 {
		return nil, ""
	}
	// The blank lines after reasoning belong to the wrapper. Left in, they would refuse everything at token 0.
	if len(parts) > 2 && parts[1].Type() == "const_string" && strings.TrimSpace(parts[1].Get("value").Text()) == "" {
		parts = parts[1:]
	}
	return s.withoutReasoning("the grammar without its reasoning wrapper", grammar.Sequence(parts[1:]...)), ""
}

func (s *subject) wrongStop() ([]edit, string) {
	for token := range s.Vocab.All() {
		if slices.Contains(s.suite.File().StopIDs, token.ID) {
			continue
		}
		name := fmt.Sprintf("the stop token replaced by ID %d", token.ID)
		return []edit{{name: name, cut: s.end(), until: len(s.Text), stop: &token.ID}}, ""
	}
	return nil, ""
}

func (s *subject) unclosedCall() ([]edit, string) {
	if len(s.Calls) == 0 {
		return nil, ""
	}
	call := s.Calls[len(s.Calls)-1]
	markers := s.Markers(span{Start: call.NameAt.End, End: call.End})
	if len(markers) == 0 {
		return nil, ""
	}
	cut := span{Start: markers[len(markers)-1].Start, End: len(s.Text)}
	return []edit{{name: "the last call without its closing marker", cut: cut, until: cut.End}}, ""
}

// changedCompletion changes the text and keeps the IDs, as a new tokenizer or template would.
func (s *subject) changedCompletion() ([]edit, string) {
	if len(s.IDs) == 0 {
		return nil, ""
	}
	at := s.Offset(len(s.IDs) / 2)
	for at > 0 && !utf8.RuneStart(s.Text[at]) {
		at--
	}
	stranger := "#"
	if strings.HasPrefix(s.Text[at:], stranger) {
		stranger = "@"
	}
	e := edit{name: "a character added to the completion", cut: span{Start: at, End: at}, until: at}
	e.completion = s.Text[:at] + stranger + s.Text[at:]
	if s.suite.Model() != nil { // A tokenizer may split what comes before in another way too.
		e.cut = span{}
	}
	return []edit{e}, ""
}
