package cause

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

const manualHead = `# Causes

<!-- Generated from internal/verdict/cause by: TOKENZERO_UPDATE=1 go test ./internal/verdict/cause -->

The impact of a cause says what happens to the client, and decides its severity in every check. A report may add the circumstances to a name:
'call-lost-with-two-calls' needs two calls, '…-when-streamed' a streamed answer, 'split-text-…' text in unusual tokens, and
'spelled-marker-…' a marker spelled from ordinary tokens.
`

var meanings = map[Impact]string{
	Lost:       "loses a call, an answer or part of the prompt, or gets an error on valid input",
	Changed:    "gets a value, a name or a call that the model did not write, or a stored file no longer matches",
	Unenforced: "gets what its request ruled out",
	Steered:    "gets an answer, but the grammar forbade what the model was trained to write",
	Limit:      "meets a limit that the format or the grammar engine has on every server",
	Cost:       "pays in time or cache misses",
	Cosmetic:   "gets other whitespace or spelling",
}

func TestTheManualListsTheTable(t *testing.T) {
	var page strings.Builder
	page.WriteString(strings.ReplaceAll(manualHead, "'", "`"))
	escape := strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`).Replace
	for _, impact := range Impacts {
		fmt.Fprintf(&page, "\n## %s\n\nSeverity: %s. The client %s.\n", impact, impact.Severity(), meanings[impact])
		var remedies []string
		entries := map[string]string{}
		for _, c := range All() {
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
	const path = "../../../docs/causes.md"
	if os.Getenv("TOKENZERO_UPDATE") == "1" {
		if err := os.WriteFile(path, []byte(page.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if stored, err := os.ReadFile(path); err != nil || string(stored) != page.String() {
		t.Errorf("docs/causes.md is not the table; run TOKENZERO_UPDATE=1 go test ./internal/verdict/cause (%v)", err)
	}
}
