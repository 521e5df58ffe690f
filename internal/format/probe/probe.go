// Package probe learns what a chat template writes by rendering conversations
// that hold a mark, and looking at what surrounds it. It never reads the
// template's source, so it works on a native encoder as well.
package probe

import (
	"errors"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
)

// Mark stands for the text of a message. It is letters only, so that no filter changes it.
const Mark = "ZqTokenzeroPlaceqZ"

// ErrDropped means that the template rendered the conversation without the marked message.
var ErrDropped = errors.New("the template leaves out the last message")

// A Template renders a request as text.
type Template func(chat.Request) (string, error)

// Around renders a request, and returns the text on both sides of its last Mark.
func (t Template) Around(request chat.Request) (before, after string, err error) {
	text, err := t(request)
	if err != nil {
		return "", "", err
	}
	at := strings.LastIndex(text, Mark)
	if at < 0 {
		return "", "", ErrDropped
	}
	return text[:at], text[at+len(Mark):], nil
}

// Answer renders an answer to the request as history, and returns the text on both sides of its content.
func (t Template) Answer(request chat.Request, reasoning string) (before, after string, err error) {
	return t.Around(History(request, chat.Message{Role: "assistant", Reasoning: &reasoning, Content: new(Mark)}))
}

// AfterQuestion returns what follows a user's text: the end of that turn and, if generate is set, the generation
// prompt.
func (t Template) AfterQuestion(generate bool) (string, error) {
	question := []chat.Message{{Role: "user", Content: new(Mark)}}
	_, after, err := t.Around(chat.Request{Messages: question, AddGenerationPrompt: &generate})
	return after, err
}

// AfterResult returns what follows a tool's result in a prompt.
func (t Template) AfterResult() (string, error) {
	call := t.CallIDs().probeCall()
	request := Question(Tool)
	request.Messages = append(request.Messages, call,
		chat.Message{Role: "tool", ToolCallID: call.ToolCalls[0].ID, Content: new(Mark)})
	_, after, err := t.Around(request)
	return after, err
}

// History returns the request with more messages, and with no generation prompt after them.
func History(request chat.Request, messages ...chat.Message) chat.Request {
	request.Messages, request.AddGenerationPrompt = slices.Concat(request.Messages, messages), new(false)
	return request
}

// Between returns the text between the first from and the next to, and whether both are there.
func Between(text, from, to string) (string, bool) {
	_, rest, opens := strings.Cut(text, from)
	between, _, closes := strings.Cut(rest, to)
	return between, opens && closes
}
