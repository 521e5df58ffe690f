package parity_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/rig"
	"github.com/tokenzero/tokenzero/check/internal/routes"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/internal/server/engine"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

func TestAnswersThatNoClientCanRead(t *testing.T) {
	m := rig.Tiny(t)
	for c, change := range map[*cause.Cause]func(chat.Value) chat.Value{
		routes.RouteFails.With(""): func(choice chat.Value) chat.Value { return choice.With("index", chat.Int(7)) },
		routes.RouteFails: func(choice chat.Value) chat.Value {
			return choice.With("message", choice.Get("message").With("tool_calls", chat.String("tide")))
		},
	} {
		rig.WantCause(t, rig.Server{Model: m, Around: rig.Answering("/v1/chat/completions", func(_, answer chat.Value) chat.Value {
			return eachChoice(answer, change)
		})}.Run(t, "entry-point-parity"), c)
	}
}

const parity = "entry-point-parity"

// unparsed is the defect of a route whose content is the whole output, with or without its markers.
func unparsed(route, opener, closer string) func(string, chat.Value, rig.Forward) ([]chat.Value, error) {
	return rig.Answering(route, func(body, answer chat.Value) chat.Value {
		return eachChoice(answer, func(choice chat.Value) chat.Value {
			m := choice.Get("message")
			if !m.Given() || body.Get("tools").Given() {
				return choice
			}
			text := opener + m.Get("reasoning").Text() + closer + m.Get("content").Text()
			return choice.With("message", m.Without("reasoning", "reasoning_content").With("content", chat.String(text)))
		})
	})
}

func TestParityDiagnosesABatchThatStripsMarkers(t *testing.T) {
	f := rig.Server{Model: rig.Tiny(t), Around: unparsed(openai.BatchRoute, "\n", "\n\n\n")}.Shows(t, parity, finding.Error, "marker-stripped (other-route)")
	if !strings.Contains(f.Repro.Command, openai.BatchRoute) {
		t.Errorf("the reproduction is %q", f.Repro.Command)
	}
}

func TestParityDiagnosesGemmasBareThought(t *testing.T) {
	gemma := testmodel.Real(t, "google/gemma-4-E2B-it")
	rig.Server{Model: gemma, Around: unparsed(openai.BatchRoute, "thought\n", "\n")}.Shows(t, parity, finding.Error, "marker-stripped (other-route)")
	rig.Server{Model: gemma, Around: unparsed(openai.BatchRoute, "<|channel>thought\n", "\n<channel|>")}.Shows(t, parity, finding.Error, "content-added (other-route)")
}

func TestParityTellsKeptMarkersFromStrippedOnes(t *testing.T) {
	rig.Server{Model: rig.Tiny(t), Around: unparsed(openai.BatchRoute, "<think>\n", "\n</think>\n\n")}.Shows(t, parity, finding.Error, "content-added (other-route)")
}

func TestParityDiagnosesStrippingOnWholeChat(t *testing.T) {
	results := rig.Server{Model: rig.Tiny(t), Around: unparsed(openai.ChatRoute, "\n", "\n\n\n")}.Run(t, parity)
	if f := rig.WantFinding(t, results, finding.Error, "marker-stripped (other-route)"); !strings.HasSuffix(f.Case, "chat/answer") {
		t.Errorf("blames %s", f.Case)
	}
}

func TestParityCatchesABatchInOrderOfFinishing(t *testing.T) {
	rig.Server{Model: rig.Tiny(t), Around: rig.Answering(openai.BatchRoute, func(_, answer chat.Value) chat.Value {
		return eachChoice(answer, func(c chat.Value) chat.Value {
			index, _ := c.Get("index").Int()
			return c.With("index", chat.Int(1-index))
		})
	})}.Shows(t, parity, finding.Error, "route-fails (batch)")
}

func TestParityCatchesACallThatOneRouteLoses(t *testing.T) {
	rig.Server{Model: rig.Tiny(t), Around: rig.Answering(openai.ChatRoute, func(_, event chat.Value) chat.Value {
		return eachChoice(event, func(c chat.Value) chat.Value { return c.With("delta", c.Get("delta").Without("tool_calls")) })
	})}.Shows(t, parity, finding.Error, "call-lost")
	rig.Server{Model: rig.Tiny(t), Around: rig.Answering(openai.ResponsesRoute, func(_, response chat.Value) chat.Value {
		return response.With("output", chat.Array(slices.DeleteFunc(slices.Clone(response.Get("output").Items()), func(item chat.Value) bool {
			return item.Get("type").Text() == "function_call"
		})...))
	})}.Shows(t, parity, finding.Error, "call-lost")
}

func TestParityDoesNotBlameARouteForOtherTokens(t *testing.T) {
	m := rig.Tiny(t)
	k, _ := m.Vocab().Lookup("k")
	results := rig.Server{Model: m, Chunk: func(r engine.Request, c *engine.Chunk) {
		if i := slices.Index(c.IDs, k); i >= 0 && r.Chat.Extra.Get("stream").True() {
			c.IDs = slices.Replace(slices.Clone(c.IDs), i, i+1, k+1)
		}
	}}.Run(t, parity)
	if slices.ContainsFunc(results, finding.Result.Failed) {
		t.Errorf("a route is blamed:%s", rig.ListFindings(rig.AllFindings(results)))
	}
	if !slices.ContainsFunc(results, func(r finding.Result) bool {
		return r.SkipKind == finding.Undecided && strings.Contains(r.Skipped, "other tokens")
	}) {
		t.Error("no case was left undecided for its tokens")
	}
}

func eachChoice(answer chat.Value, change func(chat.Value) chat.Value) chat.Value {
	return answer.With("choices", chat.ArrayOf(answer.Get("choices").Items(), change))
}

func TestAStreamThatIsWrongWhateverTheModelWrote(t *testing.T) {
	holds := func(text string) func(chat.Value) bool {
		return func(event chat.Value) bool { return strings.Contains(event.String(), text) }
	}
	rewriting := func(pattern, with string) func([]chat.Value) []chat.Value {
		return func(events []chat.Value) []chat.Value {
			return chat.MustParse(rig.Replacing(pattern, with)(chat.Array(events...).String())).Items()
		}
	}
	for want, damage := range map[string]func([]chat.Value) []chat.Value{
		"call-lost: no call":                        rewriting(`"tool_calls":\[`, `"lost":[`),
		"stream-malformed: without a finish_reason": func(events []chat.Value) []chat.Value { return events[:len(events)/2] },
		"stream-malformed: goes on after":           func(events []chat.Value) []chat.Value { return slices.Concat(events, events) },
		"reasoning-changed: comes back as": func(events []chat.Value) []chat.Value {
			at := slices.IndexFunc(events, holds("table"))
			return slices.Insert(events, at, events[at])
		},
		"stream-malformed: no id":             rewriting(`"id":"[^"]*","type"`, `"type"`),
		`stream-malformed: no "type"`:         rewriting(`"type":"function",`, ``),
		"stream-malformed: no function.name":  rewriting(`"name":"tide",?`, ``),
		"stream-malformed: no index":          rewriting(`"tool_calls":\[\{"index":0,`, `"tool_calls":[{`),
		"finish-reason-changed: after a call": rewriting(`"finish_reason":"tool_calls"`, `"finish_reason":"stop"`),
		"route-fails: out of memory": func(events []chat.Value) []chat.Value {
			return append(events[:2], chat.MustParse(`{"error": {"message": "out of memory"}}`))
		},
	} {
		t.Run(want, func(t *testing.T) {
			results := rig.Server{Model: rig.Tiny(t), Around: func(route string, body chat.Value, sound rig.Forward) ([]chat.Value, error) {
				events, err := sound(route, body)
				if route == openai.ChatRoute && body.Get("stream").True() {
					events = damage(events)
				}
				return events, err
			}}.Run(t, parity)
			_, says, _ := strings.Cut(want, ": ")
			rig.WantText(t, rig.WantFinding(t, results, finding.Error, want).Message, says)
		})
	}
}
