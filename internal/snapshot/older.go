package snapshot

import (
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
)

// asOlderReleaseRead takes from a fresh case what only this release reads in a server's answer,
// if the stored case lacks it. The server has not changed then.
func asOlderReleaseRead(fresh, stored chat.Value) chat.Value {
	now, was := fresh.Get("grammar"), stored.Get("grammar")
	if !now.Given() || !was.Given() {
		return fresh
	}
	if was.Get("format").Get(tokens.SpecialField).IsZero() {
		now = now.With("format", now.Get("format").Without(tokens.SpecialField))
	}
	// A server without a reasoning parser was taken to wait for the end of reasoning.
	if was.Get("coverage").Text() == string(grammar.FinalOutputOnly) && fresh.Get("rendered").Get("reasoning_ended").IsZero() {
		now = now.With("coverage", was.Get("coverage"))
	}
	return fresh.With("grammar", now)
}
