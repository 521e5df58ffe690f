package template_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check"
	"github.com/tokenzero/tokenzero/check/internal/rig"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/model"
)

func TestAStopSetWithAnIDBeyondTheVocabulary(t *testing.T) {
	rig.FrontEnd{Model: rig.Tiny(t), Cases: "auto/one-call$", Rendered: func(_ chat.Request, r *frontend.Rendered) error {
		r.StopIDs = []int{1 << 20}
		return nil
	}}.Fires(t, cause.VocabularyMismatch.With("stop-set"), "template")
}

func TestGrammarForcesJSONThatTheParserDoesNotRead(t *testing.T) {
	f := rig.FrontEnd{Model: rig.Tiny(t), Cases: "named/(one-call|one-of|two-keys)", Rendered: func(request chat.Request, r *frontend.Rendered) error {
		if tool, named := request.Tool(request.ToolChoice.Name); named {
			r.Grammar = &grammar.Grammar{Format: grammar.Schema(tool.Parameters, "json"), Coverage: grammar.FromTokenZero}
		}
		return nil
	}}
	rig.WantFinding(t, f.Run(t, "values"), finding.Error, "call-lost (named-choice)")

	f.Reply = func(output frontend.Output, reply *frontend.Reply) error {
		if name := output.Request.ToolChoice.Name; name != "" {
			reply.Message = corpus.Calling(chat.ToolCall{Name: name, Arguments: reply.Message.ContentText()})
		}
		return nil
	}
	rig.WantSound(t, f.Run(t, "engaged", "values"))
	rig.WantText(t, rig.WantFinding(t, f.Run(t, "template"), finding.Error, "forced-calls-in-plain-json").Message, "Cork")
}

func TestTemplateWantsAGrammarWhereTheRequestNeedsOne(t *testing.T) {
	results := rig.FrontEnd{Model: rig.Tiny(t), Cases: "calls?$|response-format", Rendered: rig.WithoutGrammar}.Run(t, "template")
	rig.WantFinding(t, results, finding.Error, "no-grammar (required-choice)")
	rig.WantFinding(t, results, finding.Error, "no-grammar (response-format)")
	if all := rig.AllFindings(results); len(all) != 2 {
		t.Errorf("want one finding for each fault, got:%s", rig.ListFindings(all))
	}

	rig.FrontEnd{Model: rig.Tiny(t), Cases: "calls?$|response-format", Rendered: func(request chat.Request, r *frontend.Rendered) error {
		if request.Mode() == chat.Named {
			r.Grammar = nil
		}
		return nil
	}}.Catches(t, "no-grammar (named-choice)", "template")
}

func TestGrammarDemandsTheOpenerThatThePromptWrote(t *testing.T) {
	m := rig.TinyAs(t, "qwen3_5")
	f := rig.FrontEnd{Model: m, Cases: "one-call|/reasoning", Rendered: func(_ chat.Request, r *frontend.Rendered) error {
		if r.Grammar != nil && strings.HasSuffix(m.Vocab().Decode(r.PromptIDs), "<think>\n") {
			r.Grammar = &grammar.Grammar{Format: grammar.Sequence(grammar.Const("<think>"), r.Grammar.Format), Coverage: r.Grammar.Coverage}
		}
		return nil
	}}.Catches(t, "rejected (reasoning)", "template")
	if *f.TokenIndex != 0 {
		t.Errorf("rejected at token %d, want 0", *f.TokenIndex)
	}
	rig.WantText(t, f.Expected, "<think>")
}

func TestGrammarLacksTheBlankLineAfterReasoning(t *testing.T) {
	f := rig.FrontEnd{Model: rig.TinyAs(t, "qwen3_5"), Cases: "one-call|/reasoning", Node: func(node grammar.Format) grammar.Format {
		if node.Equal(grammar.Const("\n\n")) {
			return grammar.Optional(grammar.Const(" "))
		}
		return node
	}}.Catches(t, "rejected (reasoning)", "template")
	rig.WantText(t, f.Case, "required/reasoning")
	rig.WantText(t, f.Message, `</think>"`)
}

func TestGrammarWantsAnotherSeparatorBetweenCalls(t *testing.T) {
	bad := rig.FrontEnd{Model: rig.TinyAs(t, "minimax_m2"), Cases: "calls?$|two-tools", Node: func(node grammar.Format) grammar.Format {
		if node.Type() == "tags_with_separator" {
			return node.With("separator", chat.String("\n"))
		}
		return node
	}}
	f := bad.Catches(t, "rejected (two-calls)", "template")
	rig.WantText(t, f.Message, `</invoke>\n<"`, `it allows "/minimax:tool_call>"`)

	// The parser is not blamed for what the grammar forbids, and one bug is one error.
	errs := 0
	for _, f := range rig.AllFindings(bad.Run(t, "engaged", "template", "values", "chunking", "tokenizations")) {
		if f.Severity == finding.Error {
			errs++
		}
	}
	if errs != 1 {
		t.Errorf("got %d errors, want 1", errs)
	}
}

func TestGrammarFitsTheTemplateButNotTheModel(t *testing.T) {
	m := rig.TinyAs(t, "gpt_oss")
	ids, err := m.Encode(`<|channel|>commentary to=functions.tide <|constrain|>json<|message|>{"port": "Cork"}<|im_end|>`)
	if err != nil {
		t.Fatal(err)
	}
	c := &corpus.Corpus{Model: m}
	request := corpus.Forcing(c.Ask(corpus.Tide()), chat.Required, "")
	recording := []cases.Case{{Variant: "live", Origin: cases.Recorded, IDs: ids, Request: &request, Message: new(corpus.Calling(corpus.TideCall("Cork")))}}
	recipientFirst := rig.FrontEnd{Model: m, Cases: "one-call|reasoning", Node: func(node grammar.Format) grammar.Format {
		if to, ok := strings.CutPrefix(node.Get("begin").Text(), "<|channel|>commentary to="); ok {
			return node.With("begin", chat.String(" to="+to+"<|channel|>commentary"))
		}
		return node
	}}
	only, keep := []string{"template", "values"}, rig.Matching("one-call|recorded")

	rig.WantSound(t, rig.Run(t, check.Options{Model: m, FrontEnd: rig.FrontEnd{Model: m}, Only: only, Cases: recording, Keep: keep}))
	rig.WantSound(t, recipientFirst.Run(t, only...)) // the template alone approves it
	results := rig.Run(t, check.Options{Model: m, FrontEnd: recipientFirst, Only: only, Cases: recording, Keep: keep})
	rig.WantText(t, rig.WantFinding(t, results, finding.Error, "rejected (recording)").Case, "recorded/live")
}

func TestReferencesBreak(t *testing.T) {
	t.Run("a 500", func(t *testing.T) {
		f := rig.FrontEnd{Model: rig.Tiny(t), Cases: "one-call|/ref", Rendered: func(request chat.Request, _ *frontend.Rendered) error {
			if strings.Contains(request.Value().String(), "$defs") {
				return errors.New("answered 500")
			}
			return nil
		}}.Catches(t, "render-fails (ref)", "engaged", "template")
		rig.WantText(t, f.Check+" "+f.Case+" "+f.Repro.Request.String(), "template tiny-model/auto/ref ", "$defs")
	})
	t.Run("nested in a wrapper", func(t *testing.T) {
		rig.FrontEnd{Model: rig.Tiny(t), Cases: "one-call|/ref", Node: func(node grammar.Format) grammar.Format {
			if schema := node.Get("json_schema"); schema.Given() {
				return node.With("json_schema", chat.Object().With("anyOf", chat.Array(schema)))
			}
			return node
		}}.Catches(t, "does-not-compile (ref)", "template")
	})
	t.Run("one tool's definitions serve all", func(t *testing.T) {
		rig.FrontEnd{Model: rig.Tiny(t), Cases: "one-call|/ref", Rendered: func(request chat.Request, r *frontend.Rendered) error {
			if len(request.Tools) > 1 {
				r.Grammar = &grammar.Grammar{Coverage: r.Grammar.Coverage, Format: r.Grammar.Format.Rewrite(func(node grammar.Format) grammar.Format {
					if schema := node.Get("json_schema"); schema.Get("$defs").Given() {
						return node.With("json_schema", schema.With("$defs", request.Tools[0].Parameters.Get("$defs")))
					}
					return node
				})}
			}
			return nil
		}}.Catches(t, "rejected (clashing-refs)", "template")
	})
}

func TestTemplateCallsTheUsersTools(t *testing.T) {
	m := rig.Tiny(t)
	tools := []chat.Tool{
		{Name: "book", Parameters: chat.MustParse(`{"type":"object","properties":{"berth":{"type":"integer","minimum":40}},"required":["berth"]}`)},
		{Name: "never", Parameters: chat.MustParse(`{"type":"object","properties":{"a":false},"required":["a"]}`)},
	}
	lowered := rig.FrontEnd{Model: m, Node: func(node grammar.Format) grammar.Format {
		schema := node.Get("json_schema")
		if schema.Get("properties").Get("berth").Given() {
			return node.With("json_schema", chat.MustParse(strings.Replace(schema.String(), `"minimum":40`, `"maximum":39`, 1)))
		}
		return node
	}}
	only := []string{"template"}
	rig.WantSound(t, rig.Run(t, check.Options{Model: m, FrontEnd: rig.FrontEnd{Model: m}, Only: only, Tools: tools, Keep: rig.Matching("/tool-")}))
	results := rig.Run(t, check.Options{Model: m, FrontEnd: lowered, Only: only, Tools: tools, Keep: rig.Matching("/tool-")})
	rig.WantText(t, rig.WantFinding(t, results, finding.Error, "rejected (user-tool)").Case, "tool-book")
	rig.WantText(t, rig.ResultOf(t, results, "template", "auto/tool-never").Skipped, "found no arguments")
}

func TestAPatternMayMatchAPartOfAString(t *testing.T) {
	for _, m := range []*model.Model{rig.Tiny(t), rig.TinyAs(t, "qwen3_5")} {
		var tools []chat.Tool
		for i, pattern := range []string{`^pier`, `pier$`, `^a[|(]|b[0-9]$`} {
			nested := corpus.ObjectOf(corpus.ObjectOf(`{"type":"string","pattern":` + chat.String(pattern).String() + `}`))
			tools = append(tools, corpus.Tool(fmt.Sprint("moor", i), nested))
		}
		options := check.Options{Model: m, FrontEnd: rig.FrontEnd{Model: m}, Tools: tools, Only: []string{"schema", "sample"}, Keep: rig.Matching("tool.moor")}
		rig.WantNoFinding(t, rig.Run(t, options), "valid-refused (unanchored-pattern)")
	}
	asWritten := rig.FrontEnd{Model: rig.Tiny(t), Cases: "text-after-pattern|pattern-unanchored", Node: rig.SwapNodes("json_schema", func(node grammar.Format) grammar.Format {
		if strings.Contains(node.Value().String(), "berth") {
			return node.With("json_schema", chat.MustParse(corpus.ObjectOf(`{"type":"string","pattern":"^berth"}`)))
		}
		return node
	})}
	asWritten.Catches(t, "rejected (unanchored-pattern)", "template")
	asWritten.Catches(t, "valid-refused (unanchored-pattern)", "schema")
}

func TestOddArgumentsInHistoryMayBeRefusedButNotCrashOn(t *testing.T) {
	failing := func(err error) rig.FrontEnd {
		return rig.FrontEnd{Model: rig.Tiny(t), Cases: "one-call$|earlier-(listed|broken)", Rendered: func(request chat.Request, _ *frontend.Rendered) error {
			if strings.Contains(request.Value().String(), "Try again.") {
				return err
			}
			return nil
		}}
	}
	rig.WantSound(t, failing(frontend.ErrRefused).Run(t, "template", "values"))
	failing(errors.New("answered 500")).Catches(t, "render-fails (earlier-listed-arguments)", "template")
}
