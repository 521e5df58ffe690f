package schema_test

import (
	"strings"
	"testing"
	"time"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check"
	schemacheck "github.com/tokenzero/tokenzero/check/internal/checks/schema"
	"github.com/tokenzero/tokenzero/check/internal/rig"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/replay"
)

func TestLengthLimitSlowsEveryMask(t *testing.T) {
	m := rig.Tiny(t)
	// This front end turns a bound into a rule that can split text in ever more ways.
	ambiguous := rig.PortAs(grammar.EBNF("root ::= root root | [a-z ]"))
	slow := rig.FrontEnd{Model: m, Node: rig.SwapNodes("json_schema", func(node grammar.Format) grammar.Format {
		if node.Get("json_schema").Get("properties").Get("port").Get("maxLength").Given() {
			return ambiguous(node)
		}
		return node
	})}
	options := check.Options{Model: m, FrontEnd: slow, Only: []string{"schema"}, Keep: rig.Matching("speed/maxLength"), Tier: "full"}
	found := rig.WantFinding(t, rig.Run(t, options), finding.Warning, "slow-grammar")
	rig.WantText(t, found.Message, "maxLength")
	if !found.Timing {
		t.Error("the finding is not marked as one about timing")
	}
	options.FrontEnd = rig.FrontEnd{Model: m}
	rig.WantNoFinding(t, rig.Run(t, options), "slow-grammar")

	options.Tier = ""
	if _, err := check.Run(t.Context(), options); err == nil || !strings.Contains(err.Error(), "no case matches") {
		t.Errorf("below the full tier there should be no case of speed; got %v", err)
	}
}

func TestNestedChoicesCompileForEver(t *testing.T) {
	m := rig.Tiny(t)
	// XGrammar takes very long for thirteen levels. This front end makes them of any choice, as one that inlines references may.
	deep, _ := schemacheck.NestedOneOf(13)
	explosive := rig.FrontEnd{Model: m, Node: swapSchemas(func(s chat.Value) chat.Value {
		if s.Get("properties").Get("port").Get("oneOf").Given() {
			return chat.MustParse(corpus.ObjectOf(deep))
		}
		return s
	})}
	schema, _ := schemacheck.NestedOneOf(2)
	worker := replay.NewWorker(t.Context(), replay.Limits{Time: 2 * time.Second})
	defer worker.Close()
	options := check.Options{
		Model: m, FrontEnd: explosive, Worker: worker, Only: []string{"schema"}, Keep: rig.Matching("speed/.*oneOf|keyword/integer$"), Tier: "full",
		Tools: []chat.Tool{{Name: "deep", Parameters: chat.MustParse(corpus.ObjectOf(schema))}},
	}
	results := rig.Run(t, options)
	rig.WantFinding(t, results, finding.Error, "timeout")
	rig.WantFinding(t, results, finding.Warning, "slow-grammar")
	if first := results[0]; first.Skipped != "" || len(first.Findings) > 0 {
		t.Errorf("%s suffers from the other cases: %+v", first.Case, first)
	}
	options.FrontEnd, options.Keep = rig.FrontEnd{Model: m}, rig.Matching("speed/tool-")
	rig.WantNoFinding(t, rig.Run(t, options), "slow-grammar")
}
