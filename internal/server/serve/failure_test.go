package serve_test

import (
	"context"
	"errors"
	"iter"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/responses"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/server/engine"
	"github.com/tokenzero/tokenzero/internal/server/serve"
	"github.com/tokenzero/tokenzero/model"
)

const (
	parsed   = `"chat_request": {` + question + `}`
	streamed = parsed + `, "stream": true, "prompt_token_ids": [1]`
	batched  = `"messages": [[{"role": "user", "content": "Hi"}]]`
)

var refusals = []struct {
	route, members string
	status         int
	message        string
}{
	{chatRoute, `"messages": `, 400, "the body is not JSON"},
	{chatRoute, `"messages": []`, 400, "messages: is missing"},
	{chatRoute, `"messages": [{"role": "pilot"}]`, 400, "unknown role pilot"},
	{chatRoute, question + `, "model": "other"`, 404, `"other" does not exist`},
	{chatRoute, question + `, "max_tokens": 0`, 400, "max_tokens: want an integer from 1, got 0"},
	{chatRoute, question + `, "temperature": "1"`, 400, "temperature: want a number from 0 to 2"},
	{chatRoute, question + `, "stream": 1`, 400, "stream: want true or false"},
	{chatRoute, question + `, "stop": [""]`, 400, "stop: want"},
	{chatRoute, question + `, "top_logprobs": 2`, 400, "top_logprobs: is not supported"},
	{chatRoute, question + `, "bad_words": ["tide"]`, 400, "bad_words: is not supported"},
	{chatRoute, question + `, "allowed_token_ids": [1]`, 400, "allowed_token_ids: is not supported"},
	{chatRoute, question + `, "stop_token_ids": [99999]`, 400, "stop_token_ids: the token ID 99999 is outside"},
	{responsesRoute, input + `, "stop_token_ids": ["x"]`, 400, "stop_token_ids[0]: want a token ID"},
	{chatRoute, question + `, "tool_choice": "required"`, 400, "there are no tools"},
	{chatRoute, question + `, "session_id": "a b"`, 400, "session_id: want"},
	{chatRoute, question + `, "session_id": "a", "n": 2`, 400, "n: must be 1"},
	{chatRoute, question + `, "stream": true, "chat_template_kwargs": {"return_reasoning": null}`, 400, "return_reasoning: want true or false"},
	{chatRoute, `"messages": [{"role": "user", "content": "` + strings.Repeat("~", 500) + `"}]`, 400, "the limit with the answer is 400"},
	{chatRoute, `"user": "` + strings.Repeat("x", 5000) + `"`, 413, "larger than the limit of 4096"},
	{chatRoute + "/batch", question, 400, "messages[0]: want a conversation"},
	{chatRoute + "/batch", `"messages": [[]]`, 400, "messages[0]: want a conversation"},
	{chatRoute + "/batch", `"messages": [[{"role": "user"}], [{}]]`, 400, "in conversation 1"},
	{chatRoute + "/batch", batched + `, "n": 2`, 400, "n: must be 1"},
	{chatRoute + "/batch", batched + `, "use_beam_search": true`, 400, "use_beam_search"},
	{chatRoute + "/batch", batched + `, "tool_choice": "auto"`, 400, "tool_choice"},
	{chatRoute + "/batch", batched + `, "stream": true`, 400, "stream"},
	{chatRoute + "/batch", batched + "," + tideTool, 400, "tools"},
	{responsesRoute, input + `, "max_output_tokens": -1`, 400, "max_output_tokens: want"},
	{responsesRoute, `"input": []`, 400, "input: want"},
	{responsesRoute, `"input": [{"type": "computer_call"}]`, 400, "is not supported"},
	{responsesRoute, input + `, "previous_response_id": "resp_0"`, 404, "does not exist"},
	{derenderRoute, parsed, 400, "generate_response: want"},
	{derenderRoute, `"generate_response": {"choices": [{"token_ids": [1]}]}`, 400, "chat_request: is missing"},
	{derenderRoute, parsed + `, "generate_response": {"choices": [{"token_ids": [-1]}]}`, 400, "token_ids[0]: want a token ID"},
	{derenderRoute, parsed + `, "generate_response": {"choices": [{"token_ids": [99999]}]}`, 400, "outside the vocabulary"},
	{derenderRoute, parsed + `, "generate_response": {"choices": [{"token_ids": []}]}`, 400, "has no token_ids"},
	{derenderRoute, parsed + `, "generate_response": {"output_mode": "text", "choices": []}`, 400, "output_mode"},
	{derenderRoute, parsed + `, "prompt_token_ids": [` + strings.Repeat("1,", 400) + `1]`, 400, "more than the limit of 400"},
	{derenderRoute, parsed + `, "stream": true, "generate_chunk": {"choices": [{"token_ids": [1]}]}`, 400, "prompt_token_ids: is missing"},
	{derenderRoute, streamed + `, "generate_chunk": {"choices": [{}, {}]}`, 400, "at most one choice"},
	{derenderRoute, streamed + `, "generate_chunk": {"choices": []}, "stream_state": {"output_token_ids": [1], "output_chunk_lens": [2, -1]}`, 400, "must be positive"},
	{derenderRoute, streamed + `, "generate_chunk": {"choices": []}, "chat_request": {` + question + `, "stop": "x"}`, 400, "no stop strings"},
	{"/v1/sessions/a%20b/reset", ``, 400, "session_id: want"},
	{"/v1/models", ``, 405, "takes GET"},
	{"/v1/embeddings", ``, 404, "no route"},
}

func TestBadRequestsGetOpenAIErrorsAndNoGeneration(t *testing.T) {
	m := tiny(t)
	s := start(t, serve.Options{Model: m, MaxBodyBytes: 4096, MaxModelLen: 400, Engine: watched(writes(t, m, "9"), func(r engine.Request) {
		t.Errorf("the engine was asked for %s", r.Chat.Value())
	})})
	for _, c := range refusals {
		status, body := s.send(http.MethodPost, c.route, "{"+c.members+"}")
		failure := chat.MustParse(body).Get("error")
		if status != c.status || !strings.Contains(failure.Get("message").Text(), c.message) || failure.Get("type").Text() != "invalid_request_error" {
			t.Errorf("%s %.200s:\n got %d %s\nwant %d and %q", c.route, c.members, status, body, c.status, c.message)
		}
	}
	for route, wanted := range map[string]string{chatRoute: `"invalid_value"`, chatRoute + "/render": "400"} {
		_, body := s.send(http.MethodPost, route, "{"+question+`, "chat_template_kwargs": {"return_reasoning": "no"}}`)
		failure := chat.MustParse(body).Get("error")
		want(t, route, failure.Get("param").Text()+" "+failure.Get("code").String(), "chat_template_kwargs.return_reasoning "+wanted)
	}
}

// FuzzRequests demands that no body is the server's fault.
func FuzzRequests(f *testing.F) {
	routes := []string{chatRoute, chatRoute + "/batch", chatRoute + "/render", derenderRoute, responsesRoute}
	for i := range routes {
		for _, c := range refusals {
			if c.route == routes[i] {
				f.Add(uint8(i), "{"+c.members+"}")
			}
		}
		f.Add(uint8(i), "{"+question+","+tideTool+`, "session_id": "s", "stop": "9", "logprobs": true, "input": [{"type": "reasoning", "summary": []},
			{"type": "function_call", "name": "tide", "arguments": "{}"}, {"type": "function_call_output", "output": "x"}], `+streamed+`,
			"generate_chunk": {"choices": [{"token_ids": [5], "finish_reason": "stop", "logprobs": {"content": [{"logprob": -1}]}}]}}`)
	}
	m := tiny(f)
	shipped, err := engine.Shipped(m, []int{7})
	if err != nil {
		f.Fatal(err)
	}
	server := newServer(f, serve.Options{Model: m, Engine: shipped})
	f.Fuzz(func(t *testing.T, route uint8, body string) {
		w := httptest.NewRecorder()
		server.ServeHTTP(w, httptest.NewRequest(http.MethodPost, routes[int(route)%len(routes)], strings.NewReader(body)))
		if _, err := chat.Parse(w.Body.Bytes()); w.Code >= 500 || err != nil && w.Header().Get("Content-Type") != "text/event-stream" {
			t.Errorf("got %d %s", w.Code, w.Body)
		}
	})
}

// stalling writes one word, and then does what then says.
func stalling(t testing.TB, m *model.Model, then func(context.Context) (engine.Chunk, error)) engine.Func {
	return func(ctx context.Context, _ engine.Request) iter.Seq2[engine.Chunk, error] {
		return func(yield func(engine.Chunk, error) bool) {
			if yield(engine.Chunk{IDs: encode(t, m, "It is")}, nil) {
				yield(then(ctx))
			}
		}
	}
}

func TestADyingEngineIsNoCleanFinish(t *testing.T) {
	m := tiny(t)
	for name, last := range map[string]func(context.Context) (engine.Chunk, error){
		"error":     func(context.Context) (engine.Chunk, error) { return engine.Chunk{}, errors.New("out of memory") },
		"silence":   func(context.Context) (engine.Chunk, error) { return engine.Chunk{}, nil },
		"abort":     func(context.Context) (engine.Chunk, error) { return engine.Chunk{FinishReason: "abort"}, nil },
		"alien IDs": func(context.Context) (engine.Chunk, error) { return engine.Chunk{IDs: []int{1 << 20}}, nil },
	} {
		s := start(t, serve.Options{Model: m, Engine: stalling(t, m, last)})
		_, err := s.client().Chat.Completions.New(t.Context(), asking("4+5?"))
		failure, ok := errors.AsType[*openai.Error](err)
		want(t, name+": whole is a 502", ok && failure.StatusCode == http.StatusBadGateway && failure.Code == "engine_error", true)

		events := s.stream(chatRoute, question)
		want(t, name+": chat", brief(joined(t, events))+events[len(events)-1].Get("error").Get("code").Text(), `C "It is" engine_error`)
		_, err = streamedChat(t.Context(), s.client(), asking("4+5?"))
		want(t, name+": the client's chat stream fails", err != nil, true)

		events = s.stream(responsesRoute, input)
		want(t, name+": Responses", outline(events[4:]), "output_text.delta/0/0 failed error")
		status, _ := s.send(http.MethodPost, responsesRoute, `{`+input+`, "previous_response_id": `+events[0].Get("response").Get("id").String()+`}`)
		want(t, name+": a failed response is not stored", status, http.StatusNotFound)
		stream := s.client().Responses.NewStreaming(t.Context(), responses.ResponseNewParams{Input: responses.ResponseNewParamsInputUnion{OfString: openai.String("Hi")}})
		for stream.Next() {
		}
		want(t, name+": the client's Responses stream fails", stream.Err() != nil, true)
	}
}

func TestALeavingClientCancelsAndFreesItsSlot(t *testing.T) {
	m := tiny(t)
	cancelled := make(chan struct{})
	s := start(t, serve.Options{Model: m, MaxConcurrent: 1, Engine: stalling(t, m, func(ctx context.Context) (engine.Chunk, error) {
		<-ctx.Done()
		close(cancelled)
		return engine.Chunk{}, ctx.Err()
	})})
	stream := s.client().Chat.Completions.NewStreaming(t.Context(), asking("4+5?"))
	want(t, "first chunk", stream.Next(), true)
	render := func() int { status, _ := s.send(http.MethodPost, chatRoute+"/render", "{"+question+"}"); return status }
	want(t, "beyond the limit", render(), http.StatusTooManyRequests)
	status, _ := s.send(http.MethodGet, "/health", "")
	want(t, "health meanwhile", status, http.StatusOK)
	stream.Close()
	<-cancelled
	for render() != http.StatusOK { // the test's timeout ends this if the slot is lost
		time.Sleep(time.Millisecond)
	}
}

func TestAnEndlessEngineStopsAtTheModelLength(t *testing.T) {
	m := tiny(t)
	s := start(t, serve.Options{Model: m, MaxModelLen: 50, Engine: engine.Func(func(context.Context, engine.Request) iter.Seq2[engine.Chunk, error] {
		return func(yield func(engine.Chunk, error) bool) {
			for yield(engine.Chunk{IDs: encode(t, m, "and so on ")}, nil) {
			}
		}
	})})
	answer := s.post(chatRoute, question)
	want(t, "end", first(answer).Get("finish_reason").Text()+answer.Get("usage").Get("total_tokens").String(), "length50")
}

func TestStoredResponsesAreBounded(t *testing.T) {
	m := tiny(t)
	s := start(t, serve.Options{Model: m, MaxStoredResponses: 1, Engine: writes(t, m, "9")})
	var ids []string
	for _, store := range []string{"true", "null", "false"} {
		ids = append(ids, s.post(responsesRoute, input, `"store": `+store).Get("id").String())
	}
	for i, wanted := range []int{404, 200, 404} {
		status, _ := s.send(http.MethodPost, responsesRoute, `{`+input+`, "store": false, "previous_response_id": `+ids[i]+`}`)
		want(t, "status", status, wanted)
	}
}

func TestDraining(t *testing.T) {
	m := tiny(t)
	for _, finishes := range []bool{true, false} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		ctx, terminate := context.WithCancel(t.Context())
		options := serve.Options{Model: m, Engine: stalling(t, m, func(running context.Context) (engine.Chunk, error) {
			terminate()
			for { // until it takes no new connection
				conn, err := net.Dial("tcp", listener.Addr().String())
				if err != nil {
					break
				}
				conn.Close()
			}
			if !finishes {
				<-running.Done()
			}
			return engine.Chunk{IDs: encode(t, m, " 9"), FinishReason: "stop"}, running.Err()
		})}
		if !finishes {
			options.DrainTimeout = time.Millisecond
		}
		server, ended := newServer(t, options), make(chan error)
		go func() { ended <- server.Serve(ctx, listener) }()
		events := site{t, "http://" + listener.Addr().String()}.stream(chatRoute, question)
		got := brief(joined(t, events)) + events[len(events)-1].Get("error").Get("code").Text()
		want(t, "stream", got, map[bool]string{true: `C "It is 9" stop`, false: `C "It is" shutting_down`}[finishes])
		want(t, "Serve", <-ended, nil)
	}
}
