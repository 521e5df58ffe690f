package frontend_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/model"
)

const secret = "sk-not-for-reports"

var hello = chat.Request{Messages: []chat.Message{{Role: "user", Content: new("Hello.")}}}

func openTiny(t *testing.T) *model.Model {
	t.Helper()
	m, err := model.Open(t.Context(), testenv.TinyModel(), model.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.Close)
	return m
}

// listing starts a server that lists one model, and hands every other route to handler.
func listing(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/models", answering(200, `{"data": [{"id": "served"}]}`))
	mux.HandleFunc("/", handler)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server
}

func answering(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func dial(t *testing.T, server *httptest.Server, options frontend.HTTPOptions) *frontend.HTTP {
	t.Helper()
	options.URL = server.URL + "/v1/"
	h, err := frontend.NewHTTP(t.Context(), openTiny(t), options)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func bodyOf(r *http.Request) chat.Value {
	data, _ := io.ReadAll(r.Body)
	v, _ := chat.Parse(data)
	return v
}

// meaning is what a run makes of an error.
func meaning(err error) string {
	var kinds []string
	for kind, target := range map[string]error{
		"refused": frontend.ErrRefused, "unavailable": frontend.ErrUnavailable, "unsupported": errors.ErrUnsupported, "hang": context.DeadlineExceeded,
	} {
		if errors.Is(err, target) {
			kinds = append(kinds, kind)
		}
	}
	if err != nil && kinds == nil {
		return "finding"
	}
	return strings.Join(kinds, " and ")
}

func wantError(t *testing.T, err error, kind, text string) {
	t.Helper()
	if meaning(err) != kind || !strings.Contains(fmt.Sprint(err), text) {
		t.Errorf("got %q: %v\nwant %q with %q", meaning(err), err, kind, text)
	}
	if message := fmt.Sprint(err); strings.Contains(message, secret) || strings.ContainsAny(message, "\n\x1b") {
		t.Errorf("the error holds the key or a control character: %q", message)
	}
}

func TestHTTPSortsOutFaultyServers(t *testing.T) {
	for _, test := range []struct {
		name       string
		handler    http.HandlerFunc
		kind, text string
	}{
		{"400", answering(400, `{"error": {"message": "no such tool"}}`), "refused", "no such tool"},
		{"500", answering(500, "Trace:\n\x1b[2Jboom"), "finding", "500: Trace"},
		{"error under 200", answering(200, `{"error": {"message": "boom"}}`), "finding", "boom"},
		{"no model", answering(404, `{"error": {"message": "The model x does not exist."}}`), "unavailable", "does not exist"},
		{"key echoed in a 401", answering(401, "bad key "+secret), "unavailable", "TOKENZERO_API_KEY"},
		{"key echoed in a 500", answering(500, secret), "finding", "[API key]"},
		{"key echoed in nonsense", answering(200, `{"key": "`+secret+`"}`), "unavailable", "[API key]"},
		{"overloaded", answering(503, ""), "unavailable", "503"},
		{"a web page", answering(200, "<html>"), "unavailable", "not JSON"},
		{"an empty body", answering(200, ""), "unavailable", "not JSON"},
		{"other JSON", answering(200, `[]`), "unavailable", "nonsense"},
		{"a redirect", http.RedirectHandler("/login", http.StatusFound).ServeHTTP, "unavailable", "/login"},
		{"a dropped connection", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "finding", "dropped the connection"},
		{"half a body", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "100")
			fmt.Fprint(w, "{")
		}, "finding", "dropped the connection"},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			h := dial(t, listing(t, test.handler), frontend.HTTPOptions{APIKey: secret})
			output := frontend.Output{Request: hello, IDs: []int{1}}
			var calls sync.WaitGroup
			calls.Go(func() { _, err := h.Render(t.Context(), hello); wantError(t, err, test.kind, test.text) })
			calls.Go(func() { _, err := h.Derender(t.Context(), output); wantError(t, err, test.kind, test.text) })
			calls.Go(func() {
				_, err := h.DerenderStream(t.Context(), output, []int{1})
				wantError(t, err, test.kind, test.text)
			})
			calls.Wait()
		})
	}
}

func TestHTTPServerMayLackOneRouteButNotBoth(t *testing.T) {
	for _, status := range []int{404, 405, 501} {
		h := dial(t, listing(t, answering(status, `{"detail": "Not Found"}`)), frontend.HTTPOptions{})
		_, err := h.Render(t.Context(), hello)
		wantError(t, err, "unsupported", "no route")
		_, err = h.Derender(t.Context(), frontend.Output{Request: hello, IDs: []int{1}})
		wantError(t, err, "unavailable", "it has neither")
	}
}

func TestHTTPGivesUpOnAHang(t *testing.T) {
	t.Parallel()
	h := dial(t, listing(t, func(_ http.ResponseWriter, r *http.Request) {
		bodyOf(r)
		<-r.Context().Done()
	}), frontend.HTTPOptions{Timeout: time.Second})
	_, err := h.Render(t.Context(), hello)
	wantError(t, err, "hang", "no answer within 1s")
}

func TestHTTPServerThatGoesDownIsUnavailable(t *testing.T) {
	t.Parallel()
	server := listing(t, answering(200, "{}"))
	h := dial(t, server, frontend.HTTPOptions{})
	// An open connection keeps the port from going to the server of another test.
	holder, err := net.Dial("tcp", server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer holder.Close()
	fmt.Fprint(holder, "GET /v1/models HTTP/1.1\r\nHost: here\r\n\r\n")
	if _, err := holder.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	server.Close()
	_, err = h.Render(t.Context(), hello)
	wantError(t, err, "unavailable", "connection refused")
}

func TestHTTPServerThatNeverComesUpIsUnavailable(t *testing.T) {
	t.Parallel()
	address, _ := testenv.ClosedPort(t)
	_, err := frontend.NewHTTP(t.Context(), openTiny(t), frontend.HTTPOptions{URL: "http://" + address})
	wantError(t, err, "unavailable", address)
}

const plainRender = `{"token_ids": [5], "sampling_params": {}}`

func TestHTTPOutlastsAMomentOfOverload(t *testing.T) {
	var calls atomic.Int32
	h := dial(t, listing(t, func(w http.ResponseWriter, r *http.Request) {
		answering(map[bool]int{true: 429, false: 200}[calls.Add(1) == 1], plainRender)(w, r)
	}), frontend.HTTPOptions{})
	if _, err := h.Render(t.Context(), hello); err != nil {
		t.Error(err)
	}
}

func TestHTTPBoundsItsConcurrency(t *testing.T) {
	var running, excess atomic.Int32
	h := dial(t, listing(t, func(w http.ResponseWriter, _ *http.Request) {
		if running.Add(1) > 2 {
			excess.Add(1)
		}
		time.Sleep(5 * time.Millisecond)
		running.Add(-1)
		fmt.Fprint(w, plainRender)
	}), frontend.HTTPOptions{Concurrency: 2})
	var calls sync.WaitGroup
	for range 12 {
		calls.Go(func() {
			if _, err := h.Render(t.Context(), hello); err != nil {
				t.Error(err)
			}
		})
	}
	calls.Wait()
	if excess.Load() > 0 {
		t.Errorf("%d requests began while two were running", excess.Load())
	}
}

func TestHTTPStreamCarriesTheState(t *testing.T) {
	var bodies []chat.Value
	h := dial(t, listing(t, func(w http.ResponseWriter, r *http.Request) {
		bodies = append(bodies, bodyOf(r))
		choice := bodies[len(bodies)-1].Get("generate_chunk").Get("choices").Items()[0]
		fmt.Fprintf(w, `{"stream_state": {"step": %d}, "chunk": {"choices": [{"delta": {"content": %q}, "finish_reason": %s}]}}`,
			len(bodies), choice.Get("token_ids").String(), choice.Get("finish_reason"))
	}), frontend.HTTPOptions{})
	output := frontend.Output{Request: hello, PromptIDs: []int{9}, IDs: []int{1, 2, 3}, FinishReason: "length"}
	stream, err := h.DerenderStream(t.Context(), output, []int{2, 1})
	if reply := stream.Reply(); err != nil || reply.Message.ContentText() != "[1,2][3]" || reply.FinishReason != "length" {
		t.Fatalf("got %+v, %v", stream, err)
	}
	want := chat.MustParse(`{"model": "served", "stream": true, "stream_state": {"step": 1}, "prompt_token_ids": [9], "prompt_tokens": 1,
		"chat_request": {"model": "served", "messages": [{"role": "user", "content": "Hello."}]},
		"generate_chunk": {"request_id": "tokenzero", "choices": [{"index": 0, "token_ids": [3], "finish_reason": "length"}]}}`)
	if !bodies[1].Equal(want) {
		t.Errorf("the second request is %s", bodies[1])
	}
	for _, lengths := range [][]int{nil, {2}, {4}, {3, 0}, {-1, 4}} {
		_, err := h.DerenderStream(t.Context(), output, lengths)
		wantError(t, err, "refused", "do not add up")
	}
}
