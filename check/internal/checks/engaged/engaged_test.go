package engaged_test

import (
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check"
	"github.com/tokenzero/tokenzero/check/internal/rig"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

func TestABoundedStringThatRunsPastItsMarker(t *testing.T) {
	f := rig.FrontEnd{Model: rig.TinyAs(t, "qwen3_5"), Cases: "key-after-maxLength", Rendered: func(request chat.Request, r *frontend.Rendered) error {
		if strings.Contains(request.Value().String(), "maxLength") {
			r.Grammar = &grammar.Grammar{Coverage: r.Grammar.Coverage, Format: grammar.Tag("<tool_call>\n<function=tide>\n<parameter=port>\n",
				grammar.EBNF(`root ::= [^\0]{0,120}`), "\n</parameter>\n</function>\n</tool_call>")}
		}
		return nil
	}}
	rig.WantText(t, f.Fires(t, cause.SchemaViolated.With("bounded-string"), "engaged").Message, "maxLength", "<parameter=zone>")
}

func TestEngagedFindsATriggerThatNeverFires(t *testing.T) {
	bad := rig.FrontEnd{Model: rig.Tiny(t), Cases: "calls?$", Node: rig.NeverFiring}
	rig.WantSound(t, bad.Run(t, "template"))
	bad.Catches(t, "trigger-never-fired", "engaged")
}

func TestEngagedFindsIgnoredRequestFields(t *testing.T) {
	m := rig.Tiny(t)
	choice := func(from, to chat.Mode) func(*chat.Request) {
		return func(r *chat.Request) {
			if r.Mode() == from {
				r.ToolChoice = chat.ToolChoice{Mode: to}
			}
		}
	}
	rig.RebuiltFor(m, choice(chat.Required, chat.Auto)).Catches(t, "no-call (required-choice)", "engaged")
	rig.RebuiltFor(m, choice(chat.Named, chat.Required)).Catches(t, "wrong-tool (two-tools)", "engaged")
	rig.RebuiltFor(m, func(r *chat.Request) {
		if len(r.Tools) > 0 {
			r.ResponseFormat = chat.Value{}
		}
	}).Catches(t, "no-call (response-format-and-tools)", "engaged")
	rig.WantFinding(t, rig.FrontEnd{Model: m, Rendered: rig.WithoutGrammar}.Run(t, "engaged"), finding.Error, "no-grammar (strict)")
}

func TestEngagedLetsTheParserDropASecondCall(t *testing.T) {
	f := rig.RebuiltFor(rig.Tiny(t), func(r *chat.Request) { r.ParallelToolCalls = nil })
	rig.WantSound(t, f.Run(t, "engaged"))
	f.Output = func(output *frontend.Output) { output.Request.ParallelToolCalls = nil }
	f.Catches(t, "too-many-calls (parallel-off)", "engaged")
}

func TestUnknownFamilyIsCheckedFromItsTemplate(t *testing.T) {
	m, served := rig.Stranger(t), rig.Tiny(t)
	only := []string{"engaged", "template", "values", "chunking", "tokenizations", "prompt"}
	keep := rig.Matching("calls?$|reasoning$")
	results := rig.Run(t, check.Options{Model: m, FrontEnd: rig.FrontEnd{Model: served}, Only: only, Keep: keep})
	rig.WantSound(t, results)
	if skipped := rig.ResultOf(t, results, "values", "auto/value-holds-end-tool-call").Skipped; skipped != "" {
		t.Errorf("a marker that the template shows was not tried: %s", skipped)
	}

	results = rig.Run(t, check.Options{Model: m, FrontEnd: rig.FrontEnd{Model: served, Node: rig.NeverFiring}, Only: only, Keep: keep})
	rig.WantText(t, rig.WantFinding(t, results, finding.Error, "call-unconstrained").Message, "zzz")
}

func TestUnknownFamilyIsNoFaultOfTheBuiltInFrontEnd(t *testing.T) {
	m := rig.Stranger(t)
	results := rig.Run(t, check.Options{Model: m, FrontEnd: frontend.Builtin{Model: m}})
	if all := rig.AllFindings(results); (finding.Result{Findings: all}).Failed() {
		t.Errorf("got errors:%s", rig.ListFindings(all))
	}
	rig.WantText(t, rig.ResultOf(t, results, "values", "auto/one-call").Skipped, "family is unknown")
	rig.WantFinding(t, results, finding.Warning, "calls-not-checked")
}

func TestASecondCallIsOnlyALimitWithoutAParserToAsk(t *testing.T) {
	f := rig.RebuiltFor(rig.Tiny(t), func(r *chat.Request) { r.ParallelToolCalls = nil })
	results := rig.Run(t, check.Options{Model: f.Model, FrontEnd: struct{ frontend.Renderer }{f}, Only: []string{"engaged"}, Keep: rig.Matching("parallel")})
	rig.WantSound(t, results)
	rig.WantFinding(t, results, finding.Warning, "calls-unconfirmed (two-calls)")
}

func TestACallUnderToolChoiceNone(t *testing.T) {
	rig.FrontEnd{Model: rig.Tiny(t), Cases: "none/call", Output: func(output *frontend.Output) {
		output.Request.ToolChoice = chat.ToolChoice{}
	}}.Catches(t, "wrong-tool (none-choice)", "engaged")
}
