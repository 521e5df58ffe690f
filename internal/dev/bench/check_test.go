package bench

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/internal/server/engine"
	"github.com/tokenzero/tokenzero/internal/server/serve"
)

const qwen3 = "Qwen/Qwen3-0.6B"

func check(b *testing.B, name string, args ...string) command {
	return tokenzero("PASS", append([]string{"check", "--model", filepath.Join(testenv.Models(b), name)}, args...)...)
}

// BenchmarkTools compares check on an agent's 130 tools with the same run without them.
func BenchmarkTools(b *testing.B) {
	for _, name := range []string{qwen3, "Qwen/Qwen3.5-4B"} {
		b.Run(path.Base(name), func(b *testing.B) {
			without, with := check(b, name).best(b, 2), check(b, name, "--tools", input(b, "TOOLS")).best(b, 2)
			report(b, with, without)
			atMost(b, with.seconds/without.seconds, 4, "x-the-time")
			atMost(b, with.megabytes, 1000, "MB")
		})
	}
}

// BenchmarkRequests counts what check sends to our own server, which has every route.
func BenchmarkRequests(b *testing.B) {
	m := testmodel.Real(b, qwen3)
	playback, err := engine.Shipped(m, nil)
	must(b, err)
	handler, err := serve.New(serve.Options{Model: m, Engine: playback})
	must(b, err)
	// vLLM's derender route takes one request for each chunk of a stream, so those are counted apart.
	var requests, chunks atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // the handler meets the same end
		r.Body = io.NopCloser(bytes.NewReader(body))
		requests.Add(1)
		if bytes.Contains(body, []byte(`"generate_chunk"`)) {
			chunks.Add(1)
		}
		handler.ServeHTTP(w, r)
	}))
	defer server.Close()
	check(b, qwen3, "--url", server.URL).once(b, false)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(chunks.Load()), "chunks")
	atMost(b, float64(requests.Load()), 5000, "requests")
}
