package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"sync/atomic"

	"github.com/tokenzero/tokenzero/internal/server/engine"
	"github.com/tokenzero/tokenzero/internal/server/serve"
	"github.com/tokenzero/tokenzero/model"
)

// toolsRows compares check on an agent's 130 tools with the same run without them.
func (b bench) toolsRows() (rows []row, err error) {
	for _, name := range []string{"Qwen/Qwen3-0.6B", "Qwen/Qwen3.5-4B"} {
		without, err := b.best(b.check(name), 2)
		if err != nil {
			return nil, err
		}
		with, err := b.best(b.check(name, "--tools", b.tools), 2)
		if err != nil {
			return nil, err
		}
		ratio := with.wall.Seconds() / without.wall.Seconds()
		rows = append(rows, row{
			"check with 130 tools, " + path.Base(name), with.String(), without.String(),
			fmt.Sprintf("%.3gx the time", ratio), "4x, 1000 MB", ratio <= 4 && with.megabytes < 1000,
		})
	}
	requests, err := b.requestsRow("Qwen/Qwen3-0.6B")
	return append(rows, requests), err
}

func (b bench) check(name string, args ...string) command {
	folder := filepath.Join(os.Getenv("TOKENZERO_MODELS"), name)
	c := b.tokenzero(append([]string{"check", "--model", folder}, args...)...)
	c.want = "PASS"
	return c
}

// requestsRow counts what check sends to our own server, which has every route.
func (b bench) requestsRow(name string) (row, error) {
	m, err := model.Open(b.ctx, name, model.Options{Dir: os.Getenv("TOKENZERO_MODELS")})
	if err != nil {
		return row{}, err
	}
	defer m.Close()
	playback, err := engine.Shipped(m, nil)
	if err != nil {
		return row{}, err
	}
	handler, err := serve.New(serve.Options{Model: m, Engine: playback})
	if err != nil {
		return row{}, err
	}
	// vLLM's derender route takes one request for each chunk of a stream, so those are counted apart.
	var requests, chunks atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // the handler meets the same end
		r.Body = io.NopCloser(bytes.NewReader(body))
		if requests.Add(1); bytes.Contains(body, []byte(`"generate_chunk"`)) {
			chunks.Add(1)
		}
		handler.ServeHTTP(w, r)
	}))
	defer server.Close()
	_, err = b.once(b.check(name, "--url", server.URL), false)
	sent := fmt.Sprintf("%d, %d of them chunks", requests.Load(), chunks.Load())
	return row{"requests of check on a render server", sent, "-", "-", "5000", requests.Load() <= 5000}, err
}
