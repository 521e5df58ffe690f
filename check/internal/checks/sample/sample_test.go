package sample_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check"
	"github.com/tokenzero/tokenzero/check/internal/checks/sample"
	"github.com/tokenzero/tokenzero/check/internal/rig"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

func TestAFreeKeyRepeatsADeclaredOne(t *testing.T) {
	// Only a loose tool takes further keys. This parser gives up on a repeated one.
	m := rig.Tiny(t)
	rig.FrontEnd{Model: m, Cases: "loose-tool", Node: rig.SwapNodes("json_schema", func(node grammar.Format) grammar.Format {
		return grammar.Or(grammar.Const(`{"port": "Cork"}`), grammar.Const(`{"port": "Cork", "port": "Cork"}`))
	}), Reply: func(output frontend.Output, reply *frontend.Reply) error {
		if strings.Contains(m.Vocab().Decode(output.IDs), `, "port"`) {
			reply.Message.ToolCalls = nil
		}
		return nil
	}}.Fires(t, cause.SchemaViolated.With("repeated-key").Blaming(finding.Engine), "sample")
}

func reproducedText(f finding.Finding) string {
	var text strings.Builder
	for _, token := range f.Repro.Tokens {
		text.WriteString(token.Text)
	}
	return text.String()
}

func TestAttributeThatChoosesTheTypeIsFree(t *testing.T) {
	const end = "</｜DSML｜parameter>"
	f := rig.FrontEnd{Model: rig.TinyAs(t, "deepseek_v4"), Cases: "number-like-string|keyword/string", Node: rig.SwapArguments("string", grammar.Sequence(
		grammar.Const(`<｜DSML｜parameter name="port" string="`), grammar.Or(grammar.Const("true"), grammar.Const("false")),
		grammar.Tag(`">`, grammar.Text(), end), grammar.Const("\n"),
	))}
	found := f.Catches(t, "schema-violated", "sample")
	rig.WantText(t, found.Message, "got number, want string")
	if text := reproducedText(found); !regexp.MustCompile(`string="false">\d` + end).MatchString(text) {
		t.Errorf("the walk is not shrunk to one digit: %q", text)
	}
	rig.WantText(t, f.Catches(t, "keyword-dropped", "schema").Message, "type at /port")
}

func TestSampleShrinksAndPrintsItsSeed(t *testing.T) {
	// This parser cannot read whitespace that the template never writes.
	m := rig.Tiny(t)
	f := rig.FrontEnd{Model: m, Reply: func(output frontend.Output, reply *frontend.Reply) error {
		if strings.Contains(m.Vocab().Decode(output.IDs), ":\t") {
			reply.Message.ToolCalls = nil
		}
		return nil
	}}
	options := check.Options{Model: m, FrontEnd: f, Only: []string{"sample"}, Keep: rig.Matching("every-type"), Seed: 41, Effort: 4}
	results := rig.Run(t, options)
	found := rig.WantFinding(t, results, finding.Error, "call-lost")
	rig.WantText(t, found.Message, "(seed 41)")
	if found.Repro.Seed == nil || *found.Repro.Seed != 41 {
		t.Errorf("the reproduction has the seed %v", found.Repro.Seed)
	}
	if text := reproducedText(found); !strings.Contains(text, ":\t") || strings.Count(text, `":`) > 6 {
		t.Errorf("the walk, which began with eleven keys, is not shrunk: %q", text)
	}
	if again := rig.Run(t, options); !reflect.DeepEqual(results, again) {
		t.Error("the same seed gives other results")
	}
}

func TestSampleFindsADeadEnd(t *testing.T) {
	// This branch can be entered and never left, as no token has the ID that it wants.
	trap := grammar.Sequence(grammar.Const("{!"), grammar.Token(639))
	f := rig.FrontEnd{Model: rig.Tiny(t), Cases: "number-like-string", Node: rig.SwapNodes("json_schema", func(node grammar.Format) grammar.Format {
		return grammar.Or(node, trap)
	})}
	if text := reproducedText(f.Catches(t, "dead-end", "sample")); !strings.HasSuffix(text, `"arguments": {!`) {
		t.Errorf("the walk ends in %q", text)
	}
	renderOnly := struct{ frontend.Renderer }{f}
	rig.WantFinding(t, rig.Run(t, check.Options{Model: f.Model, FrontEnd: renderOnly, Only: []string{"sample"}, Keep: rig.Matching(f.Cases)}), finding.Error, "dead-end")
}

func TestSampleWithoutAParserIsNoPass(t *testing.T) {
	m := rig.Tiny(t)
	renderOnly := struct{ frontend.Renderer }{rig.FrontEnd{Model: m}}
	for _, r := range rig.Run(t, check.Options{Model: m, FrontEnd: renderOnly, Only: []string{"sample"}, Keep: rig.Matching("auto/")}) {
		if !strings.Contains(r.Skipped, "only for dead ends") {
			t.Errorf("%s: skipped is %q", r.Case, r.Skipped)
		}
	}
}

func TestSampleHoldsWalksAgainstTheRequest(t *testing.T) {
	m := rig.Tiny(t)
	without := func(flag string) func(grammar.Format) grammar.Format {
		return rig.SwapNodes("triggered_tags", func(node grammar.Format) grammar.Format { return node.With(flag, chat.Bool(false)) })
	}
	for cause, f := range map[string]rig.FrontEnd{
		"no-call":        {Cases: "every-type", Node: without("at_least_one")},
		"too-many-calls": {Cases: "not-parallel", Node: without("stop_after_first"), Output: func(o *frontend.Output) { o.Request.ParallelToolCalls = nil }},
		"not-json":       {Cases: "response-format", Node: rig.SwapArguments("string", grammar.Text())},
		"wrong-tool": {Cases: "number-like-string", Rendered: func(request chat.Request, r *frontend.Rendered) (err error) {
			if request.Mode() == chat.Named {
				*r, err = frontend.Builtin{Model: m}.Render(t.Context(), corpus.Forcing(request, chat.Required, ""))
			}
			return err
		}},
		"derender-fails": {Cases: "number-like-string", Reply: func(output frontend.Output, _ *frontend.Reply) error {
			if strings.Contains(m.Vocab().Decode(output.IDs), "\t") {
				return errors.New("500")
			}
			return nil
		}},
	} {
		t.Run(cause, func(t *testing.T) {
			f.Model = m
			f.Catches(t, cause, "sample")
		})
	}
}

func TestSampleFindsACallThatTheGrammarTookForText(t *testing.T) {
	rig.FrontEnd{Model: rig.Tiny(t), Cases: "auto/one-call", Reply: func(_ frontend.Output, reply *frontend.Reply) error {
		if reply.Message.ContentText() != "" {
			reply.Message.ToolCalls = append(reply.Message.ToolCalls, chat.ToolCall{Name: "zzz", Arguments: "{}"})
		}
		return nil
	}}.Catches(t, "call-unconstrained (call-in-text)", "sample")
}

func TestSampleWarnsOfLimits(t *testing.T) {
	m, xml := rig.Tiny(t), rig.TinyAs(t, "minimax_m2")
	for cause, f := range map[string]rig.FrontEnd{
		"markup-in-text": {Model: m, Cases: "auto/one-call", Reply: func(output frontend.Output, reply *frontend.Reply) error {
			if len(reply.Message.ToolCalls) == 1 && strings.Contains(reply.Message.ToolCalls[0].Arguments, "think>") {
				reply.Message.ToolCalls = nil
			}
			return nil
		}},
		"json-out-of-range": {Model: m, Cases: "every-type", Reply: func(_ frontend.Output, reply *frontend.Reply) error {
			reply.Message.ToolCalls = slices.DeleteFunc(reply.Message.ToolCalls, func(call chat.ToolCall) bool {
				return json.Unmarshal([]byte(call.Arguments), new(any)) != nil
			})
			return nil
		}},
		"framing-kept (padded-value)": {Model: xml, Cases: "every-type", Reply: func(output frontend.Output, reply *frontend.Reply) error {
			if padded := regexp.MustCompile(`>\s+feet|feet\s+<`); padded.MatchString(xml.Vocab().Decode(output.IDs)) && len(reply.Message.ToolCalls) > 0 {
				call := &reply.Message.ToolCalls[0]
				call.Arguments = strings.Replace(call.Arguments, `"feet"`, `" feet"`, 1)
			}
			return nil
		}},
	} {
		t.Run(cause, func(t *testing.T) {
			results := rig.Run(t, check.Options{Model: f.Model, FrontEnd: f, Only: []string{"sample"}, Keep: rig.Matching(f.Cases), Effort: 3})
			rig.WantSound(t, results)
			rig.WantFinding(t, results, finding.Warning, cause)
		})
	}
}

func TestWhatJSONReadersNeedNotTake(t *testing.T) {
	for text, want := range map[string]bool{
		`{"x": 8E815}`: true, `"\uD9ECH"`: true, `"\udc00"`: true,
		`{"x": -1.5e300, "y": 1e-999}`: false, `"\ud83e\udDad \ud7ff"`: false,
	} {
		if got := sample.StrainsJSON(text); got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
}

func TestSampleBlamesXGrammarForTheKeywordsThatItIgnores(t *testing.T) {
	m := rig.Tiny(t)
	tool := func(name, property string) chat.Tool {
		return chat.Tool{Name: name, Parameters: chat.MustParse(corpus.ObjectOf(property))}
	}
	results := rig.Run(t, check.Options{Model: m, FrontEnd: rig.FrontEnd{Model: m}, Only: []string{"sample"}, Keep: rig.Matching("tool-"), Effort: 6, Tools: []chat.Tool{
		tool("unique", `{"type":"array","items":{"enum":[1,2]},"uniqueItems":true}`), tool("bounded", `{"type":"string","maxLength":40}`),
	}})
	rig.WantSound(t, results)
	rig.WantFinding(t, results, finding.Warning, "keyword-dropped (engine)")
}

func TestSamplingFindsContentThatAParserChanges(t *testing.T) {
	f := rig.FrontEnd{Model: rig.Tiny(t), Cases: "auto/everything", Reply: func(_ frontend.Output, reply *frontend.Reply) error {
		if content := reply.Message.Content; content != nil {
			reply.Message.Content = new(strings.NewReplacer(`"`, "", `\`, "", ",", "", "}", "", "]", "", "7", "", "<", "").Replace(*content))
		}
		return nil
	}}
	f.Catches(t, "content-changed", "sample")
}

func TestArgumentsThatAreNoObjectAreALimitOfAToolWithoutStrict(t *testing.T) {
	m := rig.Tiny(t)
	results := rig.Run(t, check.Options{
		Model: m, FrontEnd: frontend.Builtin{Model: m, StrictLevel: family.StrictAuto},
		Only: []string{"sample"}, Keep: rig.Matching("loose-tool"), Effort: 4,
	})
	rig.WantSound(t, results)
	rig.WantText(t, rig.WantFinding(t, results, finding.Warning, "keyword-dropped (engine)").Message, "be no object")
}

// With this seed, a walk on Llama writes a brace before its call, and one on MiMo starts a value with a marker.
func TestStrayMarkupIsNotALostCall(t *testing.T) {
	for _, name := range []string{"meta-llama/Llama-3.1-8B-Instruct", "XiaomiMiMo/MiMo-V2.6-Flash-RL"} {
		t.Run(name, func(t *testing.T) {
			m := testmodel.Real(t, name)
			options := check.Options{Model: m, FrontEnd: frontend.Builtin{Model: m}, Only: []string{"sample"}, Seed: 1}
			rig.WantSound(t, rig.Run(t, options))
		})
	}
}
