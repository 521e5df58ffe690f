package rig

import (
	"context"
	"errors"
	"io"
	"iter"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check"
	"github.com/tokenzero/tokenzero/check/internal/routes"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/base/memo"
	"github.com/tokenzero/tokenzero/internal/server/engine"
	"github.com/tokenzero/tokenzero/internal/server/serve"
	"github.com/tokenzero/tokenzero/internal/wire/sse"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/transcript"
)

// Forward has the sound server answer a request.
type Forward func(route string, body chat.Value) ([]chat.Value, error)

// Server is package serve on a loopback port, before the scripted model, with the defects that are set.
type Server struct {
	Model  *model.Model
	Header string
	// Around answers in the server's stead.
	Around func(route string, body chat.Value, sound Forward) ([]chat.Value, error)
	// Chunk changes what the model writes.
	Chunk func(engine.Request, *engine.Chunk)
}

// Run runs a check on the server.
func (f Server) Run(t *testing.T, only string) []finding.Result {
	t.Helper()
	s := Pass(t, f.Model)
	sessions := transcript.Options{AssistantHeader: f.Header}
	scripted := engine.Func(func(ctx context.Context, r engine.Request) iter.Seq2[engine.Chunk, error] {
		return func(yield func(engine.Chunk, error) bool) {
			for chunk, err := range routes.ScriptedModel(s)(ctx, r) {
				if f.Chunk != nil {
					f.Chunk(r, &chunk)
				}
				if !yield(chunk, err) {
					return
				}
			}
		}
	})
	server, err := serve.New(serve.Options{Model: f.Model, Sessions: sessions, Engine: scripted})
	if err != nil {
		t.Fatal(err)
	}
	listening := httptest.NewServer(f.wrap(server))
	defer listening.Close()
	h, err := frontend.NewHTTP(t.Context(), f.Model, frontend.HTTPOptions{URL: listening.URL})
	if err != nil {
		t.Fatal(err)
	}
	return Run(t, check.Options{Model: f.Model, FrontEnd: h, Only: []string{only}})
}

// HTTPStatus is an error that the faulty server answers with.
type HTTPStatus int

func (s HTTPStatus) Error() string { return http.StatusText(int(s)) }

func (f Server) wrap(server *serve.Server) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if f.Around == nil || r.Method != http.MethodPost || strings.HasSuffix(r.URL.Path, "render") {
			server.ServeHTTP(w, r)
			return
		}
		data, _ := io.ReadAll(r.Body)
		body := chat.MustParse(string(data))
		answers, err := f.Around(r.URL.Path, body, func(route string, body chat.Value) ([]chat.Value, error) {
			return server.Post(r.Context(), route, body)
		})
		if err != nil {
			status, ok := errors.AsType[HTTPStatus](err)
			if !ok {
				status = http.StatusBadRequest
			}
			http.Error(w, err.Error(), int(status))
			return
		}
		for _, answer := range answers {
			if body.Get("stream").True() {
				_ = sse.Write(w, sse.Event{Data: []byte(answer.String())})
			} else {
				_, _ = io.WriteString(w, answer.String())
			}
		}
	})
}

var soundRuns memo.Map[[3]string, []finding.Result]

// Shows runs a check without the defect, where it must not give the cause or any error, and with it, where that must be
// the only new cause.
func (f Server) Shows(t *testing.T, only string, severity finding.Severity, cause string) finding.Finding {
	t.Helper()
	key := [3]string{f.Model.Fingerprint(), f.Model.Family().Name, only}
	sound, _ := soundRuns.Get(key, func() ([]finding.Result, error) { return Server{Model: f.Model}.Run(t, only), nil })
	WantSound(t, sound)
	known := map[string]bool{}
	for _, found := range AllFindings(sound) {
		known[found.Kind().String()] = true
	}
	results := f.Run(t, only)
	for _, found := range AllFindings(results) {
		if known[found.Kind().String()] == HasKind(found, cause) {
			t.Errorf("want just %s to be new:%s", cause, ListFindings([]finding.Finding{found}))
		}
	}
	found := WantFinding(t, results, severity, cause)
	t.Log(found.Case, found.Message)
	return found
}

// Answering returns the defect of changing each answer or event of a route.
func Answering(
	route string, change func(body, answer chat.Value) chat.Value,
) func(string, chat.Value, Forward) ([]chat.Value, error) {
	return func(asked string, body chat.Value, sound Forward) ([]chat.Value, error) {
		answers, err := sound(asked, body)
		for i := range answers {
			if asked == route {
				answers[i] = change(body, answers[i])
			}
		}
		return answers, err
	}
}
