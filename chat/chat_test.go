package chat_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
)

func TestParseNamesThePlace(t *testing.T) {
	for input, want := range map[string]string{
		"{\n  \"é\": tru }":         "line 2, column 11",
		"[1] 2":                     "column 5: text after the JSON value",
		"[1,":                       "unexpected end of JSON",
		"\"\xff\"":                  "column 2: invalid UTF-8",
		strings.Repeat("[", 20_000): "deeper than the limit",
	} {
		if _, err := chat.Parse([]byte(input)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestEqualIgnoresOnlyOrderAndSpelling(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want bool
	}{
		{`{"a":1.0,"b":[1e2]}`, `{"b":[100],"a":1}`, true},
		{"-0", "0.0", true},
		{"9007199254740993", "9007199254740992", false},
		{"1e999999999", "10e999999998", true},
		{`{"a":null}`, `{}`, false},
		{"[1,2]", "[2,1]", false},
		{`"1"`, "1", false},
	} {
		if a, b := chat.MustParse(c.a), chat.MustParse(c.b); a.Equal(b) != c.want || b.Equal(a) != c.want {
			t.Errorf("%s equals %s: %v", c.a, c.b, !c.want)
		}
	}
}

const request = `{"model":"m","messages":[{"role":"assistant","content":null,"reasoning":"","tool_calls":[` +
	`{"id":"c","type":"function","function":{"name":"f","arguments":"{\"y\": 1.0"}}],"think":"x"}],` +
	`"tools":[{"type":"function","function":{"name":"f","parameters":{"properties":{"y":{},"x":{"default":1.0}}},"strict":false}}],` +
	`"tool_choice":{"type":"function","function":{"name":"f"}},"parallel_tool_calls":false,"max_tokens":8}`

func TestARequestIsWrittenAsItWasRead(t *testing.T) {
	r, err := chat.DecodeRequest(chat.MustParse(request))
	if got := r.Value().String(); err != nil || got != request || r.Validate() != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestABadRequestNamesItsField(t *testing.T) {
	for input, want := range map[string]string{
		`[]`:                                "want an object",
		`{"messages":[{"content":"x"}]}`:    "messages[0]: role: is missing",
		`{"tools":[{"type":"web_search"}]}`: `tools[0]: type: only "function"`,
		`{"tool_choice":"any"}`:             "tool_choice: want",
		`{"parallel_tool_calls":"no"}`:      "parallel_tool_calls: want boolean",
		`{"messages":[]}`:                   "messages: is missing or empty",
		`{"messages":[{"role":"user"}],"tool_choice":"required"}`:                 "there are no tools",
		`{"messages":[{"role":"user"}],"response_format":{"type":"json_schema"}}`: "must be a JSON Schema object",
		`{"messages":[{"role":"user","content":[{"type":"image_url"}]}]}`:         "only text parts",
	} {
		r, err := chat.DecodeRequest(chat.MustParse(input))
		if err == nil {
			err = r.Validate()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", input, err, want)
		}
	}
}

func TestJoinAddsUpInterleavedCalls(t *testing.T) {
	piece := func(index int, name, arguments string) chat.Delta {
		return chat.Delta{ToolCalls: []chat.ToolCallDelta{{Index: index, ToolCall: chat.ToolCall{Name: name, Arguments: arguments}}}}
	}
	m := chat.Join([]chat.Delta{{Reasoning: new("")}, piece(0, "a", "{"), piece(5, "b", "{}"), piece(0, "", "}")})
	if got := fmt.Sprint(m.ToolCalls); got != "[{ a {}} { b {}}]" || m.Reasoning == nil || m.Content != nil {
		t.Errorf("got %s", m.Value())
	}
}

func FuzzRequest(f *testing.F) {
	f.Add([]byte(request))
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second chat.Request
		if first.UnmarshalJSON(data) != nil || first.Validate() != nil {
			return
		}
		written := first.Value().String()
		if err := second.UnmarshalJSON([]byte(written)); err != nil && !strings.Contains(err.Error(), "deeper") || err == nil && !second.Value().Equal(first.Value()) {
			t.Fatalf("%s is read back as %s, %v", written, second.Value(), err)
		}
	})
}

func ExampleValue() {
	v := chat.MustParse(`{"y": 1.0, "x": 2}`)
	fmt.Println(v.With("items", chat.ArrayOf([]string{"rope"}, chat.String)))
	fmt.Println(v.Equal(chat.MustParse(`{"x": 2, "y": 1}`)))
	// Output:
	// {"y":1.0,"x":2,"items":["rope"]}
	// true
}
