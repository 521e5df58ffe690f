package serve_test

import (
	"context"
	"io"
	"iter"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/internal/server/engine"
	"github.com/tokenzero/tokenzero/internal/server/serve"
	"github.com/tokenzero/tokenzero/internal/wire/sse"
	"github.com/tokenzero/tokenzero/model"
)

const (
	chatRoute      = "/v1/chat/completions"
	responsesRoute = "/v1/responses"
	question       = `"messages": [{"role": "user", "content": "4+5?"}]`
	tideTool       = `"tools": [{"type": "function", "function": {"name": "tide", "parameters": {"type": "object"}}}]`
	thoughtThenSum = "<think>\nadd\n</think>\n\nIt is 9."
	thoughtAndCall = "<think>\nlook\n</think>\n\n<tool_call>\n{\"name\": \"tide\", \"arguments\": {\"port\": \"Cork\"}}\n</tool_call>"
)

func tiny(t testing.TB) *model.Model {
	return testmodel.Open(t, testenv.TinyModel(), model.Options{Family: "qwen3"})
}

func realModel(t testing.TB, name string) *model.Model {
	return testmodel.Open(t, name, model.Options{Dir: testenv.Models(t)})
}

// tinyK2 is K2's format on the committed tokenizer.
func tinyK2(t testing.TB) *model.Model {
	source, err := os.ReadFile(filepath.Join(testenv.Root(), "model", "k2_horizon.jinja"))
	if err != nil {
		t.Fatal(err)
	}
	return testmodel.Open(t, testenv.TinyModel(), model.Options{Family: "k2_horizon", Template: strings.ReplaceAll(string(source), "<|ifm|im_", "<|im_")})
}

func encode(t testing.TB, m *model.Model, text string) []int {
	t.Helper()
	ids, err := m.Encode(text)
	if err != nil {
		t.Error(err)
	}
	return ids
}

// writes returns an engine that writes each piece as one chunk, with the stop token in
// the last. The log probability of the token at index i is -i.
func writes(t testing.TB, m *model.Model, pieces ...string) engine.Func {
	return ending(t, m, "stop", pieces...)
}

func ending(t testing.TB, m *model.Model, reason string, pieces ...string) engine.Func {
	return func(context.Context, engine.Request) iter.Seq2[engine.Chunk, error] {
		return func(yield func(engine.Chunk, error) bool) {
			written := 0
			for i, piece := range pieces {
				chunk := engine.Chunk{IDs: encode(t, m, piece)}
				if i == len(pieces)-1 {
					chunk.FinishReason = reason
					if reason == "stop" {
						chunk.IDs = append(chunk.IDs, m.StopIDs()[0])
					}
				}
				for range chunk.IDs {
					chunk.Logprobs = append(chunk.Logprobs, -float64(written))
					written++
				}
				if !yield(chunk, nil) {
					return
				}
			}
		}
	}
}

// tokenByToken is writes with one token a chunk.
func tokenByToken(t testing.TB, m *model.Model, text string) engine.Func {
	var pieces []string
	for _, id := range encode(t, m, text) {
		pieces = append(pieces, m.Vocab().Text(id))
	}
	return writes(t, m, append(pieces, "")...)
}

// watched passes each request to see, and then to e.
func watched(e engine.Engine, see func(engine.Request)) engine.Func {
	return func(ctx context.Context, request engine.Request) iter.Seq2[engine.Chunk, error] {
		see(request)
		return e.Generate(ctx, request)
	}
}

type site struct {
	t   testing.TB
	url string
}

func newServer(t testing.TB, options serve.Options) *serve.Server {
	t.Helper()
	server, err := serve.New(options)
	if err != nil {
		t.Fatal(err)
	}
	return server
}

func start(t testing.TB, options serve.Options) site {
	t.Helper()
	listening := httptest.NewServer(newServer(t, options))
	t.Cleanup(listening.Close)
	return site{t, listening.URL}
}

func (s site) client() *openai.Client {
	return new(openai.NewClient(option.WithBaseURL(s.url+"/v1"), option.WithAPIKey("none"), option.WithMaxRetries(0)))
}

// send returns the status and the body. Headers come as name and value.
func (s site) send(method, route, body string, headers ...string) (int, string) {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+route, strings.NewReader(body))
	if err != nil {
		s.t.Fatal(err)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		s.t.Fatal(err)
	}
	return response.StatusCode, string(data)
}

// post sends the members of an object, and demands 200.
func (s site) post(route string, members ...string) chat.Value {
	s.t.Helper()
	return chat.MustParse(s.ok(route, members...))
}

func (s site) ok(route string, members ...string) string {
	s.t.Helper()
	status, body := s.send(http.MethodPost, route, "{"+strings.Join(members, ",")+"}")
	if status != http.StatusOK {
		s.t.Fatalf("%s answered %d: %s", route, status, body)
	}
	return body
}

// stream returns the events of a streamed request. [DONE] becomes a JSON string.
func (s site) stream(route string, members ...string) (events []chat.Value) {
	s.t.Helper()
	for event, err := range sse.Read(strings.NewReader(s.ok(route, append(members, `"stream": true`)...))) {
		if err != nil {
			s.t.Fatal(err)
		}
		if string(event.Data) == sse.Done {
			events = append(events, chat.String(sse.Done))
		} else {
			events = append(events, chat.MustParse(string(event.Data)))
		}
	}
	return events
}

func first(answer chat.Value) chat.Value { return answer.Get("choices").Items()[0] }

// joined adds a chat stream up to one choice, as a client does.
func joined(t testing.TB, events []chat.Value) chat.Value {
	var deltas []chat.Delta
	choice := chat.Object()
	for _, event := range events {
		for _, piece := range event.Get("choices").Items() {
			var delta chat.Delta
			if err := delta.UnmarshalJSON([]byte(piece.Get("delta").String())); err != nil {
				t.Error(err)
			}
			deltas = append(deltas, delta)
			if piece.Get("finish_reason").Given() {
				choice = choice.With("finish_reason", piece.Get("finish_reason"))
			}
		}
	}
	return choice.With("message", chat.Join(deltas).Value())
}

// brief spells a choice as `R "add" C "9" tide {} stop`, without what is null or absent.
func brief(choice chat.Value) string {
	m, text := choice.Get("message"), ""
	for _, part := range [][2]string{{"R ", "reasoning"}, {"C ", "content"}} {
		if v := m.Get(part[1]); v.Given() {
			text += part[0] + v.String() + " "
		}
	}
	for _, call := range m.Get("tool_calls").Items() {
		text += call.Get("function").Get("name").Text() + " " + call.Get("function").Get("arguments").Text() + " "
	}
	return text + choice.Get("finish_reason").Text()
}

func want[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func list(ids []int) string { return chat.ArrayOf(ids, chat.Int).String() }

// forEachModel runs a test on the committed model, whose tokenizer is not its family's, and on every shipped one.
func forEachModel(t *testing.T, test func(*testing.T, *model.Model)) {
	t.Run("tiny", func(t *testing.T) { test(t, tiny(t)) })
	for _, f := range family.All() {
		for _, name := range f.Models {
			if testenv.InGrid(name) {
				t.Run(name, func(t *testing.T) { test(t, realModel(t, name)) })
			}
		}
	}
}
