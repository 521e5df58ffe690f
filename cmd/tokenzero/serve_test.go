package main

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/tokenzero/tokenzero/internal/dev/testenv"
)

// serving is a running `tokenzero serve`.
type serving struct {
	*exec.Cmd
	url      string
	preamble string // what it printed before it listened
	stderr   *bufio.Reader
}

func startServe(t *testing.T, args ...string) serving {
	t.Helper()
	s := serving{Cmd: exec.CommandContext(t.Context(), "tokenzero", append([]string{"serve", "--model", "examples/tiny-model", "--port", "0"}, args...)...)}
	s.Dir = testenv.Root()
	pipe, err := s.StderrPipe()
	if err == nil {
		err = s.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Wait() }) // the test's context has killed it
	for s.stderr = bufio.NewReader(pipe); s.url == ""; {
		line, err := s.stderr.ReadString('\n')
		s.preamble += line
		if err != nil {
			t.Fatalf("it did not listen: %s", s.preamble)
		}
		s.url = regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(line) // loopback is the default
	}
	return s
}

func (s serving) post(t *testing.T, route, body string) io.Reader {
	t.Helper()
	response, err := http.Post(s.url+route, "application/json", strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { response.Body.Close() })
	return response.Body
}

func wantText(t *testing.T, r io.Reader, want string) {
	t.Helper()
	if got, err := io.ReadAll(r); err != nil || !strings.Contains(string(got), want) {
		t.Errorf("got %s, %v; want it to hold %s", got, err, want)
	}
}

func TestServePlaysShippedOrGivenCases(t *testing.T) {
	request, err := os.ReadFile(testenv.Root() + "/examples/request.json")
	if err != nil {
		t.Fatal(err)
	}
	wantText(t, startServe(t).post(t, "/v1/chat/completions", string(request)), `"finish_reason":"tool_calls"`)

	s := startServe(t, "--cases", "cases/shipped/Qwen3-0.6B.json", "--case", "auto_content", "--chunks", "0", "--assistant-header", `<|start|>\n`)
	wantText(t, s.post(t, "/v1/chat/completions", `{"stream": true, "messages": [{"role": "user", "content": "Hi"}]}`), `"finish_reason":"stop"`)
	if strings.Count(s.preamble, "warning:") != 1 || !strings.Contains(s.preamble, `"<|start|>\n"`) {
		t.Errorf("want one warning about the header, got %s", s.preamble)
	}
}

func TestServeDrainsOnSIGTERM(t *testing.T) {
	proceed := make(chan struct{})
	generate := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, `data: {"choices": [{"token_ids": [65]}]}`+"\n\n")
		_ = http.NewResponseController(w).Flush()
		select {
		case <-proceed:
			_, _ = io.WriteString(w, `data: {"choices": [{"token_ids": [613], "finish_reason": "stop"}]}`+"\n\n")
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(generate.Close)
	s := startServe(t, "--engine", "vllm", "--engine-url", generate.URL)
	stream := s.post(t, "/v1/chat/completions", `{"stream": true, "messages": [{"role": "user", "content": "Hi"}]}`)
	if err := s.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if line, _ := s.stderr.ReadString('\n'); !strings.HasPrefix(line, "draining") {
		t.Fatalf("got %q", line)
	}
	close(proceed)
	wantText(t, stream, "data: [DONE]")
	if err := s.Wait(); err != nil {
		t.Errorf("after draining: %v", err)
	}
}
