package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/model"
)

const (
	recordKey  = "sk-not-for-case-files"
	recordText = "<tool_call>\n{\"name\": \"tide\", \"arguments\": {\"port\": \"Cork\"}}\n</tool_call>"
)

// recordIDs returns a call spelled byte by byte, which is not how the tokenizer would, and the stop token.
func recordIDs(t *testing.T) (body string, stop int) {
	m, err := model.Open(t.Context(), testenv.TinyModel(), model.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer m.Close()
	ids, err := m.Vocab().SpellBytes(recordText)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Trim(chat.ArrayOf(ids, chat.Int).String(), "[]"), m.StopIDs()[0]
}

// recordServer answers a route only if it gets the key, and a body with the text that the route's entry begins with.
func recordServer(t *testing.T, owner string, routes map[string][2]string) string {
	routes["/v1/models"] = [2]string{"", `{"data": [{"id": "served", "owned_by": "` + owner + `"}]}`}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		route, known := routes[r.URL.Path]
		if !known || !strings.Contains(string(body), route[0]) || r.Header.Get("Authorization") != "Bearer "+recordKey {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		fmt.Fprint(w, route[1])
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func runRecord(args ...string) (output string, exit int) {
	cmd := exec.Command("tokenzero", append([]string{"record", "--model", testenv.TinyModel(), filepath.Join(testenv.Root(), "examples", "request.json")}, args...)...)
	cmd.Env = append(os.Environ(), "TOKENZERO_API_KEY="+recordKey)
	out, _ := cmd.CombinedOutput()
	return string(out), cmd.ProcessState.ExitCode()
}

func TestRecordFromEachKindOfServer(t *testing.T) {
	body, stop := recordIDs(t)
	ids, prompt := fmt.Sprintf("[%s,%d]", body, stop), fmt.Sprintf("[40,%d]", stop)
	const parsed = `"finish_reason": "tool_calls", "message": {"role": "assistant", "tool_calls": [{"function": {"name": "tide", "arguments": "{\"port\":\"Cork\"}"}}]}`
	path := filepath.Join(t.TempDir(), "cases.json")
	for owner, test := range map[string]struct {
		routes  map[string][2]string
		grammar string
	}{
		"vllm": {map[string][2]string{
			"/v1/chat/completions":        {`"return_token_ids":true`, `{"choices": [{"token_ids": ` + ids + `, ` + parsed + `}]}`},
			"/v1/chat/completions/render": {"", `{"token_ids": [1], "reasoning_ended": true, "sampling_params": {"structured_outputs": {"structural_tag": {"type": "const_string", "value": ` + chat.String(recordText).String() + `}}}}`},
		}, "the server's grammar"},
		"sglang": {map[string][2]string{
			"/v1/chat/completions": {`"model":"served"`, `{"choices": [{"response_token_ids": ` + ids + `, ` + parsed + `}]}`},
		}, "the built-in grammar"},
		"llamacpp": {map[string][2]string{
			"/apply-template": {`"tools"`, `{"prompt": "P"}`},
			"/tokenize":       {`"add_special":true,"content":"P","model":"served"`, `{"tokens": ` + prompt + `}`},
			"/completion":     {`"prompt":` + prompt + `,"return_tokens":true,"model":"served"`, `{"tokens": ` + ids + `, "stop_type": "eos"}`},
		}, "the built-in grammar"},
	} {
		if out, exit := runRecord("--url", recordServer(t, owner, test.routes), "--name", owner, "-o", path); exit != 0 || !strings.Contains(out, test.grammar) {
			t.Fatalf("%s: exit %d: %s", owner, exit, out)
		}
	}
	file, err := cases.Read(path)
	if err != nil || len(file.Cases) != 3 || strings.Contains(string(file.Encode()), recordKey) {
		t.Fatalf("got %+v, %v", file, err)
	}
	for _, c := range file.Cases {
		if c.Origin != cases.Recorded || c.Completion != recordText || len(c.Message.ToolCalls) != 1 {
			t.Errorf("got %+v", c)
		}
	}
	if out, err := exec.Command("tokenzero", "replay", path).CombinedOutput(); err != nil || !strings.Contains(string(out), "3 cases: 3 passed") {
		t.Errorf("replay: %v\n%s", err, out)
	}
	if out, exit := runRecord("--import", "unread", "--name", "vllm", "-o", path); exit != 2 || !strings.Contains(out, "already") {
		t.Errorf("recording over a case: exit %d: %s", exit, out)
	}
}

func TestRecordJudgesTheIDs(t *testing.T) {
	body, stop := recordIDs(t)
	for _, test := range []struct {
		choice string
		exit   int
		want   string
	}{
		{`"finish_reason": "stop", "token_ids": [` + body + `]`, 2, "incomplete"},
		{`"finish_reason": "stop", "token_ids": [99999999]`, 2, "outside the vocabulary"},
		{fmt.Sprintf(`"finish_reason": "stop", "token_ids": [%s,%d], "message": {"content": "Quite other words."}`, body, stop), 2, "do not spell"},
		{`"finish_reason": "length", "token_ids": [` + body + `]`, 0, "no grammar, because it was cut off"},
		{`"finish_reason": "stop", "stop_reason": "</tool_call>", "token_ids": [` + body + `]`, 0, "no grammar, because it was cut off"},
	} {
		dir := t.TempDir()
		answer, path := filepath.Join(dir, "answer.json"), filepath.Join(dir, "cases.json")
		if err := os.WriteFile(answer, []byte(`{"choices": [{`+test.choice+`}]}`), 0o600); err != nil {
			t.Fatal(err)
		}
		out, exit := runRecord("--import", answer, "-o", path)
		if _, err := os.Stat(path); exit != test.exit || !strings.Contains(out, test.want) || (err == nil) != (exit == 0) {
			t.Errorf("%s: exit %d, file %v: %s", test.want, exit, err, out)
		}
	}
	if out, exit := runRecord("--url", recordServer(t, "other", map[string][2]string{})); exit != 2 || !strings.Contains(out, "--server") {
		t.Errorf("an unknown server: exit %d: %s", exit, out)
	}
}
