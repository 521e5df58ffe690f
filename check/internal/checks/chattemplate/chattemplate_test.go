package chattemplate_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hexops/autogold/v2"

	"github.com/tokenzero/tokenzero/check"
	"github.com/tokenzero/tokenzero/check/internal/rig"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/model"
)

const name = "chat-template"

// Parts of the tiny model's template.
const (
	content    = `{{- message.content -}}`
	arguments  = `call.function.arguments}`
	calls      = `for call in message.tool_calls`
	result     = `'<tool_response>\n' + message.content + '\n</tool_response>'`
	plainTurn  = `turn(message.role, message.content)`
	listing    = `tool.function | tojson`
	lesson     = `Write each call as JSON between <tool_call> and </tool_call>.`
	generation = `{%- if add_generation_prompt -%}`
	start      = `{%- if tools -%}`
)

// keepTrue gives kept.given the arguments that do not count as false.
const (
	keepTrue = `{%- set kept = namespace(given={}) -%}{%- for k, v in call.function.arguments | items if v -%}` +
		`{%- set kept.given = dict(kept.given, **{k: v}) -%}{%- endfor -%}`
)

// edited returns the tiny model's template with each old text replaced by the new one.
func edited(t *testing.T, oldNew ...string) string {
	t.Helper()
	source, _ := rig.Tiny(t).Templates()
	for i := 0; i < len(oldNew); i += 2 {
		if !strings.Contains(source, oldNew[i]) {
			t.Fatalf("the template lacks %s", oldNew[i])
		}
	}
	return strings.NewReplacer(oldNew...).Replace(source)
}

func open(t *testing.T, options model.Options) *model.Model {
	return testmodel.Open(t, testenv.TinyModel(), options)
}

func run(t *testing.T, m *model.Model, only ...string) []finding.Result {
	t.Helper()
	return rig.Run(t, check.Options{Model: m, FrontEnd: frontend.Builtin{Model: m}, Only: append(only, name), Tier: "core"})
}

func wantNothing(t *testing.T, results []finding.Result) {
	t.Helper()
	rig.WantSound(t, results)
	if found := rig.AllFindings(results); len(found) > 0 {
		t.Errorf("want no finding:%s", rig.ListFindings(found))
	}
}

func TestASoundTemplatePasses(t *testing.T) { wantNothing(t, run(t, rig.Tiny(t))) }

func TestABrokenTemplateFailsAloneAndAsAnEdit(t *testing.T) {
	for want, edit := range map[string][]string{
		"template-loses-text (one-call): results":           {result, `'<tool_response>\n</tool_response>'`},
		"template-loses-text (one-call): names":             {`call.function.name`, `'tool'`},
		"template-loses-text (two-calls)":                   {calls, `for call in (message.tool_calls or [])[:1]`},
		"template-loses-text (three-calls)":                 {calls, `for call in (message.tool_calls or [])[:2]`},
		"template-loses-text (two-tools)":                   {`for tool in tools`, `for tool in tools[:1]`},
		"template-loses-text (one-tool)":                    {listing, `(tool.function.name + ': ' + tool.function.description)`},
		"template-loses-text (content-and-call)":            {content, `{{- '' if message.tool_calls else message.content -}}`},
		"template-loses-text (empty-arguments)":             {arguments, `kept.given}`, `{{- '<tool_call>`, keepTrue + `{{- '<tool_call>`},
		"template-loses-text (long-session)":                {"in messages -%}\n    {%- if message.role == 'assistant'", "in messages[-30:] -%}{%- if message.role == 'assistant'"},
		"template-loses-text (system-message-and-tools)":    {plainTurn, plainTurn + ` if message.role == 'user' or not tools`},
		"template-misplaces-text (system-message)":          {start, `{{- turn('system', messages[0].content) if messages[0].role == 'system' -}}` + start},
		"template-misplaces-text (two-calls)":               {calls, calls + ` | default([]) | reverse`},
		"template-changes-value (one-call): twice":          {arguments, `call.function.arguments | tojson}`},
		"template-changes-value (one-call): None":           {content, `{{- (message.content or none) | string -}}`},
		"template-changes-value (awkward-result)":           {result, strings.Replace(result, "content", "content | replace('<', '&lt;')", 1)},
		"template-changes-value (long-result)":              {result, strings.Replace(result, "content", "content[:4000]", 1)},
		"template-marker-wrong (question)":                  {`text + '<|im_end|>`, `text + '<|im_stop|>`},
		"template-turn-unclosed (second-question)":          {`{{- '<|im_end|>\n' -}}`, `{{- '<|im_end|>\n' if loop.last else '\n' -}}`},
		"template-turn-unopened (question): none":           {generation, `{%- if false -%}`},
		"template-turn-unopened (question): other":          {generation + "\n    {{- '<|im_start|>assistant", generation + "{{- '<|im_start|>model"},
		"template-turn-unopened (one-call)":                 {generation, `{%- if add_generation_prompt and messages[-1].role == 'user' -%}`},
		"template-teaches-other-format (one-call): key":     {lesson, `Write <tool_call>{"name": NAME, "input": OBJECT}</tool_call>.`},
		"template-teaches-other-format (one-call): tag":     {lesson, `Write each call between <function_call> and </function_call>.`},
		"template-teaches-other-format (one-call): example": {lesson, lesson + ` So: <call>{"name": N, "arguments": A}</call>`},
		"template-refuses (no-parameters)":                  {listing, listing + ` + tool.function.parameters.properties.keys() | join`},
	} {
		t.Run(want, func(t *testing.T) {
			source := edited(t, edit...)
			rig.WantFinding(t, run(t, open(t, model.Options{Template: source})), finding.Error, want)
			if strings.HasSuffix(want, ": other") { // against the vendor's history, this is a difference
				want = "template-format-edited"
			}
			rig.WantFinding(t, run(t, open(t, model.Options{Edit: source})), finding.Error, want)
		})
	}
}

func TestASecondBOS(t *testing.T) {
	folder := t.TempDir()
	if err := os.CopyFS(folder, os.DirFS(testenv.TinyModel())); err != nil {
		t.Fatal(err)
	}
	config := `{"eos_token": "<|im_end|>", "bos_token": "<|endoftext|>"}`
	if err := os.WriteFile(filepath.Join(folder, "tokenizer_config.json"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	starting := func(text string) []finding.Result {
		return run(t, testmodel.Open(t, folder, model.Options{Template: edited(t, start, text+start)}))
	}
	wantNothing(t, starting(`{{- bos_token -}}`))
	rig.WantFinding(t, starting(`{{- '<think></think>' * 2 -}}`), finding.Error, "template-marker-wrong (question)")
	rig.WantFinding(t, starting(`{{- bos_token * 2 -}}`), finding.Error, "template-marker-wrong (question)")
}

func TestAnEditOfTheFormatIsOneErrorWithItsLine(t *testing.T) {
	for what, edit := range map[string][]string{
		"a role":             {`turn('user', '<tool_response>`, `turn('tool', '<tool_response>`},
		"the tools' role":    {`turn('system', listing)`, `turn('developer', listing)`},
		"a newline":          {`'<tool_call>\n' + {`, `'<tool_call>' + {`},
		"a key":              {`'arguments':`, `'parameters':`},
		"a result's marker":  {result, `'<result>\n' + message.content + '\n</tool_response>'`},
		"words in its mouth": {`{{- '\n' if message.content`, `{{- 'I will call a tool.' }}{{- '\n' if message.content`},
		"tools in Python":    {listing, `tool.function | string`},
		"the switch":         {`enable_thinking is false`, `false`},
	} {
		t.Run(what, func(t *testing.T) {
			source := edited(t, edit...)
			results := run(t, open(t, model.Options{Edit: source}))
			line := 1 + strings.Count(source[:strings.Index(source, edit[1])], "\n")
			f := rig.WantFinding(t, results, finding.Error, "template-format-edited")
			rig.WantText(t, f.Message, fmt.Sprintf("(line %d of", line))
			if found := rig.AllFindings(results); len(found) > 1 {
				t.Errorf("one difference is shown more than once:%s", rig.ListFindings(found))
			}
		})
	}
}

func TestOtherWordingIsAWarning(t *testing.T) {
	for what, edit := range map[string][]string{
		"instructions":     {`These tools are at hand:`, `You can use these functions:`},
		"another mention":  {lesson, lesson + ` Never leave out </tool_call>.`},
		"indented tools":   {listing, listing + `(indent=2)`},
		"a default system": {start, `{{- turn('system', 'You are a pilot.') if not tools and messages[0].role != 'system' -}}` + start},
		"a reminder":       {result, result + ` + '\nNow answer the question.'`},
		"kept reasoning":   {`loop.index > question.index and (reasoning or loop.last)`, `reasoning or loop.last`},
	} {
		t.Run(what, func(t *testing.T) {
			results := run(t, open(t, model.Options{Edit: edited(t, edit...)}))
			rig.WantNoError(t, results)
			rig.WantFinding(t, results, finding.Warning, "template-wording-edited")
		})
	}
}

func TestALimitIsTheVendorsToChoose(t *testing.T) {
	limited := edited(t, content, content+`{{- raise_exception('one call a turn') if message.tool_calls | default([]) | length > 1 -}}`)
	const refusal = "template-refuses (two-calls"
	for _, options := range []model.Options{{Template: limited}, {Template: limited, Edit: "{#- mine -#}" + limited}} {
		results := run(t, open(t, options))
		rig.WantNoError(t, results)
		rig.WantFinding(t, results, finding.Warning, refusal+", format)")
	}
	rig.WantFinding(t, run(t, open(t, model.Options{Edit: limited})), finding.Error, refusal+", template)")
	wantNothing(t, run(t, open(t, model.Options{Template: limited, Edit: edited(t)})))
}

func TestAnEditMayAddTools(t *testing.T) {
	toolless := edited(t, start, `{%- if false -%}`, calls, `for call in []`)
	rig.WantNoError(t, run(t, open(t, model.Options{Template: toolless})))
	results := run(t, open(t, model.Options{Template: toolless, Edit: edited(t)}), "values")
	wantNothing(t, results)
	if skipped := rig.ResultOf(t, results, "values", "auto/one-call").Skipped; skipped != "" {
		t.Errorf("the edit does not write the calls: %s", skipped)
	}
}

func TestTheVendorsTemplateWritesTheOutputs(t *testing.T) {
	m := open(t, model.Options{Edit: edited(t, `'arguments':`, `'parameters':`)})
	var parsed string
	front := rig.FrontEnd{Model: m, Cases: "auto/one-call$", Reply: func(output frontend.Output, _ *frontend.Reply) error {
		parsed = m.Vocab().Decode(output.IDs)
		return nil
	}}
	rig.WantSound(t, front.Run(t, "values"))
	rig.WantText(t, parsed, `"arguments"`)
}

// TestErrorsInVendorsTemplates locks each error, all of which docs/templates.md lists. -update rewrites them.
func TestErrorsInVendorsTemplates(t *testing.T) {
	testenv.OnlyFull(t)
	more, _ := filepath.Glob(filepath.Join(testenv.MoreModels(t), "*", "config.json"))
	shipped, _ := filepath.Glob(filepath.Join(testenv.Models(t), "*", "*", "config.json"))
	page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "templates.md"))
	if err != nil {
		t.Fatal(err)
	}

	var lines strings.Builder
	for _, config := range append(shipped, more...) {
		folder := filepath.Dir(config)
		t.Run(filepath.Base(folder), func(t *testing.T) {
			for _, f := range rig.AllFindings(run(t, testmodel.Open(t, folder, model.Options{}))) {
				if f.Severity == finding.Error {
					fmt.Fprintf(&lines, "%s: %s: %s\n", filepath.Base(folder), f.Kind(), f.Message)
					rig.WantText(t, string(page), filepath.Base(folder))
				}
			}
		})
	}
	autogold.ExpectFile(t, autogold.Raw(lines.String()), autogold.Name("vendors"))
}
