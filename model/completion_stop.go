package model

import (
	"fmt"
	"slices"
	"strings"
)

// withoutTrailer cuts off instructions that a template writes after the last turn, whatever that is.
func (s splitter) withoutTrailer(turn string) string {
	_, ending, _ := s.template().Answer(s.request, "")
	if found := s.stopsIn(ending); len(found) > 0 {
		if trailer := ending[found[0].at+len(s.model.vocab.Text(found[0].id)):]; len(s.stopsIn(trailer)) > 0 {
			return strings.TrimSuffix(turn, trailer)
		}
	}
	return turn
}

// stop returns where the turn's own text ends, and the stop token that follows it.
func (s splitter) stop(turn string) (end, id int, err error) {
	// Stop tokens that the message itself spells are its text, and come before the one that ends it.
	quoted := s.message.ReasoningText() + s.message.ContentText()
	for _, call := range s.message.ToolCalls {
		quoted += call.Arguments
	}
	if found := s.stopsIn(turn); len(found) > 0 {
		last := found[min(len(s.stopsIn(quoted)), len(found)-1)]
		if len(found) > len(s.stopsIn(quoted)) ||
			strings.TrimSpace(turn[last.at:]) == s.model.vocab.Text(last.id) && s.endsOnStop() {
			return last.at, last.id, nil
		}
	}
	stops := s.model.StopIDs()
	if _, ending, _ := s.template().Answer(s.request, ""); strings.HasSuffix(turn, ending) {
		for _, t := range slices.Backward(s.model.vocab.Added()) {
			if t.Special && strings.HasSuffix(strings.TrimSpace(ending), t.Text) {
				return 0, 0, fmt.Errorf("%w: the template writes %q (%d), and the stop set is %v",
					ErrStopToken, t.Text, t.ID, stops)
			}
		}
	}
	return len(turn), stops[0], nil // the template writes none, and leaves it to the next turn's header
}

// endsOnStop reports whether the template writes a stop token after an answer.
func (s splitter) endsOnStop() bool {
	_, ending, _ := s.template().Answer(s.request, "")
	return len(s.stopsIn(ending)) > 0
}

type stopAt struct{ at, id int }

// stopsIn returns the stop tokens that text spells, in order.
func (s splitter) stopsIn(text string) []stopAt {
	var found []stopAt
	for _, id := range s.model.StopIDs() {
		spelling := s.model.vocab.Text(id)
		for from := 0; spelling != ""; {
			i := strings.Index(text[from:], spelling)
			if i < 0 {
				break
			}
			found = append(found, stopAt{from + i, id})
			from += i + len(spelling)
		}
	}
	slices.SortStableFunc(found, func(a, b stopAt) int { return a.at - b.at })
	return found
}
