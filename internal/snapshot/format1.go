package snapshot

import (
	"fmt"
	"slices"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
)

// HoldsFaults reports whether the snapshot says which errors the checks found, so that a run of them can show new ones.
func (s *Snapshot) HoldsFaults() bool { return !s.format1 }

// readFormat1 reads the two answers that a case of format 1 holds, each a message of OpenAI's with its finish reason.
func (e *entry) readFormat1() error {
	for _, held := range []struct {
		member string
		on     probe
	}{{"derendered", whole}, {"streamed", perToken}} {
		switch v := e.Extra.Get(held.member); v.Kind() {
		case chat.KindString:
			e.asked = append(e.asked, asked{held.on, Answer{Failure: Failure(v.Text())}})
		case chat.KindObject:
			message, err := chat.DecodeMessage(v.With("role", chat.String("assistant")))
			if err != nil {
				return fmt.Errorf("%s: %w", held.member, err)
			}
			reply := frontend.Reply{Message: message, FinishReason: v.Get("finish_reason").Text()}
			e.asked = append(e.asked, asked{held.on, Answer{Reply: reply}})
		}
	}
	return nil
}

// inFormat1 returns as much of an answer as format 1 holds. It stored a message as the front end spelled it,
// so null and "" cannot be told apart afterwards.
func (a Answer) inFormat1() Answer {
	a.Malformed, a.Message.ToolCalls = false, slices.Clone(a.Message.ToolCalls)
	for i := range a.Message.ToolCalls {
		a.Message.ToolCalls[i].ID = ""
	}
	a.Message.Content, a.Message.Reasoning = new(a.Message.ContentText()), new(a.Message.ReasoningText())
	return a
}

// inFormat1 returns as much of a rendering as format 1 holds, and as it was read when that was stored.
func (r rendering) inFormat1(stored *entry) rendering {
	if r.about.Kind() == chat.KindObject {
		r.about = r.about.Without(promptDeparts)
	}
	if r.grammar == nil || stored.Grammar == nil {
		return r
	}
	now := *r.grammar
	if stored.Grammar.Format.Get(tokens.SpecialField).IsZero() {
		now.Format, _ = grammar.Decode(now.Format.Value().Without(tokens.SpecialField)) // it was a format before
	}
	// A server without a reasoning parser was taken to wait for the end of reasoning.
	if stored.Grammar.Coverage == grammar.FinalOutputOnly && r.about.Get("reasoning_ended").IsZero() {
		now.Coverage = grammar.FinalOutputOnly
	}
	r.grammar = &now
	return r
}
