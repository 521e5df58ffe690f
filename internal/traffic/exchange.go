// Package traffic reads logs of real requests and answers, as a stream of exchanges.
// Each format is a small mapping onto an [Exchange]. No mapping reads a header, so none can copy a key.
package traffic

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

// Place is where a record stands in a log.
type Place struct {
	File string
	// Line counts from 1. In a HAR file, and in a list that is written on one line, it counts entries.
	Line  int
	Entry bool
}

func (p Place) String() string {
	if p.Entry {
		return fmt.Sprintf("%s, entry %d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Exchange is one request and one answer to it. A request for several choices gives one exchange for each.
type Exchange struct {
	Place
	// Problem says why the record cannot be read, and Skip why its answer cannot be judged. Neither quotes the log.
	Problem, Skip string
	// Size is the bytes of its record.
	Size int

	// Request has the fields that decide the prompt and the grammar, but no messages: see [Exchange.FullRequest].
	Request chat.Request
	// Tools is the request's list as the log spells it, with any tool that is no function.
	Tools chat.Value
	Lacks Lacks

	// Answer is what the client got. Its HasMessage is false if the log holds only what the model wrote.
	openai.Answer
	// Output is the model's text before any parser, if the log has it.
	Output   *string
	Streamed bool
	Model    string
	Server   string // the answer's system_fingerprint

	messages func() (chat.Value, error)
}

// Lacks is a set of things that a log does not keep, or rewrites. They are unknown, and do not have their defaults.
type Lacks uint

// What a log may lack.
const (
	Tools Lacks = 1 << iota
	ToolChoice
	Reasoning
	FinishReason // but "length" can be trusted
)

// FullRequest returns the request with its messages. They are most of a log, so they are read only on demand.
func (e *Exchange) FullRequest() (chat.Request, error) {
	if e.messages == nil {
		return chat.Request{}, errors.New("the log does not hold the request's messages")
	}
	messages, err := e.messages()
	if err != nil {
		return chat.Request{}, errors.New("the log does not hold the request's messages whole")
	}
	conversation, err := chat.DecodeRequest(chat.Object().With("messages", messages))
	if err != nil {
		return chat.Request{}, errors.New("a message of the request is not plain text")
	}
	request := e.Request
	request.Messages = conversation.Messages
	if request.Validate() != nil {
		return request, errors.New("the request is not one that a server must take")
	}
	return request, nil
}

// ToolNames returns the tools that the answer calls or, in raw output, names. Each comes once.
func (e *Exchange) ToolNames() (names []string) {
	for _, call := range e.Message.ToolCalls {
		names = append(names, call.Name)
	}
	for _, tool := range e.Request.Tools {
		if !e.HasMessage && e.Output != nil && strings.Contains(*e.Output, tool.Name) {
			names = append(names, tool.Name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
