package ollama_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/ollama/ollama/api"
	"github.com/ollama/ollama/model/parsers"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/model"
)

// BenchmarkLongArgument feeds a call with a 1 MB argument, token by token, to
// tokenzero's parser and to Ollama's. Ollama's gets the tokens already decoded.
func BenchmarkLongArgument(b *testing.B) {
	if os.Getenv("TOKENZERO_MODELS") == "" {
		b.Skip("needs real models: set TOKENZERO_MODELS to a folder of ORG/NAME folders")
	}
	const line = "High water at Cork is at 14:05, and the draft is < 9 m."
	body := strings.Repeat(line+"\n", 1<<20/len(line)) + line
	request := chat.Request{
		Messages: []chat.Message{{Role: "user", Content: new("Write the log.")}},
		Tools:    []chat.Tool{{Name: "write", Parameters: chat.MustParse(`{"type":"object","properties":{"body":{"type":"string"}}}`)}},
	}
	call := chat.ToolCall{Name: "write", Arguments: chat.Object().With("body", chat.String(body)).Spaced()}
	var tools []api.Tool
	if err := json.Unmarshal([]byte(request.Value().Get("tools").String()), &tools); err != nil {
		b.Fatal(err)
	}
	for _, format := range []struct{ name, model, parser string }{
		{"JSON", "Qwen/Qwen3-0.6B", "qwen3-thinking"},
		{"XML", "Qwen/Qwen3.5-4B", "qwen3.5"},
	} {
		m, err := model.Open(b.Context(), format.model, model.Options{})
		if err != nil {
			b.Fatal(err)
		}
		b.Cleanup(m.Close)
		completion, err := m.Completion(request, chat.Message{Role: "assistant", Reasoning: new("Go."), ToolCalls: []chat.ToolCall{call}})
		if err != nil {
			b.Fatal(err)
		}
		processor, err := m.Start(family.Setup{Request: request, PromptIDs: completion.PromptIDs})
		if err != nil {
			b.Fatal(err)
		}
		var ours float64 // seconds for one parse
		b.Run(format.name+"/tokenzero", func(b *testing.B) {
			var calls []chat.ToolCall
			for b.Loop() {
				parser := processor.NewParser()
				for _, id := range completion.IDs {
					parser.Feed(id)
				}
				parser.Finish("stop")
				calls = parser.Message().ToolCalls
			}
			ours = b.Elapsed().Seconds() / float64(b.N)
			if len(calls) != 1 || chat.MustParse(calls[0].Arguments).Get("body").Text() != body {
				b.Fatal("the argument did not come back")
			}
		})
		var pieces []string
		for _, id := range completion.IDs[:len(completion.IDs)-1] {
			pieces = append(pieces, m.Vocab().Text(id))
		}
		b.Run(format.name+"/ollama", func(b *testing.B) {
			var got any
			for b.Loop() {
				parser := parsers.ParserForName(format.parser)
				parser.Init(tools, nil, &api.ThinkValue{Value: true})
				for i, piece := range pieces {
					_, _, calls, err := parser.Add(piece, i == len(pieces)-1)
					if err != nil {
						b.Fatal(err)
					}
					for _, call := range calls {
						got, _ = call.Function.Arguments.Get("body")
					}
				}
			}
			b.ReportMetric(b.Elapsed().Seconds()/float64(b.N)/ours, "x-tokenzero's-time")
			if got != body {
				b.Fatal("the argument did not come back")
			}
		})
	}
}
