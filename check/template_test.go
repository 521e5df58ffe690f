package check

import (
	"errors"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/corpus"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/grammar"
)

// withoutGrammar is a fault that leaves every generation unconstrained.
func withoutGrammar(_ chat.Request, r *frontend.Rendered) error {
	r.Grammar = nil
	return nil
}

// wantText fails the test unless text holds each of the parts.
func wantText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

func TestTemplateWantsAGrammarWhereTheRequestNeedsOne(t *testing.T) {
	results := faulty{model: tiny(t), cases: "calls?$|response-format", rendered: withoutGrammar}.run(t, "template")
	wantFinding(t, results, finding.Error, "no-grammar (required-choice)")
	wantFinding(t, results, finding.Error, "no-grammar (response-format)")
	if all := allFindings(results); len(all) != 2 {
		t.Errorf("want one finding for each fault, got:%s", listFindings(all))
	}

	faulty{model: tiny(t), cases: "calls?$|response-format", rendered: func(request chat.Request, r *frontend.Rendered) error {
		if request.Mode() == chat.Named {
			r.Grammar = nil
		}
		return nil
	}}.catches(t, "no-grammar (named-choice)", "template")
}

func TestGrammarDemandsTheOpenerThatThePromptWrote(t *testing.T) {
	m := tinyAs(t, "qwen3_5")
	f := faulty{model: m, cases: "one-call|/reasoning", rendered: func(_ chat.Request, r *frontend.Rendered) error {
		if r.Grammar != nil && strings.HasSuffix(m.Vocab().Decode(r.PromptIDs), "<think>\n") {
			r.Grammar = &grammar.Grammar{Format: grammar.Sequence(grammar.Const("<think>"), r.Grammar.Format), Coverage: r.Grammar.Coverage}
		}
		return nil
	}}.catches(t, "rejected (reasoning)", "template")
	if *f.TokenIndex != 0 {
		t.Errorf("rejected at token %d, want 0", *f.TokenIndex)
	}
	wantText(t, f.Expected, "<think>")
}

func TestGrammarLacksTheBlankLineAfterReasoning(t *testing.T) {
	f := faulty{model: tinyAs(t, "qwen3_5"), cases: "one-call|/reasoning", node: func(node grammar.Format) grammar.Format {
		if node.Equal(grammar.Const("\n\n")) {
			return grammar.Optional(grammar.Const(" "))
		}
		return node
	}}.catches(t, "rejected (reasoning)", "template")
	wantText(t, f.Case, "required/reasoning")
	wantText(t, f.Message, `</think>"`)
}

func TestGrammarWantsAnotherSeparatorBetweenCalls(t *testing.T) {
	bad := faulty{model: tinyAs(t, "minimax_m2"), cases: "calls?$|two-tools", node: func(node grammar.Format) grammar.Format {
		if node.Type() == "tags_with_separator" {
			return node.With("separator", chat.String("\n"))
		}
		return node
	}}
	f := bad.catches(t, "rejected (two-calls)", "template")
	wantText(t, f.Message, `</invoke>\n<"`, `it allows "/minimax:tool_call>"`)

	// The parser is not blamed for what the grammar forbids, and one bug is one error.
	errs := 0
	for _, f := range allFindings(bad.run(t, "engaged", "template", "values", "chunking", "tokenizations")) {
		if f.Severity == finding.Error {
			errs++
		}
	}
	if errs != 1 {
		t.Errorf("got %d errors, want 1", errs)
	}
}

func TestGrammarFitsTheTemplateButNotTheModel(t *testing.T) {
	m := tinyAs(t, "gpt_oss")
	ids, err := m.Encode(`<|channel|>commentary to=functions.tide <|constrain|>json<|message|>{"port": "Cork"}<|im_end|>`)
	if err != nil {
		t.Fatal(err)
	}
	c := &corpus.Corpus{Model: m}
	request := corpus.Forcing(c.Ask(c.Tide()), chat.Required, "")
	recording := []cases.Case{{Variant: "live", Origin: cases.Recorded, IDs: ids, Request: &request, Message: new(corpus.Calling(corpus.TideCall("Cork")))}}
	recipientFirst := faulty{model: m, cases: "one-call|reasoning", node: func(node grammar.Format) grammar.Format {
		if to, ok := strings.CutPrefix(node.Get("begin").Text(), "<|channel|>commentary to="); ok {
			return node.With("begin", chat.String(" to="+to+"<|channel|>commentary"))
		}
		return node
	}}
	only, keep := []string{"template", "values"}, matching("one-call|recorded")

	wantSound(t, runChecks(t, Options{Model: m, FrontEnd: faulty{model: m}, Only: only, Cases: recording, Keep: keep}))
	wantSound(t, recipientFirst.run(t, only...)) // the template alone approves it
	results := runChecks(t, Options{Model: m, FrontEnd: recipientFirst, Only: only, Cases: recording, Keep: keep})
	wantText(t, wantFinding(t, results, finding.Error, "rejected (recording)").Case, "recorded/live")
}

func TestReferencesBreak(t *testing.T) {
	t.Run("a 500", func(t *testing.T) {
		f := faulty{model: tiny(t), cases: "one-call|/ref", rendered: func(request chat.Request, _ *frontend.Rendered) error {
			if strings.Contains(request.Value().String(), "$defs") {
				return errors.New("answered 500")
			}
			return nil
		}}.catches(t, "render-fails (ref)", "engaged", "template")
		wantText(t, f.Check+" "+f.Case+" "+f.Repro.Request.String(), "template tiny-model/auto/ref ", "$defs")
	})
	t.Run("nested in a wrapper", func(t *testing.T) {
		faulty{model: tiny(t), cases: "one-call|/ref", node: func(node grammar.Format) grammar.Format {
			if schema := node.Get("json_schema"); schema.Given() {
				return node.With("json_schema", chat.Object().With("anyOf", chat.Array(schema)))
			}
			return node
		}}.catches(t, "does-not-compile (ref)", "template")
	})
	t.Run("one tool's definitions serve all", func(t *testing.T) {
		faulty{model: tiny(t), cases: "one-call|/ref", rendered: func(request chat.Request, r *frontend.Rendered) error {
			if len(request.Tools) > 1 {
				r.Grammar = &grammar.Grammar{Coverage: r.Grammar.Coverage, Format: r.Grammar.Format.Rewrite(func(node grammar.Format) grammar.Format {
					if schema := node.Get("json_schema"); schema.Get("$defs").Given() {
						return node.With("json_schema", schema.With("$defs", request.Tools[0].Parameters.Get("$defs")))
					}
					return node
				})}
			}
			return nil
		}}.catches(t, "rejected (clashing-refs)", "template")
	})
}

func TestTemplateCallsTheUsersTools(t *testing.T) {
	m := tiny(t)
	tools := []chat.Tool{
		{Name: "book", Parameters: chat.MustParse(`{"type":"object","properties":{"berth":{"type":"integer","minimum":40}},"required":["berth"]}`)},
		{Name: "never", Parameters: chat.MustParse(`{"type":"object","properties":{"a":false},"required":["a"]}`)},
	}
	lowered := faulty{model: m, node: func(node grammar.Format) grammar.Format {
		schema := node.Get("json_schema")
		if schema.Get("properties").Get("berth").Given() {
			return node.With("json_schema", chat.MustParse(strings.Replace(schema.String(), `"minimum":40`, `"maximum":39`, 1)))
		}
		return node
	}}
	only := []string{"template"}
	wantSound(t, runChecks(t, Options{Model: m, FrontEnd: faulty{model: m}, Only: only, Tools: tools, Keep: matching("/tool-")}))
	results := runChecks(t, Options{Model: m, FrontEnd: lowered, Only: only, Tools: tools, Keep: matching("/tool-")})
	wantText(t, wantFinding(t, results, finding.Error, "rejected (user-tool)").Case, "tool-book")
	wantText(t, resultOf(t, results, "template", "auto/tool-never").Skipped, "found no arguments")
}

func resultOf(t testing.TB, results []finding.Result, check, variant string) finding.Result {
	t.Helper()
	for _, r := range results {
		if r.Check == check && r.Case == r.Model+"/"+variant {
			return r
		}
	}
	t.Fatalf("%s has no case %s", check, variant)
	return finding.Result{}
}
