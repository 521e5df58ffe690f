package serve_test

import (
	"context"
	"fmt"
	"iter"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/responses"

	"github.com/tokenzero/tokenzero/internal/server/engine"
	"github.com/tokenzero/tokenzero/internal/server/serve"
)

func asking(text string) openai.ChatCompletionNewParams {
	return openai.ChatCompletionNewParams{Model: "tiny-model", Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(text)}}
}

func streamedChat(ctx context.Context, client *openai.Client, params openai.ChatCompletionNewParams) (*openai.ChatCompletion, error) {
	stream := client.Chat.Completions.NewStreaming(ctx, params)
	defer stream.Close()
	var sum openai.ChatCompletionAccumulator
	for stream.Next() {
		if !sum.AddChunk(stream.Current()) {
			return nil, fmt.Errorf("the client refuses the chunk %s", stream.Current().RawJSON())
		}
	}
	return &sum.ChatCompletion, stream.Err()
}

func TestOfficialClientOnChat(t *testing.T) {
	m := tiny(t)
	output := strings.Replace(thoughtAndCall, "<tool_call>", "One moment.\n<tool_call>", 1)
	client := start(t, serve.Options{Model: m, Engine: tokenByToken(t, m, output)}).client()
	params := asking("High tide?")
	params.Tools = []openai.ChatCompletionToolUnionParam{openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{Name: "tide"})}
	whole, err := client.Chat.Completions.New(t.Context(), params)
	if err != nil {
		t.Fatal(err)
	}
	want(t, "reasoning", whole.Choices[0].Message.JSON.ExtraFields["reasoning"].Raw(), `"look"`)
	params.StreamOptions.IncludeUsage = openai.Bool(true)
	streamed, err := streamedChat(t.Context(), client, params)
	if err != nil {
		t.Fatal(err)
	}
	for name, answer := range map[string]*openai.ChatCompletion{"whole": whole, "streamed": streamed} {
		choice := answer.Choices[0]
		if len(choice.Message.ToolCalls) != 1 {
			t.Fatalf("%s: got %d calls", name, len(choice.Message.ToolCalls))
		}
		call := choice.Message.ToolCalls[0]
		want(t, name, fmt.Sprint(choice.Message.Role, "|", choice.Message.Content, "|", call.Function.Name, call.Function.Arguments, choice.FinishReason),
			`assistant|One moment.|tide{"port": "Cork"}tool_calls`)
		want(t, name+" call has an ID", call.ID != "", true)
		want(t, name+" usage", int(answer.Usage.CompletionTokens), len(encode(t, m, output))+1)
	}
	models, err := client.Models.List(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	want(t, "listed model", models.Data[0].ID, m.Name())
}

func TestOfficialClientOnResponses(t *testing.T) {
	m := tiny(t)
	var prompt string
	client := start(t, serve.Options{Model: m, Engine: engine.Func(func(ctx context.Context, r engine.Request) iter.Seq2[engine.Chunk, error] {
		prompt = m.Vocab().Decode(r.PromptIDs)
		if strings.Contains(prompt, "<tool_response>") {
			return tokenByToken(t, m, thoughtThenSum)(ctx, r)
		}
		return tokenByToken(t, m, thoughtAndCall)(ctx, r)
	})}).client()
	ways := map[string]func(responses.ResponseNewParams) (*responses.Response, error){
		"whole": func(p responses.ResponseNewParams) (*responses.Response, error) {
			return client.Responses.New(t.Context(), p)
		},
		"streamed": func(p responses.ResponseNewParams) (*responses.Response, error) {
			stream := client.Responses.NewStreaming(t.Context(), p)
			defer stream.Close()
			var text string
			var last responses.Response
			for stream.Next() {
				switch event := stream.Current().AsAny().(type) {
				case responses.ResponseTextDeltaEvent:
					text += event.Delta
				case responses.ResponseCompletedEvent:
					last = event.Response
				}
			}
			want(t, "joined deltas", text, last.OutputText())
			return &last, stream.Err()
		},
	}
	for name, ask := range ways {
		params := responses.ResponseNewParams{
			Model: "tiny-model", Instructions: openai.String("Be brief."),
			Input: responses.ResponseNewParamsInputUnion{OfString: openai.String("High tide?")},
			Tools: []responses.ToolUnionParam{responses.ToolParamOfFunction("tide", map[string]any{"type": "object"}, false)},
		}
		called, err := ask(params)
		if err != nil || len(called.Output) != 2 {
			t.Fatalf("%s: got %v, %v", name, called, err)
		}
		call := called.Output[1].AsFunctionCall()
		want(t, name, called.Output[0].AsReasoning().Content[0].Text+" "+call.Name+call.Arguments, `look tide{"port": "Cork"}`)

		params.PreviousResponseID, params.Instructions = openai.String(called.ID), openai.String("")
		result := responses.ResponseInputItemFunctionCallOutputParam{CallID: openai.String(call.CallID)}
		result.Output.OfString = openai.String("at noon")
		params.Input = responses.ResponseNewParamsInputUnion{OfInputItemList: responses.ResponseInputParam{{OfFunctionCallOutput: &result}}}
		answered, err := ask(params)
		if err != nil {
			t.Fatal(err)
		}
		want(t, name, answered.OutputText()+string(answered.Status), "It is 9.completed")
		want(t, "the earlier turn is in the prompt", strings.Contains(prompt, "High tide?<|im_end|>\n<|im_start|>assistant\n"+thoughtAndCall), true)
		want(t, "the instructions are inherited", strings.Contains(prompt, "Be brief."), false)
		want(t, "reasoning tokens", int(answered.Usage.OutputTokensDetails.ReasoningTokens), len(encode(t, m, "add")))
	}
}

func TestTwoHundredStreamsGetTheirOwnAnswers(t *testing.T) {
	const streams = 200
	m := tiny(t)
	var arrived, done sync.WaitGroup
	arrived.Add(streams)
	number := regexp.MustCompile(`number \d+`)
	client := start(t, serve.Options{Model: m, Engine: engine.Func(func(ctx context.Context, r engine.Request) iter.Seq2[engine.Chunk, error] {
		arrived.Done()
		arrived.Wait() // so that all of them run at once
		own := number.FindString(m.Vocab().Decode(r.PromptIDs))
		return tokenByToken(t, m, "<think>\nfor "+own+"\n</think>\n\nThis is "+own+".")(ctx, r)
	})}).client()
	for i := range streams {
		done.Go(func() {
			params := asking(fmt.Sprint("I am number ", i))
			params.SetExtraFields(map[string]any{"session_id": fmt.Sprint("s", i%7)})
			answer, err := streamedChat(t.Context(), client, params)
			if err != nil {
				t.Error(err)
				return
			}
			want(t, "answer", answer.Choices[0].Message.Content, fmt.Sprint("This is number ", i, "."))
		})
	}
	done.Wait()
}
