package check

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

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
	m := tiny(t)
	options := func(only ...string) Options {
		client, err := frontend.NewHTTP(t.Context(), m, frontend.HTTPOptions{URL: server.URL})
		if err != nil {
			t.Fatal(err)
		}
		return Options{Model: m, FrontEnd: client, Only: only}
	}
	for _, r := range runChecks(t, options("stop", "values")) {
		wantText(t, r.Skipped, "tokenzero puppet")
	}
	wantText(t, runChecks(t, options("responses-stream"))[0].Skipped, "no route")
}
