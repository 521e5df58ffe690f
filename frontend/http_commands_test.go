package frontend_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
)

func TestHTTPCommandsSendWhatTheMethodsSend(t *testing.T) {
	for _, program := range []string{"curl", "jq"} {
		if _, err := exec.LookPath(program); err != nil {
			testenv.Missing(t, "needs "+program)
		}
	}
	received := make(chan string, 16)
	h := dial(t, listing(t, func(w http.ResponseWriter, r *http.Request) {
		received <- fmt.Sprint(r.URL, r.Header["Authorization"], bodyOf(r))
		fmt.Fprint(w, `{"token_ids": [5], "sampling_params": {}, "choices": [{"message": {}}], "chunk": {"choices": []}, "stream_state": {"text": "it's $HOME"}}`)
	}), frontend.HTTPOptions{APIKey: secret})
	drain := func() (all []string) {
		for len(received) > 0 {
			all = append(all, <-received)
		}
		return all
	}
	request := chat.Request{Messages: []chat.Message{{Role: "user", Content: new("'; touch x; '$(touch y)`touch z`\\\n\x1b[2J\u202e!")}}}
	output := frontend.Output{Request: request, PromptIDs: []int{9}, EnginePromptIDs: []int{8, 9}, IDs: []int{1, 2}}
	_, renderErr := h.Render(t.Context(), request)
	_, wholeErr := h.Derender(t.Context(), output)
	_, streamErr := h.DerenderStream(t.Context(), output, []int{1, 1})
	if err := errors.Join(renderErr, wholeErr, streamErr); err != nil {
		t.Fatal(err)
	}
	want, dir := drain(), t.TempDir()
	for _, line := range []string{h.RenderCommand(request), h.DerenderCommand(output, nil), h.DerenderCommand(output, []int{1, 1})} {
		if strings.Contains(line, secret) || strings.ContainsAny(line, "\n\x1b\u202e") {
			t.Errorf("the command holds the key or a control character: %q", line)
		}
		shell := exec.Command("sh", "-c", line)
		shell.Dir = dir
		shell.Env = append(os.Environ(), "TOKENZERO_API_KEY="+secret)
		if out, err := shell.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	if diff := cmp.Diff(want, drain()); diff != "" || !slices.ContainsFunc(want, func(s string) bool { return strings.Contains(s, "Bearer "+secret) }) {
		t.Errorf("the commands sent something else, or no key:\n%s", diff)
	}
	if made, _ := os.ReadDir(dir); len(made) > 0 {
		t.Errorf("the shell ran the request's text: %v", made)
	}
}
