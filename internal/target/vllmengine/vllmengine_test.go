package vllmengine

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/internal/server/engine"
	"github.com/tokenzero/tokenzero/internal/target/script"
	"github.com/tokenzero/tokenzero/internal/wire/httpjson"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

var question = chat.Request{Messages: []chat.Message{{Role: "user", Content: new("When?")}}}

func streamed(ids []int, lengths ...int) script.Script {
	return script.Script{Request: question, IDs: ids, Route: openai.ChatRoute, Stream: true, ChunkLengths: lengths}
}

func TestRenderShowsWhatTheEngineIsGiven(t *testing.T) {
	type members struct { // a struct keeps its order
		Z string `msgpack:"z"`
		A string `msgpack:"a"`
	}
	m := &mock{}
	f := m.mustOpen(t)
	rendered, err := f.Render(t.Context(), question)
	if got := fmt.Sprint(rendered.PromptIDs, rendered.StopIDs, rendered.Grammar, err); got != "[7 300] [1 2] <nil> <nil>" {
		t.Errorf("with the prompt in the request: got %s", got)
	}

	m = &mock{frame: idBytes(5, 70000, 6), edit: func(fields []any) {
		fields[fieldPrompt], fields[fieldReasoningEnded] = []any{"<i4", []int{3}, 1}, false
		fields[fieldSampling].(map[string]any)["structured_outputs"] = map[string]any{"regex": nil, "json": map[string]any{"const": members{"1", "2"}}}
	}}
	rendered, err = m.mustOpen(t).Render(t.Context(), question)
	if err != nil || fmt.Sprint(rendered.PromptIDs) != "[5 70000 6]" || rendered.Grammar.Coverage != grammar.FinalOutputOnly ||
		!strings.Contains(rendered.Grammar.Format.Value().String(), `{"z":"1","a":"2"}`) {
		t.Errorf("with the prompt in a frame and a grammar: got %+v, %v", rendered, err)
	}
}

func TestChunkBordersAreKeptAndVerified(t *testing.T) {
	for name, m := range map[string]*mock{"kept": {}, "merged unless in step": {merges: true}} {
		f := m.mustOpen(t)
		played, err := f.Play(t.Context(), streamed([]int{10, 11, 12, 13, mockEOS}, 1, 3, 1))
		if err != nil || played.Message.ContentText() != "[10][11 12 13][1]" || !played.Chunked || played.FinishReason != "stop" || f.merges != m.merges {
			t.Errorf("%s: got %q, verified %t, %v", name, played.Message.ContentText(), played.Chunked, err)
		}
	}
	hidden := streamed([]int{10, 11, mockEOS}, 1, 2)
	hidden.Request.IncludeReasoning = new(false) // vLLM then sends no IDs
	if played, err := (&mock{hidesIDs: true}).mustOpen(t).Play(t.Context(), hidden); err != nil || played.Chunked || !played.Followed {
		t.Errorf("without IDs in the stream: verified %t, followed %t, %v", played.Chunked, played.Followed, err)
	}
}

func TestAnOutputEndsAsInTheEngine(t *testing.T) {
	f := (&mock{}).mustOpen(t)
	played, err := f.Play(t.Context(), streamed([]int{10, mockStop}, 1, 1))
	if last := played.Events[len(played.Events)-1].String(); err != nil || !strings.Contains(last, `"token_ids":[2],"finish_reason":"stop","stop_reason":2`) {
		t.Errorf("on a stop token other than EOS: got %s, %v", last, err)
	}
	if _, err := f.Play(t.Context(), streamed([]int{10, mockStop, 11, mockEOS}, 4)); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("a script that goes on after a stop token: got %v", err)
	}
	routes := f.Before(engine.Playback{Cases: []cases.Case{{IDs: []int{10, 11, 12, mockEOS}}}})
	events, err := routes.Post(t.Context(), openai.ChatRoute, question.Value().With("max_tokens", chat.Int(2)).With("stream", chat.Bool(true)))
	if answer, _ := openai.ReadChat(0, events...); err != nil || fmt.Sprint(answer.IDs) != "[10 11]" || !answer.Cut() {
		t.Errorf("under max_tokens: got %+v, %v", answer, err)
	}
}

func TestARequestForLogprobsIsNotBlamedOnTheServer(t *testing.T) {
	f := (&mock{edit: func(fields []any) { fields[fieldSampling].(map[string]any)["logprobs"] = 0 }}).mustOpen(t)
	routes := f.Before(engine.Playback{Cases: []cases.Case{{IDs: []int{10, mockEOS}}}})
	if _, err := routes.Post(t.Context(), openai.ChatRoute, question.Value().With("stream", chat.Bool(true))); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
}

func TestAnAbortEndsAGeneration(t *testing.T) {
	f := (&mock{}).mustOpen(t)
	ctx, leave := context.WithCancel(t.Context())
	aborted := make(chan struct{})
	_, err := f.post(ctx, openai.ChatRoute, question.Value(), nil, func(ctx context.Context, _ request, _ sender) {
		leave()
		<-ctx.Done()
		close(aborted)
	})
	<-aborted
	if !errors.Is(err, context.Canceled) || f.link.Load().ctx.Err() != nil {
		t.Errorf("got %v, and the link has %v", err, f.link.Load().ctx.Err())
	}
}

func TestAnotherClientDoesNotWait(t *testing.T) {
	m := &mock{}
	m.mustOpen(t)
	for event, err := range (httpjson.Server{URL: m.url}).Stream(t.Context(), openai.ChatRoute, question.Value()) {
		if answer, _ := openai.ReadChat(0, event); err == nil && answer.FinishReason == "abort" {
			return
		}
	}
	t.Error("a request that is not ours got no abort")
}

func TestUtilityCallsAreAnswered(t *testing.T) {
	m := &mock{}
	m.mustOpen(t)
	m.tell(callUtility, pack([]any{0, uint64(1<<63 + 5), "get_supported_tasks", []any{}}))
	if got := fmt.Sprint(<-m.utilities); got != "[9223372036854775813 <nil> [<nil> [generate]]]" {
		t.Errorf("got %s", got)
	}
}

func wantCannotRun(t *testing.T, err error, cause string) {
	t.Helper()
	if !errors.Is(err, frontend.ErrUnavailable) || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), Version) {
		t.Errorf("got %v, want an error that ends the run, says %q and names the version", err, cause)
	}
}

func TestAFrontEndThatNeverConnects(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	options := frontend.HTTPOptions{URL: "http://" + silent.Addr().String(), Timeout: 100 * time.Millisecond}
	_, err = Open(t.Context(), testmodel.Tiny(t), silent.Addr().String(), options)
	wantCannotRun(t, err, "no answer within")
	_ = silent.Close()
	closed, _ := testenv.ClosedPort(t)
	options.URL = "http://" + closed
	_, err = Open(t.Context(), testmodel.Tiny(t), closed, options)
	wantCannotRun(t, err, "no front end waited for an engine")
	if _, err = Open(t.Context(), testmodel.Tiny(t), "8401", options); err == nil || !strings.Contains(err.Error(), "wants HOST:PORT") {
		t.Errorf("a bare port: got %v", err)
	}
}

func TestAnotherVersionOfTheProtocol(t *testing.T) {
	for cause, m := range map[string]*mock{
		"names no input and output addresses": {invitation: map[string]any{"input_address": "unknown"}},
		"not an array of 32-bit token IDs":    {edit: func(fields []any) { fields[fieldPrompt] = "seven" }},
		"neither in the request nor":          {edit: func(fields []any) { fields[fieldPrompt] = []any{"uint32", []int{1}, 9} }},
		"are not a map":                       {edit: func(fields []any) { fields[fieldSampling] = msgpack.RawMessage{0x90} }},
		"API server 3 of 1":                   {edit: func(fields []any) { fields[fieldClient] = 3 }},
	} {
		_, err := m.open(t)
		wantCannotRun(t, err, cause)
	}
}

func TestAFrontEndThatExits(t *testing.T) {
	m := &mock{}
	f := m.mustOpen(t)
	if !strings.Contains(f.Farewell, "vllm-rs serve '/models/m'") {
		t.Errorf("the farewell is %q", f.Farewell)
	}
	_ = m.input.Close()
	<-f.link.Load().ctx.Done()
	_, err := f.Render(t.Context(), question)
	wantCannotRun(t, err, "closed the connection")
}
