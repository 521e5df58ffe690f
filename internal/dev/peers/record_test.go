//go:build peers

package peers

import (
	"bytes"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
)

func TestRecordFromLlamaCpp(t *testing.T) {
	t.Parallel()
	url := Start(t, Path(t, "llama-server"), "--model", Path(t, "SmolLM2-135M-Instruct.gguf"), "--host", "127.0.0.1", "--port", "PORT", "--ctx-size", "1024")
	folder, path := Path(t, "SmolLM2-135M-Instruct"), filepath.Join(t.TempDir(), "cases.json")
	command := func(stdin io.Reader, args ...string) (string, error) {
		cmd := exec.Command(filepath.Join(testenv.Root(), "bin", "tokenzero"), args...)
		cmd.Dir, cmd.Stdin = testenv.Root(), stdin
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	const request = "examples/record/question.json"

	t.Run("a generation replays", func(t *testing.T) {
		if out, err := command(nil, "record", "--model", folder, "--url", url, "-o", path, request); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		file, err := cases.Read(path)
		if err != nil {
			t.Fatal(err)
		}
		if c := file.Cases[0]; c.Origin != cases.Recorded || c.Grammar == nil || !strings.Contains(c.Completion, `"capital"`) {
			t.Errorf("got %+v", c)
		}
		if out, err := command(nil, "replay", path); err != nil || strings.Contains(out, "skip") {
			t.Errorf("%v: %s", err, out)
		}
	})

	t.Run("a stream that drops IDs is refused", func(t *testing.T) {
		// The grammar forces an emoji, which is more than one token.
		body := `{"prompt": "Smile:", "grammar": "root ::= \"😀\"", "stream": true, "return_tokens": true}`
		response, err := http.Post(url+"/completion", "application/json", strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		stream, err := io.ReadAll(response.Body)
		if err != nil {
			t.Fatal(err)
		}
		if out, err := command(bytes.NewReader(stream), "record", "--model", folder, "--import", "-", request); err == nil || !strings.Contains(out, "IDs are incomplete") {
			t.Errorf("%v: %s", err, out)
		}
	})
}
