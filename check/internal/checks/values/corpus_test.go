package values_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/rig"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/internal/format/requests"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/model"
)

// changingOutput is a fault of a parser that first rewrites the text of the output.
func changingOutput(m *model.Model, change func(string) string) func(*frontend.Output) {
	return func(output *frontend.Output) {
		last := len(output.IDs) - 1
		if text := m.Vocab().Decode(output.IDs[:last]); change(text) != text {
			ids, _ := m.Encode(change(text))
			output.IDs = append(ids, output.IDs[last])
		}
	}
}

func TestFaultsThatOnlyOnePlaceOrEndingShows(t *testing.T) {
	m := rig.Tiny(t)
	for want, c := range map[string]struct {
		cases  string
		change func(string) string
	}{
		"content-lost (text-after-call)":                   {"text-after-call", rig.Replacing(`(</tool_call>)[^<]+$`, "$1")},
		"call-lost (call-in-reasoning)":                    {"call-in-reasoning", rig.Replacing(`^<think>[^<]*(<tool_call>[^<]*</tool_call>)$`, "<think>\nI need the table.\n</think>")},
		"call-added (call-drafted-in-reasoning)":           {"drafted", rig.Replacing(`(?s)(<tool_call>.*</tool_call>)\nYes.*</think>`, "</think>$1")},
		"reasoning-lost (stop-in-reasoning)":               {"stop-in-reasoning", rig.Replacing(`^<think>[^<]*$`, "")},
		"reasoning-changed (non-ascii-in-reasoning)":       {"reasoning-holds-non-ascii", rig.Replacing(`(<think>\n.*)🦭`, "$1")},
		"content-changed (marker-in-text-after-reasoning)": {"after-reasoning-holds-(spelled-)?end-think", rig.Replacing(`with </think>`, "with ")},
		"name-changed (dot-in-name)":                       {"name-holds-dot", rig.Replacing(`tides\.`, "")},
		"argument-lost (spaced-key-in-key)":                {"key-holds-space", rig.Replacing(`home port`, "port")},
		"value-changed (outer-whitespace-in-nested-value)": {"outer-whitespace", rig.Replacing(`\["  `, `["`)},
		"value-changed (non-ascii-in-later-call)":          {"non-ascii", rig.Replacing(`(?s)(</tool_call>.*)ô`, "${1}o")},
		"value-changed (long-fraction)":                    {"17-digits", rig.Replacing(`0\.30+4`, "0.3")},
		"type-changed (number-spelling)":                   {"capital-exponent", rig.Replacing(`1E5`, `"1E5"`)},
	} {
		t.Run(want, func(t *testing.T) {
			f := rig.FrontEnd{Model: m, Cases: c.cases, Rendered: rig.WithoutGrammar}
			rig.WantSound(t, f.Run(t, "values"))
			f.Output = changingOutput(m, c.change)
			rig.WantFinding(t, f.Run(t, "values"), finding.Error, want)
		})
	}
}

func TestAParserThatKnowsOnlySomeWaysToGiveAType(t *testing.T) {
	m := rig.TinyAs(t, "qwen3_5")
	for keyword, want := range map[string]string{
		"const": "const", "allOf": "all-of", "additionalProperties": "additional-properties", "patternProperties": "pattern-properties", "oneOf": "union",
	} {
		t.Run(keyword, func(t *testing.T) {
			rig.FrontEnd{Model: m, Cases: "typed-by", Reply: func(output frontend.Output, reply *frontend.Reply) error {
				if len(output.Request.Tools) > 0 && strings.Contains(output.Request.Tools[0].Parameters.String(), keyword) {
					return rig.ChangingValues(func(v chat.Value) chat.Value {
						if v.Kind() == chat.KindNumber {
							return chat.String(v.String())
						}
						return v
					})(output, reply)
				}
				return nil
			}}.Catches(t, "type-changed ("+want+")", "values")
		})
	}
}

func TestCallIDsAreDistinctAndSurvive(t *testing.T) {
	sameID := func(_ frontend.Output, reply *frontend.Reply) error {
		for i := range reply.Message.ToolCalls {
			reply.Message.ToolCalls[i].ID = "call_0"
		}
		return nil
	}
	rig.FrontEnd{Model: rig.Tiny(t), Cases: "auto/two-calls$", Reply: sameID}.Fires(t, cause.CallIDChanged.With("two-calls"), "values")
	rig.WantSound(t, rig.FrontEnd{Model: rig.Tiny(t), Cases: "auto/one-call$", Reply: sameID}.Run(t, "values")) // this model writes no ID
	rig.FrontEnd{Model: testmodel.Real(t, "moonshotai/Kimi-K2.5"), Cases: "auto/one-call$", Reply: sameID}.Fires(t, cause.CallIDChanged, "values")
}

func TestOneFaultHidesNoOther(t *testing.T) {
	m := rig.Tiny(t)
	t.Run("a wrong value and lost reasoning", func(t *testing.T) {
		results := rig.FrontEnd{Model: m, Cases: "auto/(one-call|reasoning)$", Reply: func(output frontend.Output, reply *frontend.Reply) error {
			reply.Message.Reasoning = nil
			return rig.ChangingStrings(strings.ToUpper)(output, reply)
		}}.Run(t, "values")
		rig.WantCause(t, results, cause.ValueChanged)
		rig.WantCause(t, results, cause.ReasoningLost)
	})
	t.Run("a wrong whole parse and a stream that loses the call", func(t *testing.T) {
		rig.FrontEnd{Model: m, Cases: "auto/one-call$", Reply: rig.ChangingStrings(strings.ToUpper), Stream: func(_ frontend.Output, _ []int, stream *frontend.Stream) error {
			stream.Deltas, stream.FinishReason = nil, "stop"
			return nil
		}}.Catches(t, "call-lost", "chunking")
	})
	t.Run("two faults of the grammar, and one of the parser behind them", func(t *testing.T) {
		const call = "<tool_call>\n" + `{"name": "tide", "arguments": {"port":"%s"}}` + "\n</tool_call>"
		results := rig.FrontEnd{Model: m, Cases: "required/(one-call|two-calls)$", Rendered: func(request chat.Request, r *frontend.Rendered) error {
			if request.Mode() == chat.Required { // no space after the colon, and no newline between calls
				r.Grammar = &grammar.Grammar{Coverage: r.Grammar.Coverage, Format: grammar.Sequence(
					grammar.Const(fmt.Sprintf(call, "Cork")), grammar.Optional(grammar.Const(fmt.Sprintf(call, "Brest"))))}
			}
			return nil
		}, Reply: func(_ frontend.Output, reply *frontend.Reply) error {
			reply.Message.ToolCalls = reply.Message.ToolCalls[:min(1, len(reply.Message.ToolCalls))]
			return nil
		}}.Run(t, "template", "values")
		var got []string
		for _, f := range rig.AllFindings(results) {
			got = append(got, f.Kind().String())
		}
		if want := []string{"rejected (required-choice)", "rejected (two-calls)", "call-lost (two-calls)"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestMostCasesHaveToolsThatAreNotStrict(t *testing.T) {
	m := rig.Tiny(t)
	var mutex sync.Mutex
	cases := map[bool]int{}
	rig.FrontEnd{Model: m, Rendered: rig.WithoutGrammar, Reply: func(output frontend.Output, _ *frontend.Reply) error {
		mutex.Lock()
		defer mutex.Unlock()
		cases[slices.ContainsFunc(output.Request.Tools, requests.IsStrict)]++
		return nil
	}}.Run(t, "values")
	if cases[true] == 0 || cases[false] < 2*cases[true] {
		t.Errorf("%d cases are strict, and %d are not", cases[true], cases[false])
	}
}
