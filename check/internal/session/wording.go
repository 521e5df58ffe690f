package session

import (
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
)

// AfterTokens quotes the end of what ids spell.
func (s *Session) AfterTokens(ids []int) string {
	if len(ids) == 0 {
		return "at the start"
	}
	return "after " + outcome.Quoted(safetext.Tail(s.Vocab.Decode(ids), 48))
}
