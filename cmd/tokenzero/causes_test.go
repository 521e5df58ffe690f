package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

const manualHead = `# Causes

<!-- Generated from internal/verdict/cause by: TOKENZERO_UPDATE=1 go test ./cmd/tokenzero -run TestTheManualListsTheCauses -->

The impact of a cause says what happens to the client, and decides its severity in every check. A report may add the circumstances to a name:
'call-lost-with-two-calls' needs two calls, '…-when-streamed' a streamed answer, 'split-text-…' text in unusual tokens, and
'spelled-marker-…' a marker spelled from ordinary tokens.
`

var meanings = map[cause.Impact]string{
	cause.Lost:       "loses a call, an answer or part of the prompt, or gets an error on valid input",
	cause.Changed:    "gets a value, a name or a call that the model did not write, or a stored file no longer matches",
	cause.Unenforced: "gets what its request ruled out",
	cause.Steered:    "gets an answer, but the grammar forbade what the model was trained to write",
	cause.Limit:      "meets a limit that the format or the grammar engine has on every server",
	cause.Cost:       "pays in time or cache misses",
	cause.Cosmetic:   "gets other whitespace or spelling",
}

func TestTheManualListsTheCauses(t *testing.T) {
	var page strings.Builder
	page.WriteString(strings.ReplaceAll(manualHead, "'", "`"))
	escape := strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`).Replace
	for _, impact := range cause.Impacts {
		fmt.Fprintf(&page, "\n## %s\n\nSeverity: %s. The client %s.\n", impact, impact.Severity(), meanings[impact])
		var remedies []string
		entries := map[string]string{}
		for _, c := range cause.All() {
			if c.Impact != impact {
				continue
			}
			if entries[c.Remedy] == "" {
				remedies = append(remedies, c.Remedy)
			}
			entries[c.Remedy] += fmt.Sprintf("**`%s`** %s<br>", c.Name, escape(c.Summary))
		}
		page.WriteString("\n| cause | what to do |\n|---|---|\n")
		for _, remedy := range remedies {
			fmt.Fprintf(&page, "| %s | %s |\n", strings.TrimSuffix(entries[remedy], "<br>"), escape(remedy))
		}
	}
	const path = "../../docs/causes.md"
	if os.Getenv("TOKENZERO_UPDATE") == "1" {
		if err := os.WriteFile(path, []byte(page.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if stored, err := os.ReadFile(path); err != nil || string(stored) != page.String() {
		t.Errorf("docs/causes.md is not the table; run TOKENZERO_UPDATE=1 go test ./cmd/tokenzero -run TestTheManualListsTheCauses (%v)", err)
	}
}
