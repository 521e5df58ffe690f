package session

import (
	"cmp"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/corpus"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/target"
	"github.com/tokenzero/tokenzero/check/internal/usertools"
)

// prepareUserTools hands the user's tools to the corpus.
func (s *Session) prepareUserTools(tools []chat.Tool) {
	refusal := func(chat.Value) error { return nil } // a front end whose grammar we do not see need not use XGrammar
	if len(tools) > 0 && s.Target.Need(target.SeesGrammar) == nil {
		style := s.argumentStyle()
		refusal = func(schema chat.Value) error { return s.Grammars.Refusal(schema, style) }
	}
	user := usertools.Prepare(tools, s.Seed, s.Effort, refusal)
	s.Corpus.User, s.Corpus.UserTools = user, user.Plain()
	if s.Effort == 1 { // the sample check still walks the masks of each shape's markup
		s.Grammars.SkipsMasks = user.OffersAny
	}
}

// argumentStyle returns the style in which the front end hands a tool's schema to XGrammar. Each refuses other keywords.
func (s *Session) argumentStyle() string {
	if rendered, err := s.Target.Render(corpus.Forcing(s.Corpus.Ask(s.Corpus.Tide()), chat.Required, "")); err == nil && rendered.Grammar != nil {
		for node := range rendered.Grammar.Format.All() {
			if node.Type() == "json_schema" {
				return cmp.Or(node.Get("style").Text(), "json")
			}
		}
	}
	return "json"
}

// BeyondXGrammar reports whether g calls one of the user's tools with arguments that XGrammar refuses even when it is given the schema alone.
func (s *Session) BeyondXGrammar(g *generation.Generation) bool {
	if g.Message == nil || len(g.Message.ToolCalls) != 1 || !s.Corpus.User.OffersAny(g.Request) {
		return false
	}
	call := g.Message.ToolCalls[0]
	tool, _ := g.Request.Tool(call.Name)
	admitted, err := s.Grammars.BareAdmits(g, tool, call.Arguments)
	return err == nil && !admitted
}
