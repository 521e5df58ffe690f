package check

import (
	"cmp"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/check/internal/target"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/corpus/usertools"
)

// addUserTools hands the user's tools to the corpus, without the keywords that cannot be judged on this front end.
func addUserTools(c *corpus.Corpus, t *target.Target, o Options, budget pass.Budget) {
	refusal := func(chat.Value) error { return nil } // a front end whose grammar we do not see need not use XGrammar
	if style, shown := argumentStyle(c, t); shown {
		refusal = func(schema chat.Value) error { return t.XGrammar.Refusal(schema, style) }
	}
	full := budget.Tier == corpus.Full
	c.AddUserTools(usertools.Prepare(o.Tools, o.Seed, full, refusal))
	if !full { // the sample check still walks the masks of each shape's markup
		t.XGrammar.SkipsMasks = c.User.OffersAny
	}
}

// argumentStyle returns the style in which the front end hands a tool's schema to XGrammar. Each refuses other
// keywords.
func argumentStyle(c *corpus.Corpus, t *target.Target) (style string, shown bool) {
	if !t.Can(target.RunsXGrammar) {
		return "", false
	}
	forced := c.Basic(corpus.Required, corpus.Calls)
	if !t.RefusesStrict {
		forced = forced.StrictCopy
	}
	if rendered, err := t.Render(forced.Request); err == nil && rendered.Grammar != nil {
		for node := range rendered.Grammar.Format.All() {
			if node.Type() == "json_schema" {
				return cmp.Or(node.Get("style").Text(), "json"), true
			}
		}
	}
	return "json", true
}
