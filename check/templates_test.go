package check_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hexops/autogold/v2"
	"github.com/tokenzero/tokenzero/check"
	"github.com/tokenzero/tokenzero/check/internal/rig"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/internal/verdict/layer"
	"github.com/tokenzero/tokenzero/model"
)

// checkCalls puts a few calls of a template through grammar, parser and stream. It returns the family
// that did so, or else why the run is incomplete.
func checkCalls(t *testing.T, folder, family string) string {
	m := testmodel.Open(t, folder, model.Options{Family: family})
	results := rig.Run(t, check.Options{
		Model: m, FrontEnd: frontend.Builtin{Model: m}, Only: []string{"template", "values", "chunking"},
		Keep: rig.Matching("/(auto/one-call|required/two-calls)$"),
	})
	if all := rig.AllFindings(results); (finding.Result{Findings: all}).Failed() {
		t.Errorf("got errors:%s", rig.ListFindings(all))
	}
	switch checked := layer.CoverageOf(results).Checked().Names(); {
	case !slices.Contains(checked, layer.Grammar) || !slices.Contains(checked, layer.Parser):
		_, why, _ := strings.Cut(m.FamilyNote(), ": ")
		return "INCOMPLETE: " + strings.ReplaceAll(why, folder, "")
	case strings.HasPrefix(m.Family().Name, "inferred"):
		return "inferred"
	case strings.Contains(m.FamilyNote(), "spells"):
		return m.Family().Name + ", which spells the calls"
	}
	return m.Family().Name
}

// Inkling's template writes an empty message before a call, and Hunyuan's prints the time.
func TestAnOddTemplateIsNoFaultOfTheFrontEndsPrefix(t *testing.T) {
	for _, name := range []string{"Inkling", "Hunyuan-A13B"} {
		m := testmodel.Open(t, filepath.Join(testenv.MoreModels(t), name), model.Options{})
		options := check.Options{Model: m, FrontEnd: frontend.Builtin{Model: m}, Only: []string{"multi-turn-prefix"}, Keep: rig.Matching("/turn-1$")}
		results := rig.Run(t, options)
		if all := rig.AllFindings(results); (finding.Result{Findings: all}).Failed() {
			t.Errorf("%s: got errors:%s", name, rig.ListFindings(all))
		}
		if skipped := rig.ResultOf(t, results, "multi-turn-prefix", "session/turn-1").Skipped; skipped != "" {
			t.Errorf("%s: %s", name, skipped)
		}
	}
}

func TestTheWholeCorpusPassesOnAwkwardTemplates(t *testing.T) {
	tier := "core"
	if testenv.Full() {
		tier = "default"
	}
	only := []string{"engaged", "template", "values", "chunking", "sample", "schema", "stop"}
	for name, strain := range map[string]string{
		"Apertus-8B":       "a call in a JSON array ends only at its outer brace",
		"DeepSeek-V3.1":    "a role's marker is not special, and so may not hide a user's <think>",
		"Functionary-3.2":  "content may end in the start of >>>",
		"GLM-4.5":          "an empty answer lacks the newline after </think>",
		"LFM2-8B":          "Python's strings may hold a tab",
		"Llama-4-pythonic": "a bracket in content starts no call",
		"MiniCPM5":         "values stand in CDATA",
		"MiniMax-M3":       "null is left out",
	} {
		t.Run(name, func(t *testing.T) {
			t.Log(strain)
			m := testmodel.Open(t, filepath.Join(testenv.MoreModels(t), name), model.Options{})
			rig.WantNoError(t, rig.Run(t, check.Options{Model: m, FrontEnd: frontend.Builtin{Model: m}, Seed: 1, Only: only, Tier: tier}))
		})
	}
}

// The table has a line for each template: how its calls are checked, and how with the shipped families switched off.
func TestTheCallsOfFurtherTemplatesAreChecked(t *testing.T) {
	testenv.OnlyFull(t)
	templates, _ := filepath.Glob(filepath.Join(testenv.MoreModels(t), "*", "chat_template.jinja"))
	rows := make([][3]string, len(templates))
	t.Run("each", func(t *testing.T) {
		for i, template := range templates {
			folder := filepath.Dir(template)
			t.Run(filepath.Base(folder), func(t *testing.T) {
				t.Parallel()
				byDefault := checkCalls(t, folder, "")
				alone := byDefault
				if byDefault != "inferred" {
					alone = checkCalls(t, folder, "infer")
				}
				rows[i] = [3]string{filepath.Base(folder), byDefault, alone}
			})
		}
	})
	if slices.Contains(rows, [3]string{}) {
		t.Skip("the table needs every template")
	}
	var table strings.Builder
	checked, inferred := 0, 0
	for _, row := range rows {
		if !strings.HasPrefix(row[1], "INCOMPLETE") {
			checked++
		}
		if row[2] == "inferred" {
			inferred++
		}
		if row[2] == row[1] {
			row[2] = "the same"
		}
		fmt.Fprintf(&table, "%-24s %s | %s\n", row[0], row[1], row[2])
	}
	fmt.Fprintf(&table, "\n%d templates, %d checked, %d by inference alone\n", len(rows), checked, inferred)
	autogold.ExpectFile(t, autogold.Raw(table.String()), autogold.Name("more-models"))
}
