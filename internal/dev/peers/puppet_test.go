//go:build peers

package peers

import (
	"path"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
)

// A puppetRun is a run of check on a server with a model's puppet.
type puppetRun struct {
	server string
	start  starter
	model  string
	// known are errors that must be among those found: "CHECK CAUSE", and a part of the message or of what the client got.
	known map[string]string
	flags []string // that narrow a default run
}

func TestPuppetsOnLlamaCppAndOllama(t *testing.T) {
	runPuppets(t,
		puppetRun{"ollama", startOllama, "Qwen/Qwen3.5-4B", map[string]string{
			"engaged answer-admitted-with-required-choice": "a turn without a call",
			"values type-changed-with-string-like-json":    "null",
		}, []string{"--only", "engaged,values"}}, // it reads the GGUF header anew for each request
		// No error is right: Ollama ignores chat_template_kwargs, and prompts again for a response_format, and neither may be blamed.
		puppetRun{"ollama", startOllama, "zai-org/GLM-4.7-Flash", nil, []string{"--only", "template,values", "--run", "/(auto/one-call|response-format/reasoning)$"}},
		puppetRun{"llama-cpp", startLlamaCpp, "Qwen/Qwen3.5-4B", map[string]string{"template rejected-with-boolean": `"True"`},
			[]string{"--only", "template", "--run", "/auto/(one-call|loose-true|loose-null|typed-by-all-of)$"}},
		puppetRun{"llama-cpp", startLlamaCpp, "Qwen/Qwen3-0.6B", map[string]string{
			"engaged answer-admitted-with-named-choice":        "a turn without a call",
			"values content-changed-with-marker-prefix-at-end": "<",
		}, nil},
	)
}

// runPuppets compares the causes of each run's errors with testdata/puppet. After -update, read each new one: -v prints them.
func runPuppets(t *testing.T, runs ...puppetRun) {
	tokenzero := buildCommand(t)
	for _, run := range runs {
		name := run.server + "-" + path.Base(run.model)
		t.Run(name, func(t *testing.T) {
			t.Parallel() // a server keeps one core busy
			found := findingsOf(t, tokenzero, run.model, run.start(t, testmodel.Real(t, run.model)).url, append(run.flags, "--timeout", "2m")...)
			seen := map[string]bool{} // a cause's first finding has the reproduction
			for _, f := range found {
				if f.Severity == finding.Error && !seen[f.Check+f.Cause] && (f.Repro == nil || !strings.Contains(f.Repro.Command, "curl ")) {
					t.Errorf("%s in %s has no curl line", f.Cause, f.Case)
				}
				seen[f.Check+f.Cause] = true
			}
			wantFindings(t, found, finding.Error, run.known)
			lockErrors(t, found, "testdata/puppet", name)
		})
	}
}
