package record

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/model"
)

// Case returns a generation as a case without a name or a grammar, and reports
// whether it ended on a stop token. Its message is the server's or, if the server parsed none, ours.
func Case(ctx context.Context, m *model.Model, request chat.Request, g Generation) (c cases.Case, ended bool, err error) {
	if err := g.fits(m); err != nil {
		return c, false, err
	}
	body, stop := tokens.CutStop(g.IDs, m.StopIDs())
	reason := "length"
	if ended = len(stop) > 0; ended {
		reason = "stop"
	} else if g.FinishReason != "length" && !g.StopString {
		return c, false, fmt.Errorf("the token IDs are incomplete: the generation stopped, but its last token %q is none of the stop tokens of %s",
			m.Vocab().Text(g.IDs[len(g.IDs)-1]), m.Name())
	}
	if g.PromptIDs == nil {
		prompt, err := m.Prompt(request)
		if err != nil {
			return c, false, err
		}
		g.PromptIDs = prompt.IDs
	}
	if g.Message == nil {
		reply, err := frontend.Builtin{Model: m}.Derender(ctx, frontend.Output{Request: request, PromptIDs: g.PromptIDs, IDs: g.IDs, FinishReason: reason})
		if err != nil {
			return c, false, err
		}
		g.Message = &reply.Message
	} else if g.StopString {
		g.Message = nil // the server cut the stop string from its message, but not from the IDs
	}
	return cases.Case{
		Origin: cases.Recorded, Request: &request, Message: g.Message, IDs: g.IDs, Completion: m.Vocab().Decode(body),
		PromptTail: tokens.PromptTail(g.PromptIDs),
	}, ended, nil
}

// fits returns an error if the IDs are another tokenizer's. A parser may have
// changed the server's text, and that may be the very bug, so half of its words are enough.
func (g Generation) fits(m *model.Model) error {
	for _, id := range slices.Concat(g.IDs, g.PromptIDs) {
		if id >= m.Vocab().Size() {
			return fmt.Errorf("token ID %d is outside the vocabulary of %s: is that the server's model?", id, m.Name())
		}
	}
	said := g.Text
	if g.Message != nil {
		said += " " + g.Message.ReasoningText() + " " + g.Message.ContentText()
		for _, call := range g.Message.ToolCalls {
			said += " " + call.Name
		}
	}
	decoded := m.Vocab().Decode(g.IDs)
	words := strings.FieldsFunc(said, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	words = words[:min(len(words), 200)]
	found := 0
	for _, word := range words {
		if strings.Contains(decoded, word) {
			found++
		}
	}
	if 2*found < len(words) {
		return fmt.Errorf("the token IDs do not spell the server's text with the tokenizer of %s: they read %q for %q",
			m.Name(), safetext.Head(decoded, 60), safetext.Head(strings.TrimSpace(said), 60))
	}
	return nil
}

// CanJoin returns an error unless a case called variant can join a file without harm to what is in it.
func CanJoin(stored, fresh *cases.File, variant string) error {
	switch _, taken := stored.Case(variant); {
	case stored.Fingerprint != fresh.Fingerprint:
		return errors.New("holds cases of another tokenizer or template; record into a new file")
	case taken:
		return fmt.Errorf("has a case called %q already; choose another --name", variant)
	}
	return nil
}
