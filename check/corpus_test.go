package check

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/grammar"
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

func replacing(pattern, with string) func(string) string {
	return func(text string) string { return regexp.MustCompile(pattern).ReplaceAllString(text, with) }
}

func TestFaultsThatOnlyOnePlaceOrEndingShows(t *testing.T) {
	m := tiny(t)
	for want, c := range map[string]struct {
		cases  string
		change func(string) string
	}{
		"content-lost (text-after-call)":                   {"text-after-call", replacing(`(</tool_call>)[^<]+$`, "$1")},
		"call-lost (call-in-reasoning)":                    {"call-in-reasoning", replacing(`^<think>[^<]*(<tool_call>[^<]*</tool_call>)$`, "<think>\nI need the table.\n</think>")},
		"call-added (call-drafted-in-reasoning)":           {"drafted", replacing(`(?s)(<tool_call>.*</tool_call>)\nYes.*</think>`, "</think>$1")},
		"reasoning-lost (stop-in-reasoning)":               {"stop-in-reasoning", replacing(`^<think>[^<]*$`, "")},
		"reasoning-changed (non-ascii-in-reasoning)":       {"reasoning-holds-non-ascii", replacing(`(<think>\n.*)🦭`, "$1")},
		"content-changed (marker-in-text-after-reasoning)": {"after-reasoning-holds-(spelled-)?end-think", replacing(`with </think>`, "with ")},
		"name-changed (dot-in-name)":                       {"name-holds-dot", replacing(`tides\.`, "")},
		"argument-lost (spaced-key-in-key)":                {"key-holds-space", replacing(`home port`, "port")},
		"value-changed (outer-whitespace-in-nested-value)": {"outer-whitespace", replacing(`\["  `, `["`)},
		"value-changed (non-ascii-in-later-call)":          {"non-ascii", replacing(`(?s)(</tool_call>.*)ô`, "${1}o")},
		"value-changed (long-fraction)":                    {"17-digits", replacing(`0\.30+4`, "0.3")},
		"type-changed (number-spelling)":                   {"capital-exponent", replacing(`1E5`, `"1E5"`)},
	} {
		t.Run(want, func(t *testing.T) {
			f := faulty{model: m, cases: c.cases, rendered: withoutGrammar}
			wantSound(t, f.run(t, "values"))
			f.output = changingOutput(m, c.change)
			wantFinding(t, f.run(t, "values"), finding.Error, want)
		})
	}
}

func TestAParserThatKnowsOnlySomeWaysToGiveAType(t *testing.T) {
	m := tinyAs(t, "qwen3_5")
	for keyword, want := range map[string]string{
		"const": "const", "allOf": "all-of", "additionalProperties": "additional-properties", "patternProperties": "pattern-properties", "oneOf": "union",
	} {
		t.Run(keyword, func(t *testing.T) {
			faulty{model: m, cases: "typed-by", reply: func(output frontend.Output, reply *frontend.Reply) error {
				if len(output.Request.Tools) > 0 && strings.Contains(output.Request.Tools[0].Parameters.String(), keyword) {
					return changingValues(func(v chat.Value) chat.Value {
						if v.Kind() == chat.KindNumber {
							return chat.String(v.String())
						}
						return v
					})(output, reply)
				}
				return nil
			}}.catches(t, "type-changed-with-"+want, "values")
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
	faulty{model: tiny(t), cases: "auto/two-calls$", reply: sameID}.fires(t, cause.CallIDChanged.With("two-calls"), "values")
	wantSound(t, faulty{model: tiny(t), cases: "auto/one-call$", reply: sameID}.run(t, "values")) // this model writes no ID
	faulty{model: realModel(t, "moonshotai/Kimi-K2.5"), cases: "auto/one-call$", reply: sameID}.fires(t, cause.CallIDChanged, "values")
}

func TestABoundedStringThatRunsPastItsMarker(t *testing.T) {
	f := faulty{model: tinyAs(t, "qwen3_5"), cases: "key-after-maxLength", rendered: func(request chat.Request, r *frontend.Rendered) error {
		if strings.Contains(request.Value().String(), "maxLength") {
			r.Grammar = &grammar.Grammar{Coverage: r.Grammar.Coverage, Format: grammar.Tag("<tool_call>\n<function=tide>\n<parameter=port>\n",
				grammar.EBNF(`root ::= [^\0]{0,120}`), "\n</parameter>\n</function>\n</tool_call>")}
		}
		return nil
	}}
	wantInMessage(t, f.fires(t, cause.SchemaViolated.With("bounded-string"), "engaged"), "maxLength", "<parameter=zone>")
}

// prompting is a fault of a front end that changes the JSON of each request before it renders the prompt.
func prompting(m *model.Model, change func(string) string) func(chat.Request, *frontend.Rendered) error {
	return func(request chat.Request, r *frontend.Rendered) error {
		changed, err := chat.DecodeRequest(chat.MustParse(change(request.Value().String())))
		if err != nil {
			return err
		}
		prompt, err := m.Prompt(changed)
		r.PromptIDs = prompt.IDs
		return err
	}
}

func TestWhatTheRequestSaysReachesThePrompt(t *testing.T) {
	m := tiny(t)
	for want, change := range map[string]func(string) string{
		"prompt-loses-text (documented-schema)":       replacing(`,"enum":\["fathoms","cubits"\]`, ""),
		"prompt-loses-text (parameter-description)":   replacing(`,"description":"Kinsale"}`, "}"),
		"prompt-loses-text (user-content-parts)":      replacing(`,\{"type":"text","text":"That is all."}`, ""),
		"prompt-loses-text (earlier-typed-arguments)": replacing(`9007199254740993`, "9007199254740992"),
		"prompt-loses-text (two-system-messages)":     replacing(`\{"role":"system","content":"Use metres."},`, ""),
		"prompt-adds-value (no-description)":          replacing(`"name":"tide","parameters":\{`, `"name":"tide","parameters":{"description":null,`),
	} {
		t.Run(want, func(t *testing.T) {
			faulty{model: m, cases: strings.Split(want, "-with-")[1], rendered: prompting(m, change)}.catches(t, want, "prompt")
		})
	}
}

func TestEscapesInAPromptLoseNothing(t *testing.T) {
	m := tiny(t)
	results := faulty{model: m, cases: "tool-description-holds", rendered: func(_ chat.Request, r *frontend.Rendered) (err error) {
		r.PromptIDs, err = m.Encode(strings.NewReplacer("ô", `\u00f4`, "&", `\u0026`).Replace(m.Vocab().Decode(r.PromptIDs)))
		return err
	}}.run(t, "prompt")
	wantSound(t, results)
	wantFinding(t, results, finding.Warning, "prompt-differs")
}

func TestATemplateThatLeavesOutASystemMessage(t *testing.T) {
	m := tinyWithTemplate(t, `{{- turn(message.role, message.content) -}}`, `{{- turn(message.role, message.content) if loop.first or message.role == 'user' -}}`)
	results := faulty{model: m, cases: "system-message"}.run(t, "prompt")
	wantSound(t, results)
	wantInMessage(t, wantCause(t, results, cause.PromptLosesText.Blaming(finding.Format)), "Use metres.")
}

func TestOneFaultHidesNoOther(t *testing.T) {
	m := tiny(t)
	t.Run("a wrong value and lost reasoning", func(t *testing.T) {
		results := faulty{model: m, cases: "auto/(one-call|reasoning)$", reply: func(output frontend.Output, reply *frontend.Reply) error {
			reply.Message.Reasoning = nil
			return changingStrings(strings.ToUpper)(output, reply)
		}}.run(t, "values")
		wantCause(t, results, cause.ValueChanged)
		wantCause(t, results, cause.ReasoningLost)
	})
	t.Run("a wrong whole parse and a stream that loses the call", func(t *testing.T) {
		faulty{model: m, cases: "auto/one-call$", reply: changingStrings(strings.ToUpper), stream: func(_ frontend.Output, _ []int, stream *frontend.Stream) error {
			stream.Deltas, stream.FinishReason = nil, "stop"
			return nil
		}}.catches(t, "call-lost", "chunking")
	})
	t.Run("two faults of the grammar, and one of the parser behind them", func(t *testing.T) {
		const call = "<tool_call>\n" + `{"name": "tide", "arguments": {"port":"%s"}}` + "\n</tool_call>"
		results := faulty{model: m, cases: "required/(one-call|two-calls)$", rendered: func(request chat.Request, r *frontend.Rendered) error {
			if request.Mode() == chat.Required { // no space after the colon, and no newline between calls
				r.Grammar = &grammar.Grammar{Coverage: r.Grammar.Coverage, Format: grammar.Sequence(
					grammar.Const(fmt.Sprintf(call, "Cork")), grammar.Optional(grammar.Const(fmt.Sprintf(call, "Brest"))))}
			}
			return nil
		}, reply: func(_ frontend.Output, reply *frontend.Reply) error {
			reply.Message.ToolCalls = reply.Message.ToolCalls[:min(1, len(reply.Message.ToolCalls))]
			return nil
		}}.run(t, "template", "values")
		var got []string
		for _, f := range allFindings(results) {
			got = append(got, f.Kind().String())
		}
		if want := []string{"rejected (required-choice)", "rejected (two-calls)", "call-lost (two-calls)"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestMostCasesHaveToolsThatAreNotStrict(t *testing.T) {
	m := tiny(t)
	var mutex sync.Mutex
	cases := map[bool]int{}
	faulty{model: m, rendered: withoutGrammar, reply: func(output frontend.Output, _ *frontend.Reply) error {
		mutex.Lock()
		defer mutex.Unlock()
		cases[slices.ContainsFunc(output.Request.Tools, requests.IsStrict)]++
		return nil
	}}.run(t, "values")
	if cases[true] == 0 || cases[false] < 2*cases[true] {
		t.Errorf("%d cases are strict, and %d are not", cases[true], cases[false])
	}
}
