package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
)

func TestAFailedWriteIsExitStatus2(t *testing.T) {
	readOnly, err := os.Open(os.DevNull) // every write fails, as on a full disk
	if err != nil {
		t.Fatal(err)
	}
	defer readOnly.Close()
	const tiny, report = " --model examples/tiny-model ", " report/testdata/format1/1ef21ee/check-report.json"
	for _, line := range []string{
		"--help", "version", "completion bash", "completion fish", "check --list",
		"grammar" + tiny + "examples/request.json", "grammar --outline" + tiny + "examples/request.json",
		"render" + tiny + "examples/request.json", "parse" + tiny + "--request examples/request.json examples/output.txt",
		"record" + tiny + "--import examples/record/answer.json examples/request.json",
		"explain examples/wrong-grammar.json --case required", "replay examples/wrong-grammar.json",
		"replay examples/wrong-grammar.json --format html", "replay examples/wrong-grammar.json --format junit",
		"infer" + tiny, "compare" + report + report, "diff --format json" + report + report,
	} {
		var stderr strings.Builder
		cmd := exec.Command("tokenzero", strings.Fields(line)...)
		cmd.Dir, cmd.Stdout, cmd.Stderr = testenv.Root(), readOnly, &stderr
		_ = cmd.Run()
		if cmd.ProcessState.ExitCode() != 2 || !strings.Contains(stderr.String(), "write /dev/stdout") {
			t.Errorf("%s: exit status %d: %s", line, cmd.ProcessState.ExitCode(), &stderr)
		}
	}
}

func TestRecordingsAtOnceAreAllKept(t *testing.T) {
	names := []string{"a", "b", "c", "twin", "twin"}
	body, stop := recordIDs(t)
	var waiting, runs sync.WaitGroup
	waiting.Add(len(names))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/models" {
			fmt.Fprint(w, `{"data": [{"id": "served", "owned_by": "vllm-frontend-rs"}]}`)
			return
		}
		waiting.Done()
		waiting.Wait() // until every run has seen that there is no file yet
		fmt.Fprintf(w, `{"choices": [{"token_ids": [%s,%d], "finish_reason": "stop"}]}`, body, stop)
	}))
	defer server.Close()
	path, refusals := filepath.Join(t.TempDir(), "new", "cases.json"), make(chan string, len(names))
	for _, name := range names {
		runs.Go(func() {
			if out, exit := runRecord("--url", server.URL, "--grammar", "builtin", "--name", name, "-o", path); exit != 0 {
				refusals <- out
			}
		})
	}
	runs.Wait()
	if file, err := cases.Read(path); err != nil || len(file.Cases) != 4 {
		t.Fatalf("got %+v, %v", file, err)
	}
	if len(refusals) != 1 || !strings.Contains(<-refusals, `"twin" already`) {
		t.Error("want one refusal, of the second twin")
	}
}

func TestARecordedRequestReachesTheFrontEndWithItsContentParts(t *testing.T) {
	const parts = `[{"type":"text","text":"Tide in"},{"type":"text","text":"Cork?"}]`
	body, stop := recordIDs(t)
	dir := t.TempDir()
	for name, text := range map[string]string{
		"request.json": `{"messages": [{"role": "user", "content": ` + parts + `}]}`,
		"answer.json":  fmt.Sprintf(`{"choices": [{"token_ids": [%s,%d], "finish_reason": "stop", "message": {"content": "tide"}}]}`, body, stop),
		"adapter.sh": `read -r line; echo '{"ops": ["derender"]}'
			while read -r line; do printf '%s\n' "$line" >>seen; echo '{"message": {"content": "tide"}}'; done`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var output []byte
	for _, args := range [][]string{
		{"record", "--import", "answer.json", "--name", "in-parts", "-o", "cases.json", "request.json"},
		{"check", "--adapter", "sh adapter.sh", "--cases", "cases.json", "--run", "in-parts"},
	} {
		cmd := exec.Command("tokenzero", append(args, "--model", testenv.TinyModel())...)
		cmd.Dir = dir
		said, _ := cmd.CombinedOutput() // the verdict on this adapter is beside the point
		output = append(output, said...)
	}
	if seen, _ := os.ReadFile(filepath.Join(dir, "seen")); !strings.Contains(string(seen), parts) {
		t.Errorf("the front end got %s\n%s", seen, output)
	}
}
