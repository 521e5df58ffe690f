// Package record gets the token IDs of a real generation, from a live server
// or from a saved answer, and makes a case of them.
package record

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/httpjson"
	"github.com/tokenzero/tokenzero/internal/safetext"
	"github.com/tokenzero/tokenzero/internal/sse"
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
	var r reading
	if _, body, found := bytes.Cut(data, []byte("\r\n\r\n")); found && bytes.HasPrefix(data, []byte("HTTP/")) { // as curl -i saves it
		data = body
	}
	if trimmed := bytes.TrimLeft(data, " \t\r\n\ufeff"); bytes.HasPrefix(trimmed, []byte("{")) {
		if err := r.addJSON(data); err != nil {
			return Generation{}, err
		}
		return r.generation()
	}
	for event, err := range sse.Read(bytes.NewReader(data)) {
		if err == nil && string(event.Data) != sse.Done {
			err = r.addJSON(event.Data)
		}
		if err != nil {
			return Generation{}, fmt.Errorf("event %d: %w", r.answers+1, err)
		}
	}
	if r.answers == 0 {
		return Generation{}, errors.New("is neither a JSON answer nor a stream of server-sent events")
	}
	return r.generation()
}

// reading adds up a whole answer, or the events of a stream.
type reading struct {
	Generation
	answers  int
	counted  *int // the server's own count of the generated tokens
	several  bool // there are other choices, which a count includes
	bare     bool // a chunk had text and no IDs
	complete bool // IDs came all at once
	deltas   []chat.Delta
}

func (r *reading) addJSON(data []byte) error {
	v, err := chat.Parse(data)
	if err != nil {
		return err
	}
	return r.add(v)
}

func (r *reading) add(v chat.Value) error {
	if message := httpjson.ErrorMessage(v); message != "" {
		return fmt.Errorf("the server answered with an error: %s", safetext.Line(safetext.Head(message, 500)))
	}
	var choice chat.Value
	for _, c := range v.Get("choices").Items() {
		if index, _ := c.Get("index").Int(); index == 0 {
			choice = c
		} else {
			r.several = true
		}
	}
	if err := cmp.Or(r.addIDs(v, choice), r.addMessage(choice)); err != nil {
		return err
	}
	if count, ok := first(v.Get("usage").Get("completion_tokens"), v.Get("tokens_predicted")).Int(); ok {
		r.counted = &count
	}
	llamaReason := map[string]string{"eos": "stop", "word": "stop", "limit": "length"}[v.Get("stop_type").Text()]
	r.FinishReason = cmp.Or(choice.Get("finish_reason").Text(), llamaReason, r.FinishReason)
	r.StopString = r.StopString || v.Get("stop_type").Text() == "word" ||
		first(choice.Get("stop_reason"), choice.Get("matched_stop")).Kind() == chat.KindString
	r.Text += v.Get("content").Text()
	r.answers++
	return nil
}

func (r *reading) addIDs(v, choice chat.Value) error {
	extension := v.Get("sglext")
	prompt, err := decodeIDs(first(v.Get("prompt_token_ids"), choice.Get("prompt_token_ids"), extension.Get("input_ids")))
	if err != nil {
		return err
	}
	if len(prompt) > 0 {
		r.PromptIDs = prompt
	}
	if all := extension.Get("output_ids").Items(); len(all) > 0 { // SGLang sends them all at once, late
		r.IDs, err = decodeIDs(all[0])
		r.complete = true
		return err
	}
	if r.complete {
		return nil
	}
	ids, err := decodeIDs(first(choice.Get("response_token_ids"), choice.Get("token_ids"), v.Get("__verbose").Get("tokens"), v.Get("tokens")))
	r.IDs = append(r.IDs, ids...)
	return err
}

func (r *reading) addMessage(choice chat.Value) error {
	if message := choice.Get("message"); message.Given() {
		m, err := chat.DecodeMessage(message.With("role", chat.String("assistant")))
		m.Extra = chat.Value{}
		r.Message = &m
		return err
	}
	if delta := choice.Get("delta"); delta.Given() {
		var d chat.Delta
		err := d.UnmarshalJSON([]byte(delta.String()))
		m := chat.Join([]chat.Delta{d})
		// Only the last chunk may release text that was held back, without a new token.
		r.bare = r.bare || m.ReasoningText()+m.ContentText() != "" && len(choice.Get("token_ids").Items()) == 0 && !choice.Get("finish_reason").Given()
		r.deltas = append(r.deltas, d)
		return err
	}
	return nil
}

// generation returns what was read, unless some of the IDs are missing.
func (r *reading) generation() (Generation, error) {
	if r.deltas != nil {
		r.Message = new(chat.Join(r.deltas))
	}
	switch {
	case len(r.IDs) == 0:
		return Generation{}, errors.New("the answer has no token IDs: vLLM needs return_token_ids and include_reasoning, " +
			"SGLang return_output_ids_in_sglext, and llama.cpp return_tokens without streaming")
	case !slices.Contains([]string{"stop", "length", "tool_calls"}, r.FinishReason):
		return Generation{}, fmt.Errorf("the token IDs are incomplete: the generation did not finish (finish reason %q)", r.FinishReason)
	case r.bare && !r.complete && r.counted == nil:
		return Generation{}, errors.New("the token IDs are incomplete: some chunks have text and no IDs")
	case r.counted != nil && !r.several && *r.counted != len(r.IDs):
		return Generation{}, fmt.Errorf("the token IDs are incomplete: the server generated %d tokens and sent the IDs of %d; "+
			"ask again without streaming", *r.counted, len(r.IDs))
	}
	return r.Generation, nil
}

func first(values ...chat.Value) chat.Value {
	if i := slices.IndexFunc(values, chat.Value.Given); i >= 0 {
		return values[i]
	}
	return chat.Value{}
}

func decodeIDs(list chat.Value) ([]int, error) {
	if list.Given() && list.Kind() != chat.KindArray {
		return nil, fmt.Errorf("want a list of token IDs, got %s", list.Kind())
	}
	var ids []int
	for _, item := range list.Items() {
		id, ok := item.Int()
		if !ok || id < 0 {
			return nil, fmt.Errorf("want a token ID, got %s", safetext.Head(item.String(), 40))
		}
		ids = append(ids, id)
	}
	return ids, nil
}
