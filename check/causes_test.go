package check

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/model"
)

// wantCause returns the first finding of a cause, under any circumstance, and fails the test without one.
func wantCause(t testing.TB, results []finding.Result, c *cause.Cause) finding.Finding {
	t.Helper()
	all := allFindings(results)
	for _, f := range all {
		if c.Is(f) {
			return f
		}
	}
	t.Fatalf("no %s among %d findings:%s", c.Name, len(all), listFindings(all))
	return finding.Finding{}
}

// fires runs a check without f's faults, where the cause must be absent, and with them, where it must be there.
func (f faulty) fires(t testing.TB, c *cause.Cause, only ...string) finding.Finding {
	t.Helper()
	sound := faulty{model: f.model, cases: f.cases}.run(t, only...)
	wantSound(t, sound)
	for _, found := range allFindings(sound) {
		if c.Is(found) {
			t.Errorf("a sound front end has it too:%s", listFindings([]finding.Finding{found}))
		}
	}
	return wantCause(t, f.run(t, only...), c)
}

func TestEachPartOfAMessageIsCompared(t *testing.T) {
	m := tiny(t)
	for c, change := range map[*cause.Cause]func(*frontend.Reply){
		cause.ArgumentAdded: func(r *frontend.Reply) {
			call := &r.Message.ToolCalls[0]
			call.Arguments = chat.MustParse(call.Arguments).With("unit", chat.Null()).String()
		},
		cause.ContentAdded:              func(r *frontend.Reply) { r.Message.Content = new("</tool_call>") },
		cause.ReasoningChanged.With(""): func(r *frontend.Reply) { r.Message.Reasoning = new(r.Message.ReasoningText() + "</think>") },
		cause.ReasoningChanged:          func(r *frontend.Reply) { r.Message.Reasoning = new(strings.ToUpper(r.Message.ReasoningText())) },
		cause.ReasoningLost:             func(r *frontend.Reply) { r.Message.Reasoning = nil },
		cause.FramingKept:               func(r *frontend.Reply) { r.Message.Content = new("\n\n") },
		cause.FinishReasonChanged:       func(r *frontend.Reply) { r.FinishReason = "length" },
	} {
		faulty{model: m, cases: "auto/(one-call|reasoning)$", reply: func(_ frontend.Output, reply *frontend.Reply) error {
			if len(reply.Message.ToolCalls) > 0 {
				change(reply)
			}
			return nil
		}}.fires(t, c, "values")
	}
}

func TestUnfinishedReasoningComesBackAsTheAnswer(t *testing.T) {
	m := tiny(t)
	faulty{model: m, cases: "reasoning-and-answer-cut-off", reply: func(output frontend.Output, reply *frontend.Reply) error {
		if !strings.Contains(m.Vocab().Decode(output.IDs), "</think>") {
			reply.Message.Content, reply.Message.Reasoning = reply.Message.Reasoning, nil
		}
		return nil
	}}.fires(t, cause.ReasoningAsContent.When(finding.CutOff), "chunking")
}

func TestUnfinishedReasoningIsALimitWhereTheFormatMakesItTheAnswer(t *testing.T) {
	m := tinyK2(t)
	results := runChecks(t, Options{Model: m, FrontEnd: frontend.Builtin{Model: m}, Only: []string{"chunking"}, Keep: matching("reasoning-and-answer-cut-off")})
	wantSound(t, results)
	wantFinding(t, results, finding.Warning, "reasoning-as-content (cut-off, format)")
}

func TestAStopSetWithAnIDBeyondTheVocabulary(t *testing.T) {
	faulty{model: tiny(t), cases: "auto/one-call$", rendered: func(_ chat.Request, r *frontend.Rendered) error {
		r.StopIDs = []int{1 << 20}
		return nil
	}}.fires(t, cause.VocabularyMismatch.With("stop-set"), "template")
}

// tinyWithTemplate returns the committed model with each old text of its template replaced by the new one.
func tinyWithTemplate(t *testing.T, oldNew ...string) *model.Model {
	t.Helper()
	source, err := os.ReadFile(filepath.Join(testenv.TinyModel(), "chat_template.jinja"))
	if err != nil {
		t.Fatal(err)
	}
	changed := strings.NewReplacer(oldNew...).Replace(string(source))
	if changed == string(source) {
		t.Fatal("the template holds none of the texts to replace")
	}
	return testmodel.Open(t, testenv.TinyModel(), model.Options{Family: "qwen3", Template: changed})
}

func TestATemplateThatEndsTurnsOnATokenThatStopsNothing(t *testing.T) {
	m := tinyWithTemplate(t, `{{- '<|im_end|>\n' -}}`, `{{- '<|im_start|>\n' -}}`)
	wantCause(t, faulty{model: m, cases: "no-tools/answer$"}.run(t, "values"), cause.StopTokenMissing.Blaming(finding.Template))
}

func TestATemplateThatRewritesTheEarlierPrompt(t *testing.T) {
	m := tinyWithTemplate(t, `'These tools are at hand:\n'`, `'After ' ~ messages | length ~ ' messages, these tools are at hand:\n'`)
	wantCause(t, faulty{model: m, cases: "rendered/turn-1"}.run(t, "multi-turn-prefix"), cause.TurnReframed.With("earlier-turns"))
}

func TestAFreeKeyRepeatsADeclaredOne(t *testing.T) {
	// Only a loose tool takes further keys. This parser gives up on a repeated one.
	m := tiny(t)
	faulty{model: m, cases: "loose-tool", node: swapNodes("json_schema", func(node grammar.Format) grammar.Format {
		return grammar.Or(grammar.Const(`{"port": "Cork"}`), grammar.Const(`{"port": "Cork", "port": "Cork"}`))
	}), reply: func(output frontend.Output, reply *frontend.Reply) error {
		if strings.Contains(m.Vocab().Decode(output.IDs), `, "port"`) {
			reply.Message.ToolCalls = nil
		}
		return nil
	}}.fires(t, cause.SchemaViolated.With("repeated-key").Blaming(finding.Engine), "sample")
}

func TestAnswersThatNoClientCanRead(t *testing.T) {
	m := tiny(t)
	for c, change := range map[*cause.Cause]func(chat.Value) chat.Value{
		cause.RouteFails.With(""): func(choice chat.Value) chat.Value { return choice.With("index", chat.Int(7)) },
		cause.RouteFails: func(choice chat.Value) chat.Value {
			return choice.With("message", choice.Get("message").With("tool_calls", chat.String("tide")))
		},
	} {
		wantCause(t, faultyServer{model: m, around: answering("/v1/chat/completions", func(_, answer chat.Value) chat.Value {
			return eachChoice(answer, change)
		})}.run(t, "entry-point-parity"), c)
	}
}

func TestASessionThatCountsNoReusedTokens(t *testing.T) {
	counting := answering("/v1/chat/completions", func(_, answer chat.Value) chat.Value {
		return answer.With("usage", answer.Get("usage").Without("prompt_tokens_details"))
	})
	wantCause(t, faultyServer{model: tiny(t), around: func(route string, body chat.Value, sound forward) ([]chat.Value, error) {
		return counting(route, body.Without("return_token_ids"), sound)
	}}.run(t, "multi-turn-prefix"), cause.PrefixNotReused)
}

func TestAPromptThatEndsInsideAToken(t *testing.T) {
	m := tinyWithTemplate(t, `{{- '<|im_start|>assistant\n' -}}
    {%- if enable`, `{{- '<|im_start|>assis' -}}
    {%- if enable`)
	results := faulty{model: m, cases: "rendered/turn-1"}.run(t, "multi-turn-prefix")
	wantCause(t, results, cause.TurnReframed.With("merged-tokens"))
	if details := strings.Join(results[0].Details, ", "); details != "text prefix: yes, ID prefix: no" {
		t.Errorf("the details are %q", details)
	}
}
