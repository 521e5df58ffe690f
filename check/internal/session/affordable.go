package session

import (
	"fmt"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/format/requests"
)

// Slow reports whether each output costs a run of a model, so that checks take only a part of what they could try.
func (s *Session) Slow() bool { return s.Target.Hidden() && s.Effort == 1 }

// affordable returns the examples that a slow front end gets: one for each kind of change. Beyond the simplest call
// their tools are not strict, as most agents send them, so that one fault of a strict grammar does not slow them all.
func (s *Session) affordable(examples []*corpus.Example) (kept []*corpus.Example) {
	if !s.Slow() {
		return examples
	}
	standIn, seen := map[*corpus.Example]*corpus.Example{}, map[string]bool{}
	for _, e := range s.Corpus.Examples {
		kind := kindOf(e)
		if len(s.userToolsOf(e)) > 0 && !requests.ForcesCall(e.Request) || e.Recorded != nil {
			kind = e.Name
		}
		if kind != "" && !seen[kind] {
			standIn[e], seen[kind] = e, true
		} else if standIn[e.Copies] != nil && !requests.ForcesCall(e.Request) {
			standIn[e.Copies] = e
		}
	}
	for _, e := range examples {
		if standIn[e] != nil {
			kept = append(kept, standIn[e])
		}
	}
	return kept
}

// kindOf returns what sets an example apart as far as a slow front end can afford, or "" if nothing does.
func kindOf(e *corpus.Example) string {
	forced, mode := requests.ForcesCall(e.Request), string(e.Request.Mode())
	switch {
	case e.Copies != nil, forced && e.VariesValue, e.Place == corpus.InPrompt:
		return ""
	case forced && len(e.Request.Messages) > 1:
		return "" // history and the tool choice are handled far apart
	case !e.VariesValue:
		return fmt.Sprint(mode, e.Change, e.Message.Reasoning != nil, len(e.Message.ToolCalls) > 0)
	case e.Place == 0:
		return e.Change + literalOf(e)
	}
	// The plain value has every awkward text already. Of the other places, the answer takes another path through a parser.
	if e.Place == corpus.InText && len(e.Message.ToolCalls) == 0 || e.Place == corpus.InName {
		return fmt.Sprint(e.Place, strings.Split(e.Change, "-in-")[0])
	}
	return ""
}

// literalOf tells apart the strings that read as null, true or a number: parsers convert each in a branch of its own.
func literalOf(e *corpus.Example) string {
	if len(e.Message.ToolCalls) == 0 {
		return ""
	}
	arguments, _ := chat.Parse([]byte(e.Message.ToolCalls[0].Arguments))
	if members := arguments.Members(); len(members) == 1 {
		if inner, err := chat.Parse([]byte(members[0].Value.Text())); err == nil {
			return inner.Kind().String()
		}
	}
	return ""
}
