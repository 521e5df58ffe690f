package openai

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/tokenzero/tokenzero/chat"
)

// ErrNoChoice means that an answer lacks the choice that was asked for.
var ErrNoChoice = errors.New("the answer has no such choice")

// ReadChat reads the choice with an index from a chat completion, or from all the chunks of a stream.
// With [ErrNoChoice] the rest of the answer is still read.
func ReadChat(index int, chunks ...chat.Value) (Answer, error) {
	var a Answer
	var deltas DeltaReader
	missing, streamed := ErrNoChoice, false
	for _, chunk := range chunks {
		a.readUsage(chunk.Get("usage"))
		if err := a.readPromptIDs(chunk, "prompt_token_ids"); err != nil {
			return a, err
		}
		for _, choice := range chunk.Get("choices").Items() {
			if count(choice.Get("index")) != index {
				continue
			}
			if err := a.readChoice(choice, &deltas); err != nil {
				return a, err
			}
			missing, streamed = nil, streamed || choice.Get("delta").Given()
		}
		if err := a.readSGLangIDs(chunk.Get("sglext"), index); err != nil {
			return a, err
		}
	}
	if streamed {
		if a.FinishReason == "" {
			deltas.note("the stream ends without a finish_reason")
		}
		a.Message, a.HasMessage, a.Problems = chat.Join(a.Deltas), true, deltas.Problems
	}
	return a, missing
}

func (a *Answer) readChoice(choice chat.Value, deltas *DeltaReader) error {
	finished := a.FinishReason != ""
	a.FinishReason = cmp.Or(choice.Get("finish_reason").Text(), a.FinishReason)
	member := "token_ids"
	if choice.Get("response_token_ids").Given() { // SGLang's name
		member = "response_token_ids"
	}
	ids, err := TokenIDs(choice, member)
	if err = cmp.Or(err, a.readPromptIDs(choice, "prompt_token_ids")); err != nil {
		return err
	}
	a.IDs = append(a.IDs, ids...)
	if message := choice.Get("message"); message.Given() {
		if a.Message, err = Message(message); err != nil {
			return fmt.Errorf("message: %w", err)
		}
		a.HasMessage = true
	} else if given := choice.Get("delta"); given.Given() {
		delta, err := deltas.Read(given)
		if err != nil {
			return fmt.Errorf("delta: %w", err)
		}
		if delta.Role != "" || delta.Reasoning != nil || delta.Content != nil || delta.ToolCalls != nil {
			a.Deltas = append(a.Deltas, delta)
		}
		m := chat.Join([]chat.Delta{delta})
		if finished && (m.ReasoningText()+m.ContentText() != "" || m.ToolCalls != nil) {
			deltas.note("the stream goes on after its finish_reason")
		}
	}
	return nil
}

func (a *Answer) readPromptIDs(parent chat.Value, member string) error {
	ids, err := TokenIDs(parent, member)
	if ids != nil {
		a.PromptIDs = ids
	}
	return err
}

// readSGLangIDs reads the extension in which SGLang sends all IDs at once, at the end, with a list for each choice.
func (a *Answer) readSGLangIDs(extension chat.Value, index int) (err error) {
	if lists := extension.Get("output_ids").Items(); index < len(lists) {
		a.IDs, err = TokenIDs(extension.With("output_ids", lists[index]), "output_ids")
	}
	return cmp.Or(err, a.readPromptIDs(extension, "input_ids"))
}

// Message reads the message of an answer. Unlike [chat.DecodeMessage] it takes a
// call without a name, which is a parser's fault for a check to report, not a broken protocol.
func Message(v chat.Value) (chat.Message, error) {
	if v.Kind() != chat.KindObject {
		return chat.Message{}, fmt.Errorf("want an object, got %s", v.Kind())
	}
	if role := v.Get("role"); !role.Given() || role.Equal(chat.String("")) {
		v = v.With("role", chat.String("assistant"))
	}
	text, err := chat.DecodeMessage(v.Without("tool_calls"))
	message := chat.Message{Role: text.Role, Reasoning: text.Reasoning, Content: text.Content}
	calls := v.Get("tool_calls")
	if calls.Given() && calls.Kind() != chat.KindArray {
		return message, fmt.Errorf("tool_calls: want a list, got %s", calls.Kind())
	}
	for _, call := range calls.Items() {
		function := call.Get("function")
		if function.Kind() != chat.KindObject {
			return message, errors.New(`tool_calls: want an object under "function"`)
		}
		arguments := function.Get("arguments")
		if arguments.Given() && arguments.Kind() != chat.KindString {
			arguments = chat.String(arguments.String())
		}
		message.ToolCalls = append(message.ToolCalls,
			chat.ToolCall{ID: call.Get("id").Text(), Name: function.Get("name").Text(), Arguments: arguments.Text()})
	}
	return message, err
}

// WellFormed returns why a message that [Message] took cannot be sent back in a request, or nil.
func WellFormed(message chat.Message) error {
	_, err := chat.DecodeMessage(message.Value())
	return err
}
