// Package ollama puts Ollama's parsers behind tokenzero's front-end interface.
// It is an example of checking your own Go code: see ollama_test.go.
package ollama

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ollama/ollama/api"
	"github.com/ollama/ollama/model/parsers"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/model"
)

// FrontEnd drives one parser as Ollama's chat route does. It has only the derender half.
type FrontEnd struct {
	Model  *model.Model
	Parser string // Ollama's name for it, such as "qwen3.5"
}

// Derender implements [frontend.Derenderer].
func (f FrontEnd) Derender(ctx context.Context, output frontend.Output) (frontend.Reply, error) {
	stream, err := f.DerenderStream(ctx, output, []int{len(output.IDs)})
	return stream.Reply(), err
}

// DerenderStream implements [frontend.Streamer].
func (f FrontEnd) DerenderStream(
	_ context.Context, output frontend.Output, chunkLengths []int,
) (frontend.Stream, error) {
	parser, err := f.start(output.Request)
	if err != nil {
		return frontend.Stream{}, err
	}
	stream := frontend.Stream{Deltas: []chat.Delta{{Role: "assistant"}}, FinishReason: output.FinishReason}
	pieces, calls := f.detokenize(output.IDs, chunkLengths, parser.PreservedTokens()), 0
	for i, piece := range append(pieces, "") { // the engine's last event has no text
		content, thinking, toolCalls, err := parser.Add(piece, i == len(pieces))
		if err != nil {
			return frontend.Stream{}, err
		}
		delta := chat.Delta{Reasoning: optional(thinking), Content: optional(content)}
		for _, call := range toolCalls {
			arguments, err := json.Marshal(call.Function.Arguments)
			if err != nil {
				return frontend.Stream{}, err
			}
			delta.ToolCalls = append(delta.ToolCalls, chat.ToolCallDelta{
				Index: calls,
				ToolCall: chat.ToolCall{
					ID: fmt.Sprint("call_", calls), Name: call.Function.Name, Arguments: string(arguments),
				},
			})
			calls++
		}
		if thinking != "" || content != "" || len(toolCalls) > 0 {
			stream.Deltas = append(stream.Deltas, delta)
		}
	}
	if calls > 0 && stream.FinishReason == "stop" {
		stream.FinishReason = "tool_calls"
	}
	return stream, nil
}

// start returns a parser for a request. What Ollama's API cannot say is
// unsupported, so that those cases are skipped and the parser is not blamed.
func (f FrontEnd) start(request chat.Request) (parsers.Parser, error) {
	off := func(option *bool) bool { return option != nil && !*option }
	if request.ToolChoice.Mode == chat.None || off(request.ParallelToolCalls) || off(request.IncludeReasoning) {
		return nil, fmt.Errorf(`%w: Ollama's API has no tool_choice "none", parallel_tool_calls or include_reasoning`,
			errors.ErrUnsupported)
	}
	if request.ContinueFinalMessage { // whether a turn goes on is up to Ollama's own renderer, which is not under test
		return nil, fmt.Errorf("%w: Ollama's API has no continue_final_message", errors.ErrUnsupported)
	}
	var tools []api.Tool
	if err := json.Unmarshal([]byte(request.Value().Get("tools").String()), &tools); err != nil {
		return nil, fmt.Errorf("%w: api.Tool cannot hold this schema", errors.ErrUnsupported)
	}
	think := true
	for _, key := range []string{"enable_thinking", "thinking"} {
		if value := request.TemplateArgs.Get(key); value.Given() {
			think = value.True()
		}
	}
	last := request.Messages[len(request.Messages)-1]
	parser := parsers.ParserForName(f.Parser)
	message := &api.Message{Role: last.Role, Content: last.ContentText(), Thinking: last.ReasoningText()}
	parser.Init(tools, message, &api.ThinkValue{Value: think})
	return parser, nil
}

// detokenize returns each chunk's text as the engine gives it: in whole
// characters, without stop tokens, and without special tokens that the parser did not ask for.
func (f FrontEnd) detokenize(ids, chunkLengths []int, preserved []string) []string {
	var pieces []string
	var held string
	for _, n := range chunkLengths {
		for _, id := range ids[:n] {
			token, _ := f.Model.Vocab().Token(id)
			if !slices.Contains(f.Model.StopIDs(), id) && (!token.Special || slices.Contains(preserved, token.Text)) {
				held += token.Text
			}
		}
		ids = ids[n:]
		if utf8.ValidString(held) || len(ids) == 0 {
			pieces = append(pieces, strings.ToValidUTF8(held, "\ufffd"))
			held = ""
		}
	}
	return pieces
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
