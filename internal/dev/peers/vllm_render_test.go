//go:build peers

package peers

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hexops/autogold/v2"
	"github.com/rogpeppe/go-internal/diff"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/dev/shipped"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/wire/httpjson"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/vocab"
)

// A departure is a difference from vLLM that we mean. docs/families.md gives each one's reason under its name.
// It excuses only the very lines that testdata/departures lists under that name.
type departure struct {
	name, family string // no family means any
	appliesTo    func(rendering) bool
}

// A rendering is one request as vLLM and we render it.
type rendering struct {
	request                  chat.Request
	theirPrompt, ourPrompt   []int
	theirGrammar, ourGrammar grammar.Format
}

func (r rendering) samePrompt() bool { return slices.Equal(r.theirPrompt, r.ourPrompt) }

var departures = []departure{
	{"Call without arguments", "qwen3_5", func(r rendering) bool {
		return r.samePrompt() && (offers("bell")(r) || withoutBareCalls(r.ourGrammar).Equal(r.theirGrammar))
	}},
	{"Python scalars", "qwen3_5", offers("moor")},
	{"Tool without parameters", "hy_v3", offers("bell")},
	{"Optional key first", "hy_v3", offers("moor")},
	{"Undeclared keys", "hy_v3", offers("open")},
	{"Undeclared keys", "kimi_k3", offers("open")},
	{"Top-level choice", "hy_v3", offers("either")},
	{"Top-level choice", "kimi_k3", offers("either")},
	{"Unanchored `pattern`", "", offers("match")},
	{"Unions and `allOf`", "kimi_k3", offers("both")},
	{"One call", "hy_v3", func(r rendering) bool { return r.samePrompt() && !r.request.Parallel() }},
	{"Continued reasoning", "deepseek_v32", func(r rendering) bool { return r.request.ContinueFinalMessage }},
	{"Continued response", "kimi_k3", func(r rendering) bool { return r.request.ContinueFinalMessage }},
}

// difference returns the lines of the prompt and the grammar that differ, as in a diff.
func (r rendering) difference(v *vocab.Vocab) string {
	return changedLines(v.Decode(r.theirPrompt), v.Decode(r.ourPrompt)) + changedLines(r.theirGrammar.Outline(), r.ourGrammar.Outline())
}

func changedLines(theirs, ours string) string {
	var changed strings.Builder
	for line := range strings.Lines(string(diff.Diff("vLLM", []byte(theirs+"\n"), "ours", []byte(ours+"\n")))) {
		if (line[0] == '-' || line[0] == '+') && !strings.HasPrefix(line, "--- vLLM") && !strings.HasPrefix(line, "+++ ours") {
			changed.WriteString(line[:1] + strings.TrimSpace(line[1:]) + "\n")
		}
	}
	return changed.String()
}

func offers(tool string) func(rendering) bool {
	return func(r rendering) bool {
		_, ok := r.request.Tool(tool)
		return ok && r.samePrompt()
	}
}

func withoutBareCalls(f grammar.Format) grammar.Format {
	return f.Rewrite(func(node grammar.Format) grammar.Format {
		all := node.Children()
		kept := slices.DeleteFunc(slices.Clone(all), func(tag grammar.Format) bool { return tag.Get("end").Text() == "</function>\n</tool_call>" })
		switch {
		case len(kept) == len(all):
			return node
		case node.Type() == "or":
			return kept[0]
		}
		return node.With("tags", chat.ArrayOf(kept, grammar.Format.Value))
	})
}

// comparedLevels gains the other two under the tag peers_full.
var comparedLevels = []family.StrictLevel{family.StrictParameter}

func TestOurPromptsAndGrammarsAreThoseOfVLLMRust(t *testing.T) {
	t.Parallel()
	met := map[string]int{}
	compared := 0
	for _, name := range testenv.MainModels {
		t.Run(filepath.Base(name), func(t *testing.T) {
			m, err := model.Open(t.Context(), name, model.Options{Dir: testenv.Models(t)})
			if err != nil {
				t.Fatal(err)
			}
			defer m.Close()
			excused := map[string]bool{}
			for _, level := range comparedLevels {
				t.Run(string(level), func(t *testing.T) {
					server := httpjson.Server{URL: VLLMRust(t, m, string(level))}
					for variant, request := range comparedRequests(m.Family()) {
						compared++
						r := renderBoth(t, server, frontend.Builtin{Model: m, StrictLevel: level}, request)
						if r.samePrompt() && r.theirGrammar.Equal(r.ourGrammar) {
							continue
						}
						if i := slices.IndexFunc(departures, func(d departure) bool {
							return (d.family == "" || d.family == m.Family().Name) && d.appliesTo(r)
						}); i >= 0 {
							met[departures[i].name]++
							excused["# "+departures[i].name+"\n"+r.difference(m.Vocab())] = true
						} else {
							t.Errorf("%s differs (-vLLM +ours):\n%s%s", variant, cmp.Diff(m.Vocab().Decode(r.theirPrompt), m.Vocab().Decode(r.ourPrompt)),
								cmp.Diff(r.theirGrammar.Outline(), r.ourGrammar.Outline()))
						}
					}
				})
			}
			lockDepartures(t, filepath.Base(name), slices.Sorted(maps.Keys(excused)))
		})
	}
	t.Logf("compared %d requests; departures met: %v", compared, met)
	docs, _ := os.ReadFile(filepath.Join(testenv.Root(), "docs", "families.md"))
	for _, d := range departures {
		if met[d.name] == 0 || !strings.Contains(string(docs), d.name) {
			t.Errorf("the departure %q is met %d times, or is not in docs/families.md", d.name, met[d.name])
		}
	}
}

// lockDepartures compares them with the list of all levels, which only a run of all levels can update.
func lockDepartures(t *testing.T, model string, excused []string) {
	const dir = "testdata/departures"
	if len(comparedLevels) > 1 && len(excused) > 0 {
		autogold.ExpectFile(t, autogold.Raw(strings.Join(excused, "\n")), autogold.Dir(dir), autogold.Name(model))
		return
	}
	listed, _ := os.ReadFile(filepath.Join(dir, model+".golden")) // without one, nothing is excused
	for _, lines := range excused {
		if !strings.Contains(string(listed)+"\n", lines+"\n") {
			t.Errorf("%s does not list:\n%s", dir, lines)
		}
	}
}

func comparedRequests(f *family.Family) map[string]chat.Request {
	requests := map[string]chat.Request{}
	for _, x := range slices.Concat(shipped.WithGrammar(f), shipped.WithoutGrammar(f)) {
		requests[x.Variant] = x.Request
	}
	auto, history := requests["auto"], requests["auto_after_result"].Messages
	vary := func(variant string, change func(*chat.Request)) {
		request := auto
		change(&request)
		requests[variant] = request
	}
	vary("thinking_unset", func(r *chat.Request) { r.TemplateArgs = chat.Value{} })
	vary("continued", func(r *chat.Request) {
		begun := chat.Message{Role: "assistant", Reasoning: new("The table has it."), Content: new("High tide is")}
		r.Messages = append(r.Messages[:1:1], begun)
		r.ContinueFinalMessage = true
		r.AddGenerationPrompt = new(false)
	})
	vary("auto_one_call", func(r *chat.Request) { r.ParallelToolCalls = new(false) })
	vary("json_object", func(r *chat.Request) {
		r.Tools, r.ToolChoice, r.ResponseFormat = nil, chat.ToolChoice{}, chat.MustParse(`{"type":"json_object"}`)
	})
	vary("rich_schema", func(r *chat.Request) {
		r.Tools = []chat.Tool{{Name: "chart", Description: "Chart a course.", Parameters: chat.MustParse(`{"type":"object","properties":{
			"to":{"$ref":"#/$defs/Point"},"legs":{"type":"integer"},"sea":{"type":"string","enum":["calm","rough"]},
			"note":{"anyOf":[{"type":"string"},{"type":"number"}]},"cargo":{}},"required":["to","legs"],
			"$defs":{"Point":{"type":"object","properties":{"y":{"type":"number"},"x":{"type":"number"}},"required":["y","x"]}}}`)}}
	})
	for name, parameters := range map[string]string{
		"moor":   `{"type":"object","properties":{"fast":{"type":"boolean"},"port":{"type":"string"}},"required":["port"]}`,
		"open":   `{"type":"object","properties":{"port":{"type":"string"}},"required":["port"],"additionalProperties":{"type":"integer"}}`,
		"either": `{"anyOf":[{"type":"object","properties":{"a":{"type":"string"}},"required":["a"]},{"type":"object","properties":{"b":{"type":"string"}},"required":["b"]}]}`,
		"match":  `{"type":"object","properties":{"port":{"type":"string","pattern":"ork"}},"required":["port"]}`,
		"both":   `{"type":"object","properties":{"days":{"allOf":[{"type":"integer"},{"minimum":1}]}},"required":["days"]}`,
	} {
		vary("tool_"+name, func(r *chat.Request) {
			r.Tools = []chat.Tool{{Name: name, Description: "Try it.", Parameters: chat.MustParse(parameters)}}
		})
	}
	for _, on := range []bool{true, false} {
		if args, ok := f.Thinking(on); ok {
			vary(fmt.Sprintf("four_turns_thinking_%v", on), func(r *chat.Request) {
				r.TemplateArgs = args
				r.Messages = slices.Concat([]chat.Message{{Role: "system", Content: new("Be brief.")}}, history, []chat.Message{
					{Role: "assistant", Reasoning: new("That is the time."), Content: new("At 14:05.")},
					{Role: "user", Content: new("And in Brest? Ça presse.")},
				})
			})
		}
	}
	return requests
}

func renderBoth(t *testing.T, server httpjson.Server, ours frontend.Builtin, request chat.Request) rendering {
	got, err := ours.Render(t.Context(), request)
	request.Model = ours.Model.Name()
	answer, errServer := server.Call(t.Context(), "/v1/chat/completions/render", request.Value())
	r := rendering{request: request, ourPrompt: got.PromptIDs}
	if got.Grammar != nil {
		r.ourGrammar = got.Grammar.Format
	}
	for _, item := range answer.Get("token_ids").Items() {
		id, _ := item.Int()
		r.theirPrompt = append(r.theirPrompt, id)
	}
	var errTag error
	if tag := answer.Get("sampling_params").Get("structured_outputs").Get("structural_tag"); tag.Given() {
		errTag = r.theirGrammar.UnmarshalJSON([]byte(tag.Text()))
	} else if schema := answer.Get("sampling_params").Get("structured_outputs").Get("json"); schema.Given() {
		r.theirGrammar = grammar.Schema(schema, "json")
	}
	if err = errors.Join(err, errServer, errTag); err != nil {
		t.Fatal(err)
	}
	return r
}
