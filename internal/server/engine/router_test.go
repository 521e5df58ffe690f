package engine_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/server/engine"
)

func TestLlamaCppNamesTheModelForARouter(t *testing.T) {
	router := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		data, _ := io.ReadAll(r.Body)
		switch body, _ := chat.Parse(data); {
		case r.URL.Path == "/v1/models":
			fmt.Fprint(w, `{"data": [{"id": "other"}, {"id": "tiny"}]}`)
		case body.Get("model").Text() == "tiny":
			fmt.Fprint(w, `{"tokens": [7, 1], "tokens_predicted": 2, "stop_type": "eos"}`)
		default:
			http.Error(w, "no such model", http.StatusBadRequest)
		}
	}))
	defer router.Close()
	request := asking(`{}`)
	request.Chat.Model = "org/Tiny"
	wantRun(t, engine.LlamaCpp{URL: router.URL}, request, "[7 1]stop", "")
}
