// Package openai writes the requests of OpenAI's chat and Responses APIs, and of Anthropic's
// Messages API, and reads their answers, whole or streamed, with the members that vLLM and SGLang add.
// It sends nothing itself.
package openai

import (
	"cmp"
	"fmt"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
)

// The paths of the routes that generate.
const (
	ChatRoute      = "/v1/chat/completions"
	BatchRoute     = "/v1/chat/completions/batch"
	ResponsesRoute = "/v1/responses"
	MessagesRoute  = "/v1/messages"
)

// Answer is what a client got for one generation.
type Answer struct {
	Message      chat.Message // of a stream, what its deltas add up to
	HasMessage   bool         // false for an answer of token IDs alone
	Deltas       []chat.Delta // of a stream: those that are not empty
	FinishReason string       // in chat's words: "stop", "length" or "tool_calls"
	Problems     []string     // of a chat stream: what would break a client, whatever the model wrote

	PromptIDs, IDs                           []int // nil if the server does not return them
	PromptTokens, OutputTokens, CachedTokens int   // 0 if it does not count them
}

// Cut reports whether the token limit ended the generation.
func (a Answer) Cut() bool { return a.FinishReason == "length" }

// readUsage takes the counts that usage has, under chat's names or those of Responses.
func (a *Answer) readUsage(usage chat.Value) {
	a.PromptTokens = cmp.Or(count(usage.Get("prompt_tokens")), count(usage.Get("input_tokens")), a.PromptTokens)
	a.OutputTokens = cmp.Or(count(usage.Get("completion_tokens")), count(usage.Get("output_tokens")), a.OutputTokens)
	a.CachedTokens = cmp.Or(count(usage.Get("prompt_tokens_details").Get("cached_tokens")), a.CachedTokens)
}

func count(v chat.Value) int {
	n, _ := v.Int()
	return n
}

// TokenIDs reads the list of token IDs in one member of an object. A missing member or null gives none.
func TokenIDs(parent chat.Value, member string) ([]int, error) {
	list := parent.Get(member)
	if list.Given() && list.Kind() != chat.KindArray {
		return nil, fmt.Errorf("%s: want a list of token IDs, got %s", member, list.Kind())
	}
	var ids []int
	for i, item := range list.Items() {
		id, ok := item.Int()
		if !ok || id < 0 {
			return nil, fmt.Errorf("%s[%d]: want a token ID, which is an integer from 0, got %s", member, i,
				safetext.Head(item.String(), 40))
		}
		ids = append(ids, id)
	}
	return ids, nil
}
