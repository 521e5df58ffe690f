package frontend_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
)

func TestHTTPRidesOutAPassingFailure(t *testing.T) {
	t.Parallel()
	const limit = `{"error": {"type": "rate_limit_error", "message": "slow down"}}`
	for name, fail := range map[string]http.HandlerFunc{
		"429":                       answering(429, ""),
		"502":                       answering(502, ""),
		"503":                       answering(503, ""),
		"504":                       answering(504, ""),
		"a rate limit in a 200":     answering(200, limit),
		"the code 429 in a 200":     answering(200, `{"error": {"code": 429, "message": "later"}}`),
		"a rate limit in the event": answering(200, "data: "+limit+"\n\n"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var tries atomic.Int64
			h := dial(t, listing(t, func(w http.ResponseWriter, r *http.Request) {
				if tries.Add(1) <= 4 {
					fail(w, r)
					return
				}
				fmt.Fprint(w, "data:\n\nevent: ping\ndata: {}\n\ndata: {\"n\": 1}\n\ndata: ping\n\ndata: [DONE]\n\n")
			}), frontend.HTTPOptions{})
			events, err := h.Post(t.Context(), "/v1/chat/completions", chat.MustParse(`{"stream": true}`))
			if err != nil || fmt.Sprint(events) != `[{"n":1}]` {
				t.Errorf("got %v, %v", events, err)
			}
		})
	}
}

func TestHTTPWaitsForAServerThatDoesNotListenYet(t *testing.T) {
	t.Parallel()
	address, listen := testenv.ClosedPort(t)
	m, dialled := openTiny(t), make(chan error, 1)
	go func() {
		_, err := frontend.NewHTTP(t.Context(), m, frontend.HTTPOptions{URL: "http://" + address})
		dialled <- err
	}()
	time.Sleep(time.Second)
	server := &httptest.Server{Listener: listen(), Config: &http.Server{Handler: answering(200, `{"data": [{"id": "m"}]}`)}}
	server.Start()
	defer server.Close()
	if err := <-dialled; err != nil {
		t.Error(err)
	}
}
