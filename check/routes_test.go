package check

import (
	"context"
	"errors"
	"io"
	"iter"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/memo"
	"github.com/tokenzero/tokenzero/check/internal/routes"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/internal/server/api"
	"github.com/tokenzero/tokenzero/internal/server/engine"
	"github.com/tokenzero/tokenzero/internal/server/serve"
	"github.com/tokenzero/tokenzero/internal/wire/sse"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/transcript"
)

// tinyK2 is K2's format on the committed tokenizer.
func tinyK2(t testing.TB) *model.Model {
	source, err := os.ReadFile(filepath.Join(testenv.Root(), "model", "k2_horizon.jinja"))
	if err != nil {
		t.Fatal(err)
	}
	return testmodel.Open(t, testenv.TinyModel(), model.Options{Family: "k2_horizon", Template: strings.ReplaceAll(string(source), "<|ifm|im_", "<|im_")})
}

// forward has the sound server answer a request.
type forward func(route string, body chat.Value) ([]chat.Value, error)

// faultyServer is package serve on a loopback port, before the scripted model, with the defects that are set.
type faultyServer struct {
	model  *model.Model
	header string
	// around answers in the server's stead.
	around func(route string, body chat.Value, sound forward) ([]chat.Value, error)
	// chunk changes what the model writes.
	chunk func(engine.Request, *engine.Chunk)
}

func (f faultyServer) run(t *testing.T, only string) []finding.Result {
	t.Helper()
	s, err := open(t.Context(), Options{Model: f.model, FrontEnd: frontend.Builtin{Model: f.model}})
	if err != nil {
		t.Fatal(err)
	}
	sessions := transcript.Options{AssistantHeader: f.header}
	scripted := engine.Func(func(ctx context.Context, r engine.Request) iter.Seq2[engine.Chunk, error] {
		return func(yield func(engine.Chunk, error) bool) {
			for chunk, err := range routes.ScriptedModel(s)(ctx, r) {
				if f.chunk != nil {
					f.chunk(r, &chunk)
				}
				if !yield(chunk, err) {
					return
				}
			}
		}
	})
	server, err := serve.New(serve.Options{Model: f.model, Sessions: sessions, Engine: scripted})
	if err != nil {
		t.Fatal(err)
	}
	sound, err := api.New(api.Options{Model: f.model, Sessions: sessions, Engine: scripted})
	if err != nil {
		t.Fatal(err)
	}
	listening := httptest.NewServer(f.wrap(server, sound))
	defer listening.Close()
	h, err := frontend.NewHTTP(t.Context(), f.model, frontend.HTTPOptions{URL: listening.URL})
	if err != nil {
		t.Fatal(err)
	}
	return runChecks(t, Options{Model: f.model, FrontEnd: h, Only: []string{only}})
}

// httpStatus is an error that the faulty server answers with.
type httpStatus int

func (s httpStatus) Error() string { return http.StatusText(int(s)) }

func (f faultyServer) wrap(server http.Handler, sound *api.Server) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if f.around == nil || r.Method != http.MethodPost || strings.HasSuffix(r.URL.Path, "render") {
			server.ServeHTTP(w, r)
			return
		}
		data, _ := io.ReadAll(r.Body)
		body := chat.MustParse(string(data))
		answers, err := f.around(r.URL.Path, body, func(route string, body chat.Value) ([]chat.Value, error) {
			return sound.Post(r.Context(), route, body)
		})
		if err != nil {
			status, ok := errors.AsType[httpStatus](err)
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

// shows runs a check without the defect, where it must not give the cause or any error, and with it, where that must be the only new cause.
func (f faultyServer) shows(t *testing.T, only string, severity finding.Severity, cause string) finding.Finding {
	t.Helper()
	sound, _ := soundRuns.Get([3]string{f.model.Fingerprint(), f.model.Family().Name, only}, func() ([]finding.Result, error) {
		return faultyServer{model: f.model}.run(t, only), nil
	})
	wantSound(t, sound)
	known := map[string]bool{}
	for _, found := range allFindings(sound) {
		known[found.Kind().String()] = true
	}
	results := f.run(t, only)
	for _, found := range allFindings(results) {
		if known[found.Kind().String()] == hasKind(found, cause) {
			t.Errorf("want just %s to be new:%s", cause, listFindings([]finding.Finding{found}))
		}
	}
	found := wantFinding(t, results, severity, cause)
	t.Log(found.Case, found.Message)
	return found
}

// answering returns the defect of changing each answer or event of a route.
func answering(route string, change func(body, answer chat.Value) chat.Value) func(string, chat.Value, forward) ([]chat.Value, error) {
	return func(asked string, body chat.Value, sound forward) ([]chat.Value, error) {
		answers, err := sound(asked, body)
		for i := range answers {
			if asked == route {
				answers[i] = change(body, answers[i])
			}
		}
		return answers, err
	}
}

func eachChoice(answer chat.Value, change func(chat.Value) chat.Value) chat.Value {
	return answer.With("choices", chat.ArrayOf(answer.Get("choices").Items(), change))
}

func TestAServerWithoutTheRoutesIsSkippedWithTheReason(t *testing.T) {
	lacking := faultyServer{model: tiny(t), around: func(string, chat.Value, forward) ([]chat.Value, error) {
		return nil, httpStatus(http.StatusNotFound)
	}}
	for _, only := range []string{"entry-point-parity", "responses-stream", "multi-turn-prefix"} {
		for _, r := range lacking.run(t, only) {
			if !strings.Contains(r.Skipped, "the server has no ") && !strings.Contains(r.Case, "/rendered/") {
				t.Errorf("%s %s: got the skip %q and %d findings", r.Check, r.Case, r.Skipped, len(r.Findings))
			}
		}
	}
}
