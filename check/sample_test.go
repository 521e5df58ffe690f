package check

import (
	"encoding/json"
	"errors"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/corpus"
	"github.com/tokenzero/tokenzero/check/internal/sample"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/grammar"
)

// swapNodes returns a rewrite that changes the nodes of one type.
func swapNodes(nodeType string, change func(grammar.Format) grammar.Format) func(grammar.Format) grammar.Format {
	return func(node grammar.Format) grammar.Format {
		if node.Type() == nodeType {
			return change(node)
		}
		return node
	}
}

// swapArguments returns a rewrite that puts a format in the place of every schema whose port has a type.
func swapArguments(portType string, format grammar.Format) func(grammar.Format) grammar.Format {
	return swapNodes("json_schema", func(node grammar.Format) grammar.Format {
		if node.Get("json_schema").Get("properties").Get("port").Get("type").Text() != portType {
			return node
		}
		return format
	})
}

func reproducedText(f finding.Finding) string {
	var text strings.Builder
	for _, token := range f.Repro.Tokens {
		text.WriteString(token.Text)
	}
	return text.String()
}

func wantInMessage(t *testing.T, f finding.Finding, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(f.Message, part) {
			t.Errorf("the message lacks %q: %s", part, f.Message)
		}
	}
}

// wantNoFinding fails the test if a finding has this cause, or if no case was judged.
func wantNoFinding(t *testing.T, results []finding.Result, cause string) {
	t.Helper()
	wantSound(t, results)
	for _, f := range allFindings(results) {
		if hasKind(f, cause) {
			t.Errorf("unwanted finding:%s", listFindings([]finding.Finding{f}))
		}
	}
}

func TestAttributeThatChoosesTheTypeIsFree(t *testing.T) {
	const end = "</｜DSML｜parameter>"
	f := faulty{model: tinyAs(t, "deepseek_v4"), cases: "number-like-string|keyword/string", node: swapArguments("string", grammar.Sequence(
		grammar.Const(`<｜DSML｜parameter name="port" string="`), grammar.Or(grammar.Const("true"), grammar.Const("false")),
		grammar.Tag(`">`, grammar.Text(), end), grammar.Const("\n"),
	))}
	found := f.catches(t, "schema-violated", "sample")
	wantInMessage(t, found, "got number, want string")
	if text := reproducedText(found); !regexp.MustCompile(`string="false">\d` + end).MatchString(text) {
		t.Errorf("the walk is not shrunk to one digit: %q", text)
	}
	wantInMessage(t, f.catches(t, "keyword-dropped", "schema"), "type at /port")
}

func TestSampleShrinksAndPrintsItsSeed(t *testing.T) {
	// This parser cannot read whitespace that the template never writes.
	m := tiny(t)
	f := faulty{model: m, reply: func(output frontend.Output, reply *frontend.Reply) error {
		if strings.Contains(m.Vocab().Decode(output.IDs), ":\t") {
			reply.Message.ToolCalls = nil
		}
		return nil
	}}
	options := Options{Model: m, FrontEnd: f, Only: []string{"sample"}, Keep: matching("every-type"), Seed: 41, Effort: 4}
	results := runChecks(t, options)
	found := wantFinding(t, results, finding.Error, "call-lost")
	wantInMessage(t, found, "(seed 41)")
	if found.Repro.Seed == nil || *found.Repro.Seed != 41 {
		t.Errorf("the reproduction has the seed %v", found.Repro.Seed)
	}
	if text := reproducedText(found); !strings.Contains(text, ":\t") || strings.Count(text, `":`) > 6 {
		t.Errorf("the walk, which began with eleven keys, is not shrunk: %q", text)
	}
	if again := runChecks(t, options); !reflect.DeepEqual(results, again) {
		t.Error("the same seed gives other results")
	}
}

func TestSampleFindsADeadEnd(t *testing.T) {
	// This branch can be entered and never left, as no token has the ID that it wants.
	trap := grammar.Sequence(grammar.Const("{!"), grammar.Token(639))
	f := faulty{model: tiny(t), cases: "number-like-string", node: swapNodes("json_schema", func(node grammar.Format) grammar.Format {
		return grammar.Or(node, trap)
	})}
	if text := reproducedText(f.catches(t, "dead-end", "sample")); !strings.HasSuffix(text, `"arguments": {!`) {
		t.Errorf("the walk ends in %q", text)
	}
	renderOnly := struct{ frontend.Renderer }{f}
	wantFinding(t, runChecks(t, Options{Model: f.model, FrontEnd: renderOnly, Only: []string{"sample"}, Keep: matching(f.cases)}), finding.Error, "dead-end")
}

func TestSampleWithoutAParserIsNoPass(t *testing.T) {
	m := tiny(t)
	renderOnly := struct{ frontend.Renderer }{faulty{model: m}}
	for _, r := range runChecks(t, Options{Model: m, FrontEnd: renderOnly, Only: []string{"sample"}, Keep: matching("auto/")}) {
		if !strings.Contains(r.Skipped, "only for dead ends") {
			t.Errorf("%s: skipped is %q", r.Case, r.Skipped)
		}
	}
}

func TestSampleHoldsWalksAgainstTheRequest(t *testing.T) {
	m := tiny(t)
	without := func(flag string) func(grammar.Format) grammar.Format {
		return swapNodes("triggered_tags", func(node grammar.Format) grammar.Format { return node.With(flag, chat.Bool(false)) })
	}
	for cause, f := range map[string]faulty{
		"no-call":        {cases: "every-type", node: without("at_least_one")},
		"too-many-calls": {cases: "not-parallel", node: without("stop_after_first"), output: func(o *frontend.Output) { o.Request.ParallelToolCalls = nil }},
		"not-json":       {cases: "response-format", node: swapArguments("string", grammar.Text())},
		"wrong-tool": {cases: "number-like-string", rendered: func(request chat.Request, r *frontend.Rendered) (err error) {
			if request.Mode() == chat.Named {
				*r, err = frontend.Builtin{Model: m}.Render(t.Context(), corpus.Forcing(request, chat.Required, ""))
			}
			return err
		}},
		"derender-fails": {cases: "number-like-string", reply: func(output frontend.Output, _ *frontend.Reply) error {
			if strings.Contains(m.Vocab().Decode(output.IDs), "\t") {
				return errors.New("500")
			}
			return nil
		}},
	} {
		t.Run(cause, func(t *testing.T) {
			f.model = m
			f.catches(t, cause, "sample")
		})
	}
}

func TestSampleFindsACallThatTheGrammarTookForText(t *testing.T) {
	faulty{model: tiny(t), cases: "auto/one-call", reply: func(_ frontend.Output, reply *frontend.Reply) error {
		if reply.Message.ContentText() != "" {
			reply.Message.ToolCalls = append(reply.Message.ToolCalls, chat.ToolCall{Name: "zzz", Arguments: "{}"})
		}
		return nil
	}}.catches(t, "call-unconstrained (call-in-text)", "sample")
}

func TestSampleWarnsOfLimits(t *testing.T) {
	m, xml := tiny(t), tinyAs(t, "minimax_m2")
	for cause, f := range map[string]faulty{
		"markup-in-text": {model: m, cases: "auto/one-call", reply: func(output frontend.Output, reply *frontend.Reply) error {
			if len(reply.Message.ToolCalls) == 1 && strings.Contains(reply.Message.ToolCalls[0].Arguments, "think>") {
				reply.Message.ToolCalls = nil
			}
			return nil
		}},
		"json-out-of-range": {model: m, cases: "every-type", reply: func(_ frontend.Output, reply *frontend.Reply) error {
			reply.Message.ToolCalls = slices.DeleteFunc(reply.Message.ToolCalls, func(call chat.ToolCall) bool {
				return json.Unmarshal([]byte(call.Arguments), new(any)) != nil
			})
			return nil
		}},
		"framing-kept (padded-value)": {model: xml, cases: "every-type", reply: func(output frontend.Output, reply *frontend.Reply) error {
			if padded := regexp.MustCompile(`>\s+feet|feet\s+<`); padded.MatchString(xml.Vocab().Decode(output.IDs)) && len(reply.Message.ToolCalls) > 0 {
				call := &reply.Message.ToolCalls[0]
				call.Arguments = strings.Replace(call.Arguments, `"feet"`, `" feet"`, 1)
			}
			return nil
		}},
	} {
		t.Run(cause, func(t *testing.T) {
			results := runChecks(t, Options{Model: f.model, FrontEnd: f, Only: []string{"sample"}, Keep: matching(f.cases), Effort: 3})
			wantSound(t, results)
			wantFinding(t, results, finding.Warning, cause)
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
	m := tiny(t)
	tool := func(name, property string) chat.Tool {
		return chat.Tool{Name: name, Parameters: chat.MustParse(corpus.ObjectOf(property))}
	}
	results := runChecks(t, Options{Model: m, FrontEnd: faulty{model: m}, Only: []string{"sample"}, Keep: matching("tool-"), Effort: 6, Tools: []chat.Tool{
		tool("unique", `{"type":"array","items":{"enum":[1,2]},"uniqueItems":true}`), tool("bounded", `{"type":"string","maxLength":40}`),
	}})
	wantSound(t, results)
	wantFinding(t, results, finding.Warning, "keyword-dropped (engine)")
}
