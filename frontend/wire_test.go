package frontend_test

import (
	"slices"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/grammar"
)

func renderOf(t *testing.T, answer string) (frontend.Rendered, error) {
	return dial(t, listing(t, answering(200, answer)), frontend.HTTPOptions{}).Render(t.Context(), hello)
}

func withOutputs(outputs string) string {
	return `{"token_ids": [5], "sampling_params": {"structured_outputs": ` + outputs + `}}`
}

func TestEveryKindOfGrammarIsRead(t *testing.T) {
	object := grammar.Schema(chat.MustParse(`{"type":"object"}`), "json")
	for outputs, want := range map[string]grammar.Format{
		`{"structural_tag": "{\"type\":\"structural_tag\",\"format\":{\"type\":\"regex\",\"pattern\":\"a\"}}"}`: grammar.Regex("a"),
		`{"structural_tag": {"type": "regex", "pattern": "a"}, "json": null}`:                                   grammar.Regex("a"),
		`{"structural_tag": {"triggers": ["<"], "structures": [{"begin": "<f>", "schema": {"type": "object"}, "end": "</f>"}]}}`: grammar.Triggered(
			[]string{"<"}, []grammar.Format{grammar.Tag("<f>", object, "</f>")}),
		`{"json": {"type": "object"}}`:      object,
		`{"json": "{\"type\":\"object\"}"}`: object,
		`{"json_object": true}`:             object,
		`{"regex": "a+"}`:                   grammar.Regex("a+"),
		`{"grammar": "root ::= \"a\""}`:     grammar.EBNF(`root ::= "a"`),
		`{"choice": ["a", "b"]}`:            grammar.Or(grammar.Const("a"), grammar.Const("b")),
	} {
		got, err := renderOf(t, withOutputs(outputs))
		if err != nil || got.Grammar == nil || !got.Grammar.Format.Equal(want) {
			t.Errorf("%s: got %+v, %v", outputs, got.Grammar, err)
		}
	}
	for _, none := range []string{`null`, `{}`, `{"json": null, "json_object": false}`} {
		if got, err := renderOf(t, withOutputs(none)); err != nil || got.Grammar != nil {
			t.Errorf("%s: got %+v, %v", none, got.Grammar, err)
		}
	}
}

func TestAGrammarThatCannotBeReadIsNeverTakenForNone(t *testing.T) {
	for outputs, kind := range map[string]string{
		`"a"`:                     "unavailable",
		`{"structural_tag": "{"}`: "unavailable",
		`{"structural_tag": 3}`:   "unavailable",
		`{"json": "{"}`:           "unavailable",
		`{"regex": 3}`:            "unavailable",
		`{"choice": []}`:          "unavailable",
		`{"grammar": "start: A"}`: "unsupported",
		`{"json_object": true, "disable_any_whitespace": true}`: "unsupported",
	} {
		_, err := renderOf(t, withOutputs(outputs))
		wantError(t, err, kind, "")
	}
}

func TestCoverageFollowsReasoningEnded(t *testing.T) {
	for ended, want := range map[string]grammar.Coverage{"true": grammar.FromTokenZero, "false": grammar.FinalOutputOnly, "null": grammar.FinalOutputOnly} {
		got, err := renderOf(t, `{"token_ids": [5], "reasoning_ended": `+ended+`, "sampling_params": {"structured_outputs": {"regex": "a"}}}`)
		if err != nil || got.Grammar.Coverage != want || (got.ReasoningEnded == nil) != (ended == "null") {
			t.Errorf("%s: got %+v, %v", ended, got, err)
		}
	}
}

func TestTheServersStopTokensAddToTheModels(t *testing.T) {
	got, err := renderOf(t, `{"token_ids": [5], "sampling_params": {"stop_token_ids": [7]}}`)
	if want := slices.Concat(openTiny(t).StopIDs(), []int{7}); err != nil || !slices.Equal(got.StopIDs, want) {
		t.Errorf("got %v, %v; want %v", got.StopIDs, err, want)
	}
}

func TestACallWithoutANameIsLeftForTheChecks(t *testing.T) {
	h := dial(t, listing(t, answering(200, `{"choices": [{"finish_reason": "tool_calls", "message":
		{"reasoning_content": "hm", "content": null, "tool_calls": [{"id": "c", "function": {"name": "", "arguments": "{"}}]}}]}`)), frontend.HTTPOptions{})
	got, err := h.Derender(t.Context(), frontend.Output{Request: hello, IDs: []int{1}})
	m := got.Message
	if err != nil || m.ReasoningText() != "hm" || m.Content != nil || got.FinishReason != "tool_calls" ||
		!slices.Equal(m.ToolCalls, []chat.ToolCall{{ID: "c", Arguments: "{"}}) {
		t.Errorf("got %+v, %v", got, err)
	}
}
