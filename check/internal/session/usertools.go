package session

import (
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/target"
	"github.com/tokenzero/tokenzero/check/internal/usertools"
)

// prepareUserTools hands the user's tools to the corpus.
func (s *Session) prepareUserTools(tools []chat.Tool) {
	refusal := s.Grammars.Refusal
	if s.Target.Need(target.SeesGrammar) != nil { // its engine need not be XGrammar
		refusal = func(chat.Value) error { return nil }
	}
	user := usertools.Prepare(tools, s.Seed, s.Effort, refusal)
	s.Corpus.User, s.Corpus.UserTools = user, user.Plain()
	if s.Effort == 1 { // the sample check still walks the masks of each shape's markup
		s.Grammars.SkipsMasks = user.OffersAny
	}
}
