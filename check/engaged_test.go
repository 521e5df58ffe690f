package check

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/internal/format/probe"
	"github.com/tokenzero/tokenzero/model"
)

// neverFiring is a grammar whose trigger belongs to another format.
func neverFiring(node grammar.Format) grammar.Format {
	if node.Type() == "triggered_tags" && !node.Get("at_least_one").True() {
		return grammar.Triggered([]string{"<tool_call><function="}, []grammar.Format{grammar.Tag("<tool_call><function=tide>", grammar.Text(), "</tool_call>")})
	}
	return node
}

// rebuiltFor is a fault that builds the grammar of another request.
func rebuiltFor(m *model.Model, change func(*chat.Request)) faulty {
	return faulty{model: m, cases: "one-call|two-tools|parallel|response-format", rendered: func(request chat.Request, r *frontend.Rendered) error {
		change(&request)
		other, err := frontend.Builtin{Model: m}.Render(context.Background(), request)
		r.Grammar = other.Grammar
		return err
	}}
}

func TestEngagedFindsATriggerThatNeverFires(t *testing.T) {
	bad := faulty{model: tiny(t), cases: "calls?$", node: neverFiring}
	wantSound(t, bad.run(t, "template"))
	bad.catches(t, "trigger-never-fired", "engaged")
}

func TestEngagedFindsIgnoredRequestFields(t *testing.T) {
	m := tiny(t)
	choice := func(from, to chat.Mode) func(*chat.Request) {
		return func(r *chat.Request) {
			if r.Mode() == from {
				r.ToolChoice = chat.ToolChoice{Mode: to}
			}
		}
	}
	rebuiltFor(m, choice(chat.Required, chat.Auto)).catches(t, "no-call (required-choice)", "engaged")
	rebuiltFor(m, choice(chat.Named, chat.Required)).catches(t, "wrong-tool (two-tools)", "engaged")
	rebuiltFor(m, func(r *chat.Request) {
		if len(r.Tools) > 0 {
			r.ResponseFormat = chat.Value{}
		}
	}).catches(t, "no-call (response-format-and-tools)", "engaged")
	wantFinding(t, faulty{model: m, rendered: withoutGrammar}.run(t, "engaged"), finding.Error, "no-grammar (strict)")
}

func TestEngagedLetsTheParserDropASecondCall(t *testing.T) {
	f := rebuiltFor(tiny(t), func(r *chat.Request) { r.ParallelToolCalls = nil })
	wantSound(t, f.run(t, "engaged"))
	f.output = func(output *frontend.Output) { output.Request.ParallelToolCalls = nil }
	f.catches(t, "too-many-calls (parallel-off)", "engaged")
}

// stranger returns the tiny model with a template from which no family can be inferred.
func stranger(t *testing.T) *model.Model {
	template, err := os.ReadFile(filepath.Join(testenv.TinyModel(), "chat_template.jinja"))
	if err != nil {
		t.Fatal(err)
	}
	refusal := `{% if tools and tools[0].function.description == "` + probe.Tool.Description + `" %}{{ raise_exception("no probes") }}{% endif -%}`
	m := testmodel.Open(t, testenv.TinyModel(), model.Options{Template: refusal + string(template)})
	if m.Family() != nil {
		t.Fatalf("the family %s was inferred", m.Family().Name)
	}
	return m
}

func TestUnknownFamilyIsCheckedFromItsTemplate(t *testing.T) {
	m, served := stranger(t), tiny(t)
	only := []string{"engaged", "template", "values", "chunking", "tokenizations", "prompt"}
	keep := matching("calls?$|reasoning$")
	results := runChecks(t, Options{Model: m, FrontEnd: faulty{model: served}, Only: only, Keep: keep})
	wantSound(t, results)
	if skipped := resultOf(t, results, "values", "auto/value-holds-end-tool-call").Skipped; skipped != "" {
		t.Errorf("a marker that the template shows was not tried: %s", skipped)
	}

	results = runChecks(t, Options{Model: m, FrontEnd: faulty{model: served, node: neverFiring}, Only: only, Keep: keep})
	wantText(t, wantFinding(t, results, finding.Error, "call-unconstrained").Message, "zzz")
}

func TestUnknownFamilyIsNoFaultOfTheBuiltInFrontEnd(t *testing.T) {
	m := stranger(t)
	results := runChecks(t, Options{Model: m, FrontEnd: frontend.Builtin{Model: m}})
	if all := allFindings(results); (finding.Result{Findings: all}).Failed() {
		t.Errorf("got errors:%s", listFindings(all))
	}
	wantText(t, resultOf(t, results, "values", "auto/one-call").Skipped, "family is unknown")
	wantFinding(t, results, finding.Warning, "calls-not-checked")
}
