package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/internal/dev/testenv"
)

func TestAServerThatCannotLoadItsPuppetSaysSo(t *testing.T) {
	t.Parallel()
	routes := http.NewServeMux()
	routes.HandleFunc("/v1/models", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"data": [{"id": "m"}]}`) })
	routes.HandleFunc("/v1/chat/completions", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"error": {"message": "unable to load model"}}`, http.StatusInternalServerError)
	})
	server := httptest.NewServer(routes)
	defer server.Close()
	cmd := exec.CommandContext(t.Context(), "tokenzero", "check", "--model", testenv.TinyModel(), "--url", server.URL, "--tier", "core")
	output, _ := cmd.CombinedOutput()
	if text := string(output); cmd.ProcessState.ExitCode() != 2 || !strings.Contains(text, "unable to load model") || strings.Contains(text, "runs no puppet") {
		t.Errorf("%v:\n%s", cmd.ProcessState, text)
	}
}
