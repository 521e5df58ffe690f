package check_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check"
	"github.com/tokenzero/tokenzero/check/internal/rig"
	"github.com/tokenzero/tokenzero/frontend"
)

func TestServerWithoutRenderOrDerenderGetsOnlyTheChecksThatGenerate(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/models") {
			_, _ = w.Write([]byte(`{"data": [{"id": "tiny-model"}]}`))
		} else {
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	m := rig.Tiny(t)
	options := func(only ...string) check.Options {
		client, err := frontend.NewHTTP(t.Context(), m, frontend.HTTPOptions{URL: server.URL})
		if err != nil {
			t.Fatal(err)
		}
		return check.Options{Model: m, FrontEnd: client, Only: only}
	}
	for _, r := range rig.Run(t, options("stop", "values")) {
		rig.WantText(t, r.Skipped, "tokenzero puppet")
	}
	rig.WantText(t, rig.Run(t, options("responses-stream"))[0].Skipped, "no route")
}

func TestAServerWithoutTheRoutesIsSkippedWithTheReason(t *testing.T) {
	lacking := rig.Server{Model: rig.Tiny(t), Around: func(string, chat.Value, rig.Forward) ([]chat.Value, error) {
		return nil, rig.HTTPStatus(http.StatusNotFound)
	}}
	for _, only := range []string{"entry-point-parity", "responses-stream", "multi-turn-prefix"} {
		for _, r := range lacking.Run(t, only) {
			if !strings.Contains(r.Skipped, "the server has no ") && !strings.Contains(r.Case, "/rendered/") {
				t.Errorf("%s %s: got the skip %q and %d findings", r.Check, r.Case, r.Skipped, len(r.Findings))
			}
		}
	}
}
