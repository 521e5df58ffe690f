package repro_test

import (
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/cmd/tokenzero/internal/repro"
	"github.com/tokenzero/tokenzero/finding"
)

func TestTheLineThatRerunsACaseNamesNoPathOrHostOfTheUsers(t *testing.T) {
	for given, want := range map[string]string{
		"--like /srv/private/model.gguf":    `--like "$TOKENZERO_LIKE"`,
		"--like=/srv/private/model.gguf":    `--like "$TOKENZERO_LIKE"`,
		"--tools /srv/private/tools.json":   `--tools "$TOKENZERO_TOOLS"`,
		"--url http://gpu.example:8000":     `--url "$TOKENZERO_URL"`,
		"--vllm-engine gpu.example:29550":   `--vllm-engine "$TOKENZERO_VLLM_ENGINE"`,
		"--vllm-engine 127.0.0.1:29550":     "--vllm-engine 127.0.0.1:29550",
		"--url http://127.0.0.1:8000":       "--url http://127.0.0.1:8000",
		"--tool-call-parser hermes --run x": "--tool-call-parser hermes",
	} {
		run := repro.Run{Args: strings.Fields("check " + given)}
		got := run.Line(finding.Finding{Check: "values", Case: "one-call"})
		want = "tokenzero check " + want + " --only values --run '^one-call$'"
		if got != want {
			t.Errorf("%s:\n got %s\nwant %s", given, got, want)
		}
	}
}
