package compare_test

import (
	"slices"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/verdict/compare"
)

func causes(findings []finding.Finding) []string {
	var names []string
	for _, f := range findings {
		names = append(names, f.Cause)
	}
	return names
}

func TestArgumentsAreComparedAsValues(t *testing.T) {
	const written = `{"port":"Cork","depth":1.50,"tags":["a"]}`
	for _, tc := range []struct {
		got, cause string
		same       bool
	}{
		{`{"tags": ["a"], "depth": 1.50, "port": "\u0043ork"}`, "", true},
		{`{"port":"Cork","depth":1.5,"tags":["a"]}`, "number-respelled", true},
		{`{"port":"Cork\n","depth":1.50,"tags":["a"]}`, "framing-kept", false},
		{`{"port":"Cobh","depth":1.50,"tags":["a"]}`, "value-changed", false},
		{`{"port":"Cork","depth":1.50,"tags":[]}`, "value-changed", false},
		{`{"port":"Cork","depth":"1.50","tags":["a"]}`, "type-changed", false},
		{`{"port":"Cork","depth":1.50}`, "argument-lost", false},
		{`{"port":"Cork","depth":1.50,"tags":["a"],"unit":null}`, "argument-added", false},
		{`{"port":"Cork"`, "arguments-broken", false},
	} {
		want, got := []chat.ToolCall{{ID: "a", Name: "tide", Arguments: written}}, []chat.ToolCall{{ID: "b", Name: "tide", Arguments: tc.got}}
		if found := causes(compare.Calls(want, got)); !slices.Equal(found, slices.DeleteFunc([]string{tc.cause}, func(c string) bool { return c == "" })) {
			t.Errorf("%s: causes %q, want %q", tc.got, found, tc.cause)
		}
		if same := compare.SameCalls(want, got); same != tc.same {
			t.Errorf("%s: SameCalls = %v", tc.got, same)
		}
	}
}

func TestMoreDigitsOfOneFloatAreNoChange(t *testing.T) {
	for _, tc := range [][3]string{
		{"1e23", "99999999999999991611392", "number-respelled"},
		{"1e23", "99999999999999000000000", "value-changed"},
		{"9007199254740992", "9007199254740993", "value-changed"},
		{"0.12345678901234567890123", "0.12345678901234568", "value-changed"},
	} {
		if found := causes(compare.Values("/depth", chat.MustParse(tc[0]), chat.MustParse(tc[1]))); !slices.Equal(found, tc[2:]) {
			t.Errorf("%s for %s: %q, want %s", tc[1], tc[0], found, tc[2])
		}
	}
}

func TestFinishReasonsThatMisleadTheClient(t *testing.T) {
	for _, tc := range []struct {
		engine, got string
		calls       int
		want        []string
	}{
		{"stop", "stop", 1, nil},
		{"stop", "tool_calls", 1, nil},
		{"stop", "tool_calls", 0, []string{"finish-reason-changed"}},
		{"stop", "length", 1, []string{"finish-reason-changed"}},
		{"length", "tool_calls", 1, []string{"truncation-hidden"}},
	} {
		if found := causes(compare.Finish(tc.engine, tc.got, tc.calls)); !slices.Equal(found, tc.want) {
			t.Errorf("%+v: causes %q", tc, found)
		}
	}
}
