package puppeteer_test

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/target/puppet"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/replay"
	"github.com/tokenzero/tokenzero/vocab"
)

// server is our own front end before a puppet, with only a chat route and with faults to order.
type server struct {
	alterRequest func(*chat.Request)
	alterReply   func(reply *frontend.Reply, streamed bool)
	// forbids is a further rule of the grammar.
	forbids     func(before, token string) bool
	crashes     func(text string) bool
	hidesTokens bool
	realModel   bool
	// shows is a GBNF that the server says it applies, as llama-server does with -v.
	shows string
	// dropsGrammar says of a request that it gets no grammar after all.
	dropsGrammar func(chat.Request) bool
	rowLength    int // 512 by default
	context      int // in tokens, or 0 for no limit

	model    *model.Model
	words    []vocab.Token
	compiler *replay.Compiler
	grammars sync.Map
}

func (s *server) start(t *testing.T, m *model.Model) *frontend.HTTP {
	s.model, s.words, s.compiler = m, must(puppet.New(m)).Words(), must(replay.NewCompiler(m.Vocab(), m.StopIDs(), nil))
	t.Cleanup(s.compiler.Close)
	mux := http.NewServeMux()
	mux.HandleFunc("/v1/models", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"data":[{"id":"m"}]}`) })
	mux.HandleFunc(openai.ChatRoute, s.answer)
	if s.shows != "" {
		mux.HandleFunc("/apply-template", s.applyTemplate)
		mux.HandleFunc("/tokenize", s.tokenize)
	}
	listening := httptest.NewServer(mux)
	t.Cleanup(listening.Close)
	return must(frontend.NewHTTP(t.Context(), m, frontend.HTTPOptions{URL: listening.URL}))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// wanted does what the weights do: it reads one digit from each row of the script.
func (s *server) wanted(prompt []int, step int) (id int) {
	if s.realModel {
		return s.words[step%2].ID
	}
	rows := 2
	for len(s.words)*len(s.words) < s.model.Vocab().Size() && rows < 4 {
		rows *= 2
	}
	for row := rows - 1; row >= 0; row-- {
		digit := 0
		if at := len(prompt) - (rows-row)*cmp.Or(s.rowLength, 512) + step; at >= 0 && at < len(prompt) {
			digit = max(0, slices.IndexFunc(s.words, func(t vocab.Token) bool { return t.ID == prompt[at] }))
		}
		id = id*len(s.words) + digit
	}
	return id % s.model.Vocab().Size()
}

func (s *server) generate(rendered frontend.Rendered, limit int) (ids []int, finish string) {
	v := s.model.Vocab()
	var matcher *replay.Matcher
	if g := rendered.Grammar; g != nil {
		compiled, _ := s.grammars.LoadOrStore(g.Format.Value().String(), sync.OnceValue(func() *replay.Grammar { return must(s.compiler.Compile(g.Format)) }))
		matcher = compiled.(func() *replay.Grammar)().NewMatcher()
		defer matcher.Close()
	}
	for len(ids) < limit {
		id := s.wanted(rendered.PromptIDs, len(ids))
		for s.forbids != nil && s.forbids(v.Decode(ids), v.Text(id)) || matcher != nil && !must(matcher.Accept(id)) {
			id = (id + 1) % v.Size()
		}
		ids = append(ids, id)
		if slices.Contains(s.model.StopIDs(), id) {
			return ids, "stop"
		}
	}
	return ids, "length"
}

func (s *server) answer(w http.ResponseWriter, r *http.Request) {
	body := must(chat.Parse(must(io.ReadAll(r.Body))))
	request, err := chat.DecodeRequest(body)
	if err == nil && s.alterRequest != nil {
		s.alterRequest(&request)
	}
	ours := frontend.Builtin{Model: s.model}
	var rendered frontend.Rendered
	if err == nil {
		rendered, err = ours.Render(r.Context(), request)
	}
	if s.context > 0 && len(rendered.PromptIDs) > s.context {
		err = errors.New("the request exceeds the available context size")
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if s.dropsGrammar != nil && s.dropsGrammar(request) {
		rendered.Grammar = nil
	}
	limit, _ := body.Get("max_tokens").Int()
	ids, finish := s.generate(rendered, min(max(limit, 1), 600))
	if s.crashes != nil && s.crashes(s.model.Vocab().Decode(ids)) {
		http.Error(w, "the parser gave up", http.StatusInternalServerError)
		return
	}
	reply := must(ours.Derender(r.Context(), frontend.Output{Request: request, PromptIDs: rendered.PromptIDs, IDs: ids, FinishReason: finish}))
	streamed := body.Get("stream").True()
	if s.alterReply != nil {
		s.alterReply(&reply, streamed)
	}
	choice, message := chat.Object().With("finish_reason", chat.String(reply.FinishReason)), reply.Message.Value()
	if body.Get("logprobs").True() && !s.hidesTokens {
		choice = choice.With("logprobs", chat.Object().With("content", chat.ArrayOf(ids, func(id int) chat.Value {
			return chat.Object().With("token", chat.String(strings.ToValidUTF8(s.model.Vocab().Text(id), "\uFFFD")))
		})))
	}
	format, part := "%s", "message"
	if streamed {
		index := -1
		format, part = "data: %s\n\ndata: [DONE]\n\n", "delta"
		message = message.With("tool_calls", chat.ArrayOf(message.Get("tool_calls").Items(), func(call chat.Value) chat.Value {
			index++
			return call.With("index", chat.Int(index))
		}))
		w.Header().Set("Content-Type", "text/event-stream")
	}
	usage := chat.Object().With("prompt_tokens", chat.Int(len(rendered.PromptIDs))).With("completion_tokens", chat.Int(len(ids)))
	answer := chat.Object().With("choices", chat.Array(choice.With(part, message))).With("usage", usage)
	if s.shows != "" {
		verbose := chat.Object().With("generation_settings", chat.Object().With("grammar", chat.String(s.shows)))
		answer = answer.With("__verbose", verbose.With("tokens", chat.ArrayOf(ids, chat.Int)))
	}
	fmt.Fprintf(w, format, answer)
}

func (s *server) applyTemplate(w http.ResponseWriter, r *http.Request) {
	request := must(chat.DecodeRequest(must(chat.Parse(must(io.ReadAll(r.Body))))))
	prompt, err := s.model.Prompt(request)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	fmt.Fprint(w, chat.Object().With("prompt", chat.String(prompt.Text)))
}

func (s *server) tokenize(w http.ResponseWriter, r *http.Request) {
	text := must(chat.Parse(must(io.ReadAll(r.Body)))).Get("content").Text()
	fmt.Fprint(w, chat.Object().With("tokens", chat.ArrayOf(must(s.model.Encode(text)), chat.Int)))
}
