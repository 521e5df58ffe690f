package httpjson_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/wire/httpjson"
)

func answering(t *testing.T, status int, body string) httpjson.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}))
	t.Cleanup(server.Close)
	return httpjson.Server{URL: server.URL}
}

func TestCheck(t *testing.T) {
	for _, bad := range []httpjson.Server{
		{}, {URL: "127.0.0.1:8000"}, {URL: "file:///tmp"}, {URL: "http://"},
		{URL: "http://me:hidden@127.0.0.1"}, {URL: "http://127.0.0.1?key=hidden"}, {URL: "http://127.0.0.1", APIKey: "hidden\n"},
	} {
		if err := bad.Check(); err == nil || strings.Contains(err.Error(), "hidden") {
			t.Errorf("%+v: got %v", bad, err)
		}
	}
	if err := (httpjson.Server{URL: "https://127.0.0.1/base/v1", APIKey: "k"}).Check(); err != nil {
		t.Error(err)
	}
}

func TestErrorBodies(t *testing.T) {
	for body, want := range map[string]string{
		`{"error": {"message": "of OpenAI"}}`:         "of OpenAI",
		`{"error": "bare"}`:                           "bare",
		`{"object": "error", "message": "of SGLang"}`: "of SGLang",
		"plain\ntext":                                 `plain\ntext`,
		"<html>Sorry":                                 "Bad Request",
		"":                                            "Bad Request",
	} {
		_, err := answering(t, 400, body).Call(t.Context(), "/x", chat.Object())
		if !httpjson.Refused(err) || err.Error() != "/x answered 400: "+want {
			t.Errorf("%q: got %v", body, err)
		}
	}
	if _, err := answering(t, 500, "").Call(t.Context(), "/x", chat.Object()); err == nil || httpjson.Refused(err) {
		t.Errorf("a 500 gave %v", err)
	}
}

func TestAnAnswerIsBounded(t *testing.T) {
	_, err := answering(t, 200, strings.Repeat(" ", 64<<20)+"1").Call(t.Context(), "/x", chat.Value{})
	if !errors.Is(err, httpjson.ErrNonsense) {
		t.Errorf("got %v", err)
	}
}

func TestStream(t *testing.T) {
	for body, want := range map[string][]string{
		"data: 1\n\ndata: 2\n\ndata: [DONE]\n\ndata: 3\n\n":   {"1", "2"},
		"data: 1\n\ndata: {\"error\": \"boom\"}\n\ndata: 3\n": {"1", "/x failed: boom"},
	} {
		var got []string
		for v, err := range answering(t, 200, body).Stream(t.Context(), "/x", chat.Object()) {
			got = append(got, v.String())
			if err != nil {
				got[len(got)-1] = err.Error()
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestModel(t *testing.T) {
	for _, test := range []struct{ list, chosen, want string }{
		{`[{"id": "x/m"}, {"id": "org/m"}]`, "", "org/m"},
		{`[{"id": "a"}, {"id": "/models/M/"}]`, "", "/models/M/"},
		{`[{"id": "a"}, {"id": "alias", "root": "/models/m"}]`, "", "alias"},
		{`[{"id": "only"}]`, "", "only"},
		{`[{"id": "org/m"}, {"id": "b"}]`, "b", "b"},
		{`[{"id": "a"}, {"id": "b"}]`, "", "it serves a, b but not org/m; choose one with --served-model"},
		{`[{"id": "a"}]`, "b", "it serves a but not b; choose one with --served-model"},
		{`[]`, "", `/v1/models lists no model: {"data":[]}`},
	} {
		entry, err := answering(t, 200, `{"data": `+test.list+`}`).Model(t.Context(), "org/m", test.chosen)
		got := entry.Get("id").Text()
		if err != nil {
			got = err.Error()
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", test.list, got, test.want)
		}
	}
}

func TestAServerThatNamesAWaitIsTriedAgainAfterIt(t *testing.T) {
	for wait, wantTries := range map[string]int{"1": 2, "": 1, "3600": 1, time.Now().Add(time.Hour).UTC().Format(http.TimeFormat): 1} {
		var tries []time.Time
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			tries = append(tries, time.Now())
			if len(tries) == 1 {
				w.Header().Set("Retry-After", wait)
				w.WriteHeader(http.StatusTooManyRequests)
			}
			fmt.Fprint(w, "{}")
		}))
		err := httpjson.Retry{Passing: httpjson.Passing, Tries: 1}.Do(t.Context(), func() error {
			_, err := httpjson.Server{URL: server.URL}.Call(t.Context(), "/x", chat.Object())
			return err
		})
		server.Close()
		switch {
		case len(tries) != wantTries || (err == nil) != (wantTries == 2):
			t.Errorf("Retry-After %q: %d tries, %v", wait, len(tries), err)
		case wantTries == 2 && tries[1].Sub(tries[0]) < time.Second:
			t.Error("it came back early")
		case len(wait) > 1 && !strings.Contains(err.Error(), "tried again in"):
			t.Errorf("Retry-After %q: %v", wait, err)
		}
	}
}

func TestA403FromRenderNamesVLLMsFlag(t *testing.T) {
	for route, want := range map[string]string{"/v1/chat/completions/render": "--enable-scale-out", "/v1/models": httpjson.APIKeyVariable} {
		if _, err := answering(t, 403, "").Call(t.Context(), route, chat.Object()); err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("%s: got %v", route, err)
		}
	}
}

func TestTheCurlLineOfALargeRequestRuns(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		testenv.Missing(t, "needs curl on PATH")
	}
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = w.Write(body)
	}))
	defer echo.Close()
	body := chat.String(strings.Repeat("it's 100%\\\n", 30_000))
	shell := exec.Command("sh")
	shell.Stdin = strings.NewReader(httpjson.Server{URL: echo.URL}.Curl("/x", body))
	if out, err := shell.CombinedOutput(); err != nil || string(out) != body.String() {
		t.Errorf("got %.200s, %v", out, err)
	}
}
