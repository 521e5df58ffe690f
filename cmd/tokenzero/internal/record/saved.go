// Package record gets the token IDs of a real generation, from a live server
// or from a saved answer, and makes a case of them.
package record

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/traffic"
	"github.com/tokenzero/tokenzero/internal/wire/httpjson"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

// Generation is what a server told of the first choice of its answer.
type Generation struct {
	IDs          []int
	PromptIDs    []int         // nil if it did not tell
	FinishReason string        // "stop", "length" or "tool_calls"
	Message      *chat.Message // as the server parsed it; nil if it did not
	Text         string        // as the server decoded it, where it parsed no message
	StopString   bool          // a stop string ended it, and not a stop token
}

// Import reads a saved answer, whole or as an event stream: a chat completion
// of vLLM, SGLang or llama.cpp, or the answer of /inference/v1/generate or /completion.
func Import(data []byte) (Generation, error) {
	events, err := traffic.Events(data)
	if err != nil {
		return Generation{}, err
	}
	var r reading
	for _, event := range events {
		if err := r.add(event); err != nil {
			return Generation{}, err
		}
	}
	return r.generation()
}

// reading adds up a whole answer, or the events of a stream.
type reading struct {
	Generation // as far as llama.cpp's own members tell it
	answers    []chat.Value
	counted    *int // the server's own count of the generated tokens
	several    bool // there are other choices, which a count includes
	bare       bool // a chunk had text and no IDs
	complete   bool // IDs came all at once
}

func (r *reading) add(v chat.Value) error {
	if message := httpjson.ErrorMessage(v); message != "" {
		return fmt.Errorf("the server answered with an error: %s", safetext.Line(safetext.Head(message, 500)))
	}
	chunk, err := openai.ReadChat(0, v)
	if err != nil && !errors.Is(err, openai.ErrNoChoice) {
		return err
	}
	// Only the last chunk may release text that was held back, without a new token.
	hasText := chunk.Deltas != nil && chunk.Message.ReasoningText()+chunk.Message.ContentText() != ""
	r.bare = r.bare || hasText && chunk.IDs == nil && chunk.FinishReason == ""
	r.complete = r.complete || len(v.Get("sglext").Get("output_ids").Items()) > 0
	for _, choice := range v.Get("choices").Items() {
		if index, _ := choice.Get("index").Int(); index != 0 {
			r.several = true
		} else if first(choice.Get("stop_reason"), choice.Get("matched_stop")).Kind() == chat.KindString {
			r.StopString = true
		}
	}
	if count, ok := first(v.Get("usage").Get("completion_tokens"), v.Get("tokens_predicted")).Int(); ok {
		r.counted = &count
	}
	r.answers = append(r.answers, v)
	return r.addLlamaCpp(v)
}

// addLlamaCpp reads the members of /completion, which the chat route repeats under __verbose.
func (r *reading) addLlamaCpp(v chat.Value) error {
	own := first(v.Get("__verbose"), v)
	stopType := own.Get("stop_type").Text()
	reasons := map[string]string{"eos": "stop", "word": "stop", "limit": "length"}
	r.FinishReason = cmp.Or(reasons[stopType], r.FinishReason)
	r.StopString = r.StopString || stopType == "word"
	r.Text += v.Get("content").Text()
	ids, err := openai.TokenIDs(own, "tokens")
	r.IDs = append(r.IDs, ids...)
	return err
}

// generation returns what was read, unless some of the IDs are missing.
func (r *reading) generation() (Generation, error) {
	answer, _ := openai.ReadChat(0, r.answers...) // add has reported any error
	r.FinishReason = cmp.Or(answer.FinishReason, r.FinishReason)
	if answer.IDs != nil {
		r.IDs = answer.IDs
	}
	if answer.PromptIDs != nil {
		r.PromptIDs = answer.PromptIDs
	}
	if answer.HasMessage {
		if err := openai.WellFormed(answer.Message); err != nil {
			return Generation{}, err
		}
		r.Message = &answer.Message
	}
	switch {
	case len(r.IDs) == 0:
		return Generation{}, errors.New("the answer has no token IDs: " +
			"vLLM needs return_token_ids and include_reasoning, SGLang return_output_ids_in_sglext, " +
			"and llama.cpp return_tokens without streaming; for raw text, use --text")
	case !slices.Contains([]string{"stop", "length", "tool_calls"}, r.FinishReason):
		return Generation{}, fmt.Errorf("the token IDs are incomplete: "+
			"the generation did not finish (finish reason %q)", r.FinishReason)
	case r.bare && !r.complete && r.counted == nil:
		return Generation{}, errors.New("the token IDs are incomplete: some chunks have text and no IDs")
	case r.counted != nil && !r.several && *r.counted != len(r.IDs):
		return Generation{}, fmt.Errorf("the token IDs are incomplete: "+
			"the server generated %d tokens and sent the IDs of %d; "+
			"ask again without streaming", *r.counted, len(r.IDs))
	}
	return r.Generation, nil
}

func first(values ...chat.Value) chat.Value {
	return lo.FindOrElse(values, chat.Value{}, chat.Value.Given)
}
