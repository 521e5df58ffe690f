package model

import (
	"strings"
	"testing"

	"github.com/hexops/autogold/v2"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/format/probe"
)

// calling writes content, and then each call c, of the function f, between open and end.
func calling(open, call, separator, end string) string {
	return chatML(`{% if m.reasoning %}[MUSE]{{ m.reasoning }}[/MUSE]{% endif %}{{ m.content }}{% if m.tool_calls %}` + open +
		`{% for c in m.tool_calls %}{% set f = c.function %}` + call + `{% if not loop.last %}` + separator + `{% endif %}{% endfor %}` + end + `{% endif %}`)
}

const (
	hermesCall = `{{ "<tool_call>\n" }}{"name": "{{ f.name }}", "arguments": {{ f.arguments | tojson }}}{{ "\n</tool_call>" }}`
	eachPair   = `{% for k, v in f.arguments.items() %}`
)

// No shipped family has any of these formats.
func TestAFamilyIsInferredFromEachShapeOfCall(t *testing.T) {
	for name, template := range map[string]string{
		"json_array":     calling("[DO][", `{"id": "{{ c.id }}", "with": {{ f.arguments | tojson }}, "do": "{{ f.name }}"}`, ", ", "]"),
		"name_as_key":    calling("", `<do>{"{{ f.name }}": {{ f.arguments | tojson }}}</do>`, " ", ""),
		"name_then_json": calling("<all>", `<do>{{ f.name }}#{{ loop.index }}<with>{{ f.arguments | tojson }}</do>`, "", "</all>"),
		"pairs":          calling("", `<do tool="{{ f.name }}">`+eachPair+`<set key="{{ k }}">{{ v }}</set>{% endfor %}</do>`, "", ""),
		"python": calling("<do>[", `{{ f.name }}(`+eachPair+`{{ k }}={{ v | tojson if v is string else v }}{{ "" if loop.last else ", " }}{% endfor %})`,
			", ", "]</do>"),
	} {
		t.Run(name, func(t *testing.T) {
			m := mustOpen(t, testenv.TinyModel(), Options{Template: template})
			if m.Family() == nil {
				t.Fatal(m.FamilyNote())
			}
			autogold.ExpectFile(t, autogold.Raw(m.Family().File()), autogold.Dir("testdata/inferred"), autogold.Name(name))
		})
	}
}

func TestAFamilyIsChosenByRenderedTurns(t *testing.T) {
	hermes := chatML(`{{ m.content }}{% for c in m.tool_calls or [] %}{% set f = c.function %}{{ "\n" if m.content or not loop.first }}` + hermesCall + `{% endfor %}`)
	const instructions = `{% if tools %}{{ "Write <tool_call>\n{…}\n</tool_call> to call: " }}{% endif %}`
	for name, c := range map[string]struct{ template, option, family, note string }{
		"markup that the source hides": {strings.ReplaceAll(hermes, "tool_call>", `tool_" ~ "call>`), "", "qwen3", "turns fit the shipped family"},
		"markup that only the source has": {
			`{# <tool_call> "arguments": #}` + calling("", `<do>{{ f.name }} {{ f.arguments | tojson }}</do>`, "", ""), "", "inferred_tiny_model", "inferred",
		},
		"the shipped families are off":    {hermes, "infer", "inferred_tiny_model", "inferred"},
		"the prompt describes the calls":  {instructions + chatML("{{ m.content }}"), "", "qwen3", "the family spells them"},
		"a named family spells the calls": {chatML("{{ m.content }}"), "mistral", "mistral", "the family spells them"},
		"a named family has a dialect": {
			chatML(`{{ m.content }}{% for c in m.tool_calls or [] %}[TOOL_CALLS]{{ c.function.name }}[CALL_ID]{{ c.id }}[ARGS]{{ c.function.arguments | tojson }}{% endfor %}`),
			"mistral", "mistral_v11", "fit its dialect",
		},
		"no calls and no hint":       {chatML("{{ m.content }}"), "infer", "", "the template writes no tool calls"},
		"calls after the stop token": {calling("<|im_end|>", hermesCall, "", ""), "infer", "", "writes a stop token before"},
		"an unknown shape":           {calling("", `<do>{{ f.name }} {{ f.arguments.values() | join(" ") }}</do>`, "", ""), "", "", `"<do>zq_first Zq value 90417</do>"`},
		"a turn that the parser misreads": {
			calling("", `<do>{{ f.name }} {{ f.arguments | tojson if f.arguments else "nothing" }}</do>`, "", ""), "", "", "a call with no arguments",
		},
		"a turn that the grammar refuses": {
			calling("", `<do>{{ f.name }} { {% for k, v in f.arguments | items | reverse %}"{{ k }}": {{ v | tojson }}{{ "" if loop.last else "," }}{% endfor %} }</do>`, "", ""),
			"", "", `<do>zq_first { \"zq_", and then refuses "b`,
		},
	} {
		m := mustOpen(t, testenv.TinyModel(), Options{Template: c.template, Family: c.option})
		got := ""
		if m.Family() != nil {
			got = m.Family().Name
		}
		if got != c.family || !strings.Contains(m.FamilyNote(), c.note) {
			t.Errorf("%s: got the family %q, because %s", name, got, m.FamilyNote())
		}
	}
}

func TestTheFamilySpellsCallsThatTheTemplateLeavesOut(t *testing.T) {
	m := mustOpen(t, testenv.TinyModel(), Options{Template: chatML("{{ m.content }}"), Family: "mistral"})
	got, err := m.Completion(probe.Question(probe.Tool), chat.Message{ToolCalls: []chat.ToolCall{{Name: probe.Tool.Name, Arguments: `{"zq_key": "x"}`}}})
	if want := `[TOOL_CALLS]zq_probe[ARGS]{"zq_key": "x"}<|im_end|>`; m.Vocab().Decode(got.IDs) != want || err != nil {
		t.Errorf("got %q, %v", m.Vocab().Decode(got.IDs), err)
	}
}

func TestTheFamilyGivesTheWhitespaceThatHistoryDoesNotShow(t *testing.T) {
	template := chatML("{{ m.content }}") + `{{ "<think>\n" if add_generation_prompt }}`
	for name, want := range map[string]string{"deepseek_r1": "Hm.</think>Yes", "qwen3": "Hm.\n</think>\n\nYes"} {
		m := mustOpen(t, testenv.TinyModel(), Options{Template: template, Family: name})
		if got, err := m.Completion(hello, chat.Message{Reasoning: new("Hm."), Content: new("Yes")}); got.Text != want || err != nil {
			t.Errorf("%s: got %q, %v", name, got.Text, err)
		}
	}
}

func TestEachModelWithShippedCasesFitsItsFamily(t *testing.T) {
	dir := testenv.Models(t)
	for _, f := range family.All() {
		for _, name := range f.Models {
			t.Run(name, func(t *testing.T) {
				if m := mustOpen(t, name, Options{Dir: dir}); m.Family() == nil || m.Family().Name != f.Name {
					t.Errorf("want %s, but %s", f.Name, m.FamilyNote())
				}
			})
		}
	}
}
