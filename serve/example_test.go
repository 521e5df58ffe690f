package serve_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/tokenzero/tokenzero/engine"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/serve"
)

// A client's tests get a real wire format with no model's weights.
func Example() {
	ctx := context.Background()
	m, err := model.Open(ctx, "../examples/tiny-model", model.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close()
	playback, err := engine.Shipped(m, nil)
	if err != nil {
		log.Fatal(err)
	}
	handler, err := serve.New(serve.Options{Model: m, Engine: playback})
	if err != nil {
		log.Fatal(err)
	}
	server := httptest.NewServer(handler)
	defer server.Close()

	client := openai.NewClient(option.WithBaseURL(server.URL+"/v1"), option.WithAPIKey("none"))
	answer, err := client.Chat.Completions.New(ctx, openai.ChatCompletionNewParams{
		Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("Is it raining?")},
		Tools:    []openai.ChatCompletionToolUnionParam{openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{Name: "weather"})},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(answer.Choices[0].Message.ToolCalls[0].Function.Name, answer.Choices[0].FinishReason)
	// Output: weather tool_calls
}
