package check

import (
	"strings"
	"testing"
	"time"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/corpus"
	"github.com/tokenzero/tokenzero/check/internal/keywords"
	"github.com/tokenzero/tokenzero/check/internal/toolschema"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/replay"
)

// These tests compare CPU times that differ by orders of magnitude.

func TestLengthLimitSlowsEveryMask(t *testing.T) {
	m := tiny(t)
	// This front end turns a bound into a rule that can split text in ever more ways.
	ambiguous := portAs(grammar.EBNF("root ::= root root | [a-z ]"))
	slow := faulty{model: m, node: swapNodes("json_schema", func(node grammar.Format) grammar.Format {
		if node.Get("json_schema").Get("properties").Get("port").Get("maxLength").Given() {
			return ambiguous(node)
		}
		return node
	})}
	options := Options{Model: m, FrontEnd: slow, Only: []string{"schema"}, Keep: matching("speed/maxLength"), Effort: 2}
	found := wantFinding(t, runChecks(t, options), finding.Warning, "slow-grammar")
	if wantInMessage(t, found, "maxLength"); !found.Timing {
		t.Error("the finding is not marked as one about timing")
	}
	options.FrontEnd = faulty{model: m}
	wantNoFinding(t, runChecks(t, options), "slow-grammar")

	options.Effort = 1
	if _, err := Run(t.Context(), options); err == nil || !strings.Contains(err.Error(), "no case matches") {
		t.Errorf("without effort there should be no case of speed; got %v", err)
	}
}

func TestNestedChoicesCompileForEver(t *testing.T) {
	m := tiny(t)
	// XGrammar takes very long for thirteen levels. This front end makes them of any choice, as one that inlines references may.
	deep, _ := toolschema.NestedOneOf(13)
	explosive := faulty{model: m, node: swapSchemas(func(s chat.Value) chat.Value {
		if s.Get("properties").Get("port").Get("oneOf").Given() {
			return chat.MustParse(corpus.ObjectOf(deep))
		}
		return s
	})}
	schema, _ := toolschema.NestedOneOf(2)
	worker := replay.NewWorker(t.Context(), replay.Limits{Time: 2 * time.Second})
	defer worker.Close()
	options := Options{
		Model: m, FrontEnd: explosive, Worker: worker, Only: []string{"schema"}, Keep: matching("speed/.*oneOf|keyword/integer$"), Effort: 2,
		Tools: []chat.Tool{{Name: "deep", Parameters: chat.MustParse(corpus.ObjectOf(schema))}},
	}
	results := runChecks(t, options)
	wantFinding(t, results, finding.Error, "timeout")
	wantFinding(t, results, finding.Warning, "slow-grammar")
	if first := results[0]; first.Skipped != "" || len(first.Findings) > 0 {
		t.Errorf("%s suffers from the other cases: %+v", first.Case, first)
	}
	options.FrontEnd, options.Keep = faulty{model: m}, matching("speed/tool-")
	wantNoFinding(t, runChecks(t, options), "slow-grammar")
}

func TestWithoutKeywordLeavesNamesAndValuesAlone(t *testing.T) {
	const given = `{"properties":{"pattern":{"pattern":"a","default":{"pattern":1}},"n":{"oneOf":[{"type":"integer","pattern":"b"},{"type":"null"}]}}}`
	for keyword, want := range map[string]string{
		"pattern": `{"properties":{"pattern":{"default":{"pattern":1}},"n":{"oneOf":[{"type":"integer"},{"type":"null"}]}}}`,
		"oneOf":   `{"properties":{"pattern":{"pattern":"a","default":{"pattern":1}},"n":{"type":"integer","pattern":"b"}}}`,
	} {
		if got := keywords.WithoutKeyword(chat.MustParse(given), keyword).String(); got != want {
			t.Errorf("without %s:\n got %s\nwant %s", keyword, got, want)
		}
	}
}
