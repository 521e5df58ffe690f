package main

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// These tests are here because the command links every package that declares a cause.

const updateCauses = "TOKENZERO_UPDATE=1 go test ./cmd/tokenzero -run TestTheManualListsTheCauses"

const causesHead = `# Causes

<!-- Generated from the declarations of the causes by: ` + updateCauses + ` -->

A cause says what went wrong, and its impact says what happens to the client. A finding also has a
[trigger, a delivery and a blame](reports.md#findings). If the blame is 'engine', 'format' or 'model', no server can
mend the fault: an error then becomes a limit, which is a warning, and the advice under "as a limit" applies.
`

var meanings = map[cause.Impact]string{
	cause.Lost:       "loses a call, an answer or part of the prompt, or gets an error on valid input",
	cause.Changed:    "gets a value, a name or a call that the model did not write, or a stored file no longer matches",
	cause.Unenforced: "gets what its request ruled out",
	cause.Steered:    "gets an answer, but the grammar forbade what the model was trained to write",
	cause.Limit:      "meets a limit of the format or the grammar engine, or something could not be confirmed",
	cause.Cost:       "pays in time or cache misses",
	cause.Cosmetic:   "gets other whitespace or spelling",
}

func TestTheManualListsTheCauses(t *testing.T) {
	var page strings.Builder
	page.WriteString(strings.ReplaceAll(causesHead, "'", "`"))
	escape := strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`).Replace
	for _, impact := range cause.Impacts {
		fmt.Fprintf(&page, "\n## %s\n\nSeverity: %s. The client %s.\n", impact, impact.Severity(), meanings[impact])
		page.WriteString("\n| cause | what to do |\n|---|---|\n")
		var advices []string
		causes := map[string][]string{} // those with the same advice share a row
		for _, c := range slices.DeleteFunc(cause.All(), func(c *cause.Cause) bool { return c.Impact != impact }) {
			summary, advice := escape(c.Summary), escape(c.Remedy)
			if c.Blame != finding.Server {
				summary += fmt.Sprintf(" Blame: `%s`.", c.Blame)
			}
			if c.Workaround != "" && c.Workaround != c.Remedy {
				advice += "<br>As a limit: " + escape(c.Workaround)
			}
			if causes[advice] == nil {
				advices = append(advices, advice)
			}
			causes[advice] = append(causes[advice], fmt.Sprintf("**`%s`** %s", c.Name, summary))
		}
		for _, advice := range advices {
			fmt.Fprintf(&page, "| %s | %s |\n", strings.Join(causes[advice], "<br>"), advice)
		}
	}
	const path = "../../docs/causes.md"
	if os.Getenv("TOKENZERO_UPDATE") == "1" {
		if err := os.WriteFile(path, []byte(page.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if stored, err := os.ReadFile(path); err != nil || string(stored) != page.String() {
		t.Errorf("docs/causes.md is out of date (%v); run %s", err, updateCauses)
	}
}

func TestEveryCauseIsExplained(t *testing.T) {
	kebab := regexp.MustCompile(`^[a-z]+(-[a-z]+)*$`)
	for _, c := range cause.All() {
		if !kebab.MatchString(c.Name) || !strings.HasSuffix(c.Summary, ".") || !strings.HasSuffix(c.Remedy, ".") {
			t.Errorf("%s needs a kebab-case name, and a sentence each for its summary and its remedy", c.Name)
		}
		if !slices.Contains(cause.Impacts, c.Impact) {
			t.Errorf("%s has no impact", c.Name)
		}
	}
}

// The file lists each cause of the release e3c9383 with its severity, from that release's manual.
func TestEveryFormerCauseKeepsItsSeverity(t *testing.T) {
	list, err := os.ReadFile("../../report/testdata/format1/e3c9383/causes.txt")
	if err != nil || len(list) == 0 {
		t.Fatalf("got %d bytes, %v", len(list), err)
	}
	for line := range strings.Lines(string(list)) {
		name, severity, _ := strings.Cut(strings.TrimSpace(line), " ")
		kind, _ := cause.Former(name)
		if c := cause.Of(kind.Cause); c == nil {
			t.Errorf("%s becomes %s, which is no cause", name, kind.Cause)
		} else if got := c.Blaming(kind.Blame).Harm().Severity(); string(got) != severity {
			t.Errorf("the %s %s becomes the %s %s", severity, name, got, kind)
		}
	}
}
