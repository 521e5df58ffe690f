package serve

import (
	"cmp"
	"slices"
	"time"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
	"github.com/tokenzero/tokenzero/internal/server/engine"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

// parsing is what a derender request says about the generation's beginning.
type parsing struct {
	request         chat.Request
	returnReasoning bool
	params
	promptIDs    []int // the caller's
	promptTokens int   // for usage only
}

func (s *Server) derender(x *exchange, body chat.Value) error {
	stream, err := readBool(body, "stream")
	if err != nil {
		return err
	}
	p, err := s.readParsing(body)
	if err != nil {
		return err
	}
	if stream {
		return s.derenderChunk(x, body, p)
	}
	return s.derenderWhole(x, body.Get("generate_response"), p)
}

func (s *Server) hasParser() bool {
	f := s.options.Model.Family()
	return f != nil && f.Name != syntax.Plain
}

func (s *Server) readParsing(body chat.Value) (p parsing, err error) {
	p.request = chat.Request{Messages: []chat.Message{{Role: "user"}}}
	if given := body.Get("chat_request"); given.Given() {
		if p.request, err = chat.DecodeRequest(given); err != nil {
			return p, invalid("chat_request: %v", err)
		}
	} else if s.hasParser() {
		return p, invalid("chat_request: is missing, and the parser needs it")
	}
	if p.request, p.returnReasoning, err = s.sessions.ReturnReasoning(p.request); err != nil {
		return p, err
	}
	if p.params, err = readParams(p.request.Extra); err != nil {
		return p, err
	}
	if count := body.Get("prompt_tokens"); count.Given() {
		var ok bool
		p.promptTokens, ok = count.Int()
		if !ok || p.promptTokens < 0 {
			return p, invalid("prompt_tokens: want an integer from 0")
		}
	}
	p.promptIDs, err = s.readIDs(body, "prompt_token_ids")
	return p, err
}

func (s *Server) readIDs(parent chat.Value, name string) ([]int, error) {
	ids, err := openai.TokenIDs(parent, name)
	if err != nil {
		return nil, invalid("%v", err)
	}
	if err := s.checkIDs(ids); err != nil {
		return nil, invalid("%s: %v", name, err)
	}
	return ids, nil
}

// readChoices reads an answer or an event of the generate route.
func (s *Server) readChoices(name string, generated chat.Value) ([]engine.Chunk, error) {
	choices := generated.Get("choices")
	if mode := generated.Get("output_mode"); mode.Given() && mode.Text() != "tokens" {
		return nil, invalid(`%s: output_mode must be "tokens"`, name)
	}
	if choices.Kind() != chat.KindArray || len(choices.Items()) > maxChoices {
		return nil, invalid("%s: want an object with up to %d choices", name, maxChoices)
	}
	chunks := make([]engine.Chunk, len(choices.Items()))
	for i, choice := range choices.Items() {
		var err error
		if chunks[i], err = engine.DecodeChoice(choice); err == nil {
			err = s.checkIDs(chunks[i].IDs)
		}
		if err != nil {
			return nil, invalid("%s.choices[%d]: %v", name, i, err)
		}
	}
	return chunks, nil
}

func (s *Server) derenderWhole(x *exchange, generated chat.Value, p parsing) error {
	chunks, err := s.readChoices("generate_response", generated)
	if err != nil {
		return err
	}
	engines, err := s.readIDs(generated, "prompt_token_ids")
	if err != nil {
		return err
	}
	if len(engines) > 0 { // the caller may have sent only a tail
		p.promptIDs = engines
	}
	answers, output := make([]*decoder, len(chunks)), 0
	for i, chunk := range chunks {
		if len(chunk.IDs) == 0 {
			return invalid("generate_response.choices[%d]: has no token_ids", i)
		}
		if answers[i], err = s.newDecoder(p.request, p.returnReasoning, p.promptIDs, p.params, false); err != nil {
			return err
		}
		chunk.FinishReason = cmp.Or(chunk.FinishReason, "stop")
		answers[i].read(chunk)
		output += len(chunk.IDs)
	}
	completion := s.completion(cmp.Or(generated.Get("request_id").Text(), newChatID()), answers,
		usage(p.promptTokens, 0, output))
	for i, choice := range generated.Get("choices").Items() {
		if index, ok := choice.Get("index").Int(); ok {
			completion["choices"].([]object)[i]["index"] = index
		}
	}
	return x.answer(completion)
}

// derenderChunk remembers nothing: a new parser reads the state's chunks again, and then the new one.
func (s *Server) derenderChunk(x *exchange, body chat.Value, p parsing) error {
	generated := body.Get("generate_chunk")
	chunks, err := s.readChoices("generate_chunk", generated)
	switch {
	case err != nil:
		return err
	case len(chunks) > 1:
		return invalid("generate_chunk: want at most one choice; keep a state for each")
	case len(p.promptIDs) == 0 && s.hasParser():
		return invalid("prompt_token_ids: is missing, and the parser needs it to stream")
	case len(p.stop) > 0:
		return invalid("stop: a streamed derender takes no stop strings")
	}
	state, err := s.readState(body.Get("stream_state"))
	if err != nil {
		return err
	}
	d, err := s.newDecoder(p.request, p.returnReasoning, p.promptIDs, p.params, false)
	if err != nil {
		return err
	}
	rest := state.IDs
	for _, n := range state.Lengths {
		d.reader.Delta(d.read(engine.Chunk{IDs: rest[:n]}).events)
		rest = rest[n:]
	}
	if state.RoleSent {
		d.reader.Delta(nil)
	}
	var choices []object
	for _, chunk := range chunks {
		index, _ := generated.Get("choices").Items()[0].Get("index").Int()
		choice, _ := streamedChoice(index, d.read(chunk))
		choices = append(choices, choice)
		state.RoleSent = true
		state.IDs = append(state.IDs, chunk.IDs...)
		if len(chunk.IDs) > 0 {
			state.Lengths = append(state.Lengths, len(chunk.IDs))
		}
	}
	chunk := s.chunk(cmp.Or(generated.Get("request_id").Text(), newChatID()), time.Now(), choices...)
	if given := generated.Get("usage"); given.Given() {
		prompt, _ := given.Get("prompt_tokens").Int()
		output, _ := given.Get("completion_tokens").Int()
		cached, _ := given.Get("prompt_tokens_details").Get("cached_tokens").Int()
		chunk["usage"] = usage(cmp.Or(p.promptTokens, prompt), cached, cmp.Or(output, len(state.IDs)))
	}
	return x.answer(object{"chunk": chunk, "stream_state": state})
}

// streamState is all that a streamed derender needs of its past. Calls go out whole, so their IDs need no pinning.
type streamState struct {
	RoleSent bool  `json:"role_sent"`
	IDs      []int `json:"output_token_ids"`
	Lengths  []int `json:"output_chunk_lens"`
}

func (s *Server) readState(v chat.Value) (state streamState, err error) {
	if v.Given() && v.Kind() != chat.KindObject {
		return state, invalid("stream_state: want null or the last state, got %s", v.Kind())
	}
	state.RoleSent = v.Get("role_sent").True()
	if state.IDs, err = s.readIDs(v, "output_token_ids"); err != nil {
		return state, err
	}
	sum := 0
	for _, length := range v.Get("output_chunk_lens").Items() {
		n, _ := length.Int() // anything else counts as 0, which is refused below
		state.Lengths = append(state.Lengths, n)
		sum += n
	}
	if sum != len(state.IDs) ||
		slices.ContainsFunc(state.Lengths, func(n int) bool { return n <= 0 || n > len(state.IDs) }) {
		return state, invalid("stream_state: output_chunk_lens must be positive, " +
			"and add up to the number of output_token_ids")
	}
	return state, nil
}
