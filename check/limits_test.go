package check

import (
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/grammar"
)

func TestASecondCallIsOnlyALimitWithoutAParserToAsk(t *testing.T) {
	f := rebuiltFor(tiny(t), func(r *chat.Request) { r.ParallelToolCalls = nil })
	results := runChecks(t, Options{Model: f.model, FrontEnd: struct{ frontend.Renderer }{f}, Only: []string{"engaged"}, Keep: matching("parallel")})
	wantSound(t, results)
	wantFinding(t, results, finding.Warning, "calls-unconfirmed (two-calls)")
}

func TestASpelledMarkerThatNoGrammarReadsMayStreamOtherwise(t *testing.T) {
	m := tiny(t)
	results := faulty{model: m, cases: "auto/one-call$", rendered: withoutGrammar, stream: func(output frontend.Output, _ []int, stream *frontend.Stream) error {
		if spelledOut(m, output, "<tool_call>") {
			stream.Deltas = []chat.Delta{{Content: new(m.Vocab().Decode(output.IDs))}}
		}
		return nil
	}}.run(t, "tokenizations")
	wantSound(t, results)
	wantFinding(t, results, finding.Warning, "format-ambiguous (spelled-marker, streamed)")
}

func TestValidArgumentsThatXGrammarAloneRefusesAreALimit(t *testing.T) {
	// XGrammar's style for this format cannot write a call without arguments as the template does.
	results := faulty{model: tinyAs(t, "qwen3_5"), cases: "keyword/no-parameters", rendered: func(request chat.Request, r *frontend.Rendered) error {
		if tool, ok := request.Tool("tide"); ok {
			call := grammar.Tag("<tool_call>\n<function=tide>\n", grammar.Schema(tool.Parameters, "qwen_xml"), "\n</function>\n</tool_call>")
			r.Grammar = &grammar.Grammar{Format: call, Coverage: grammar.FromTokenZero}
		}
		return nil
	}}.run(t, "schema")
	wantSound(t, results)
	wantFinding(t, results, finding.Warning, "valid-refused (engine)")
}
