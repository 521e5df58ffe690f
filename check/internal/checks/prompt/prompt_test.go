package prompt_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/rig"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/model"
)

// prompting is a fault of a front end that changes the JSON of each request before it renders the prompt.
func prompting(m *model.Model, change func(string) string) func(chat.Request, *frontend.Rendered) error {
	return func(request chat.Request, r *frontend.Rendered) error {
		changed, err := chat.DecodeRequest(chat.MustParse(change(request.Value().String())))
		if err != nil {
			return err
		}
		prompt, err := m.Prompt(changed)
		r.PromptIDs = prompt.IDs
		return err
	}
}

func TestWhatTheRequestSaysReachesThePrompt(t *testing.T) {
	m := rig.Tiny(t)
	for want, change := range map[string]func(string) string{
		"prompt-loses-text (documented-schema)":       rig.Replacing(`,"enum":\["fathoms","cubits"\]`, ""),
		"prompt-loses-text (parameter-description)":   rig.Replacing(`,"description":"Kinsale"}`, "}"),
		"prompt-loses-text (user-content-parts)":      rig.Replacing(`,\{"type":"text","text":"That is all."}`, ""),
		"prompt-loses-text (earlier-typed-arguments)": rig.Replacing(`9007199254740993`, "9007199254740992"),
		"prompt-loses-text (two-system-messages)":     rig.Replacing(`\{"role":"system","content":"Use metres."},`, ""),
		"prompt-adds-value (no-description)":          rig.Replacing(`"name":"tide","parameters":\{`, `"name":"tide","parameters":{"description":null,`),
	} {
		t.Run(want, func(t *testing.T) {
			rig.FrontEnd{Model: m, Cases: strings.Trim(strings.Fields(want)[1], "()"), Rendered: prompting(m, change)}.Catches(t, want, "prompt")
		})
	}
}

func TestEscapesInAPromptLoseNothing(t *testing.T) {
	m := rig.Tiny(t)
	results := rig.FrontEnd{Model: m, Cases: "tool-description-holds", Rendered: func(_ chat.Request, r *frontend.Rendered) (err error) {
		r.PromptIDs, err = m.Encode(strings.NewReplacer("ô", `\u00f4`, "&", `\u0026`).Replace(m.Vocab().Decode(r.PromptIDs)))
		return err
	}}.Run(t, "prompt")
	rig.WantSound(t, results)
	rig.WantFinding(t, results, finding.Warning, "prompt-differs")
}

func TestATemplateThatLeavesOutASystemMessage(t *testing.T) {
	m := rig.TinyWithTemplate(t, `{{- turn(message.role, message.content) -}}`, `{{- turn(message.role, message.content) if loop.first or message.role == 'user' -}}`)
	results := rig.FrontEnd{Model: m, Cases: "system-message"}.Run(t, "prompt")
	rig.WantSound(t, results)
	rig.WantText(t, rig.WantCause(t, results, cause.PromptLosesText.Blaming(finding.Format)).Message, "Use metres.")
}

func TestPromptDifferences(t *testing.T) {
	m := rig.Tiny(t)
	encode := func(text string) []int {
		ids, err := m.Encode(text)
		if err != nil {
			t.Error(err)
		}
		return ids
	}
	replacing := func(old, replacement string) func([]int) []int {
		return func(ids []int) []int { return encode(strings.ReplaceAll(m.Vocab().Decode(ids), old, replacement)) }
	}
	inBytes := func(i int) func([]int) []int {
		return func(ids []int) []int {
			bytes, _ := m.Vocab().SpellBytes(m.Vocab().Decode(ids[i : i+4]))
			return slices.Concat(ids[:i], bytes, ids[i+4:])
		}
	}
	rig.WantSound(t, rig.FrontEnd{Model: m, Cases: "one-call|answer$|system"}.Run(t, "prompt"))
	for _, test := range []struct {
		severity finding.Severity
		cause    string
		change   func([]int) []int
	}{
		{finding.Error, "prompt-loses-text (system-message)", replacing("Be brief.", "")},
		{finding.Error, "prompt-ends-otherwise", replacing("<think>\n\n</think>\n\n", "")},
		{finding.Error, "prompt-markers-differ", func(ids []int) []int { return slices.Concat(ids[:1], ids) }},
		{finding.Error, "prompt-markers-differ", inBytes(0)},
		{finding.Warning, "prompt-differs", inBytes(1)},
		{finding.Warning, "prompt-differs", replacing(`": "`, `":"`)},
	} {
		t.Run(test.cause, func(t *testing.T) {
			results := rig.FrontEnd{Model: m, Cases: "one-call|answer$|system", Rendered: func(_ chat.Request, r *frontend.Rendered) error {
				r.PromptIDs = test.change(r.PromptIDs)
				return nil
			}}.Run(t, "prompt", "template", "values")
			rig.WantFinding(t, results, test.severity, test.cause)
			for _, f := range rig.AllFindings(results) {
				if f.Check != "prompt" && f.Cause != "calls-not-checked" {
					t.Errorf("the prompt's fault is blamed on another part:%s", rig.ListFindings(outcome.One(f)))
				}
			}
		})
	}
}
