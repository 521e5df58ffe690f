package check

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/engine"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/model"
)

// scriptTurns names the turns of the scripted conversation, when it has tools.
var scriptTurns = []string{"call", "compact-call", "call-in-letters", "answer"}

// opening returns the first request of a conversation, with reasoning on.
// Its tool is not strict, so that a server without grammars takes it.
func (s *session) opening(question string, withTools bool) chat.Request {
	request := s.thinking(chat.Request{Messages: []chat.Message{{Role: "user", Content: &question}}}, true)
	if withTools {
		tide := s.tide()
		tide.Strict = nil
		request.Tools = []chat.Tool{tide}
	}
	return request
}

// continued returns the request that follows an answer: a result for each call, or else a question.
func continued(request chat.Request, answer chat.Message) chat.Request {
	if answer.Reasoning != nil { // servers read one name or the other
		answer.Extra = answer.Extra.With("reasoning_content", chat.String(*answer.Reasoning))
	}
	request.Messages = append(slices.Clone(request.Messages), answer)
	for _, call := range answer.ToolCalls {
		request.Messages = append(request.Messages, chat.Message{Role: "tool", ToolCallID: call.ID, Content: new("At noon.")})
	}
	if len(answer.ToolCalls) == 0 {
		request.Messages = append(request.Messages, chat.Message{Role: "user", Content: new("And the day after?")})
	}
	return request
}

// script returns what the scripted model means and writes for a request. With
// tools it goes through [scriptTurns]: a call as the template writes it, one
// with no space in its JSON, one with a word spelled letter by letter, and an
// answer. Without tools it answers, with that word in letters.
func (s *session) script(request chat.Request) (chat.Message, []int, error) {
	turn := 0
	for _, m := range request.Messages {
		if m.Role == "assistant" {
			turn++
		}
	}
	message := chat.Message{Role: "assistant"}
	if len(request.Tools) > 0 && turn < len(scriptTurns)-1 && !s.blind {
		message = s.withCallIDs(request.Messages, calling(tideCall(sampleValue)))
	} else { // the length tells the answers to two questions apart
		message.Content = new(fmt.Sprintf("At %s, in %d minutes.", sampleValue, len(request.Messages[0].ContentText())))
	}
	if !s.blind && (s.family == nil || !s.family.Limits.NeverThinks) {
		message.Reasoning = new(fmt.Sprintf("Step %d needs the table of the tides.\nSo I read it.", turn+1))
	}
	completion, err := s.reasoned(request, message)
	if err != nil { // a template that rewrites history hides where a late turn starts, and writes it like a first one
		request.Messages = request.Messages[:1]
		completion, err = s.reasoned(request, message)
	}
	if err != nil {
		return message, nil, err
	}
	if !strings.Contains(completion.Text, "So I read it.") {
		message.Reasoning = nil
	}
	switch {
	case len(request.Tools) == 0 || turn == 2:
		return message, s.inLetters(completion.IDs, sampleValue), nil
	case turn == 1 && strings.Contains(completion.Text, `"port": "`):
		message.ToolCalls[0].Arguments = strings.Replace(message.ToolCalls[0].Arguments, " ", "", 1)
		ids, err := s.model.Encode(strings.Replace(completion.Text, `"port": "`, `"port":"`, 1))
		return message, append(ids, completion.IDs[len(completion.IDs)-1]), err
	}
	return message, completion.IDs, nil
}

// reasoned is the template's completion, with the reasoning put back where the
// template leaves an open block empty (Kimi K2.5, in a turn without calls).
func (s *session) reasoned(request chat.Request, message chat.Message) (model.Completion, error) {
	c, err := s.model.Completion(request, message)
	if err != nil || s.closer == "" || !strings.HasPrefix(c.Text, s.closer) {
		return c, err
	}
	ids, err := s.model.Encode(message.ReasoningText())
	c.Text, c.IDs = message.ReasoningText()+c.Text, append(ids, c.IDs...)
	return c, err
}

// inLetters returns ids with the tokens that hold a word spelled one byte each, where the vocabulary can.
func (s *session) inLetters(ids []int, word string) []int {
	at := strings.Index(s.vocab.Decode(ids), word)
	from, to := s.tokenAt(ids, at), s.tokenAt(ids, at+len(word)-1)+1
	if at < 0 {
		return ids
	}
	letters, err := s.vocab.SpellBytes(s.vocab.Decode(ids[from:to]))
	if err != nil {
		return ids
	}
	return slices.Concat(ids[:from], letters, ids[to:])
}

// tokenAt returns the index of the token that holds the byte at an offset, or len(ids).
func (s *session) tokenAt(ids []int, offset int) int {
	for i, id := range ids {
		if offset -= len(s.vocab.Text(id)); offset < 0 {
			return i
		}
	}
	return len(ids)
}

// scriptedModel is an engine that follows [session.script].
func (s *session) scriptedModel() engine.Func {
	return func(ctx context.Context, request engine.Request) iter.Seq2[engine.Chunk, error] {
		_, ids, err := s.script(request.Chat)
		if err != nil {
			return func(yield func(engine.Chunk, error) bool) {
				yield(engine.Chunk{}, fmt.Errorf("%w: %w", frontend.ErrRefused, err))
			}
		}
		return engine.Playback{Cases: []cases.Case{{IDs: ids}}, ChunkSizes: []int{1, 3}}.Generate(ctx, request)
	}
}
