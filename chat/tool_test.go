package chat_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
)

const berth = `{"type":"object","properties":{"pier":{"type":"integer"}}}`

func TestEveryAPIsToolKeepsItsSchema(t *testing.T) {
	for _, form := range []string{
		`{"type":"function","function":{"name":"moor","parameters":%s}}`,
		`{"type":"function","name":"moor","parameters":%s}`,
		`{"name":"moor","input_schema":%s,"cache_control":{"type":"ephemeral"}}`,
		`{"type":"custom","name":"moor","input_schema":%s}`,
		`{"name":"moor","outputSchema":{"type":"object"},"inputSchema":%s}`,
		`{"name":"moor","parametersJsonSchema":%s}`,
		`{"toolSpec":{"name":"moor","inputSchema":{"json":%s}}}`,
		`{"toolSpec":{"name":"moor","inputSchema":{"json":%q}}}`,
	} {
		tool, err := chat.DecodeTool(chat.MustParse(fmt.Sprintf(form, berth)))
		if err != nil || tool.Name != "moor" || tool.Parameters.String() != berth {
			t.Errorf("%s: got %+v, %v", form, tool, err)
		}
	}
}

func TestASchemaUnderAnUnknownNameIsAnError(t *testing.T) {
	for input, want := range map[string]string{
		`{"name":"moor","shape":` + berth + `}`:                                       "shape: looks like the tool's schema",
		`{"name":"moor","parameter_definitions":{"pier":{"type":"int"}}}`:             "parameter_definitions: looks like",
		`{"type":"function","function":{"name":"moor"},"parameters":` + berth + `}`:   "parameters: looks like",
		`{"name":"moor","outputSchema":` + berth + `,"annotations":{"title":"Moor"}}`: "<nil>",
	} {
		if _, err := chat.DecodeTool(chat.MustParse(input)); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", input, err, want)
		}
	}
}

func TestAllowedToolsNarrowWhatMayBeCalled(t *testing.T) {
	const nested = `{"type":"allowed_tools","allowed_tools":{"mode":"required","tools":[{"type":"function","function":{"name":"b"}}]}}`
	for choice, want := range map[string]string{
		nested: "<nil>",
		`{"type":"allowed_tools","mode":"required","tools":[{"type":"function","name":"b"}]}`: "<nil>",
		`{"type":"allowed_tools","mode":"auto","tools":[{"type":"function","name":"c"}]}`:     `allows the tool "c", which is not in tools`,
		`{"type":"allowed_tools","mode":"auto","tools":[]}`:                                   "tools: is missing or empty",
		`{"type":"allowed_tools","mode":"none","tools":[{"type":"function","name":"b"}]}`:     "mode: want",
	} {
		r, err := chat.DecodeRequest(chat.MustParse(`{"messages":[{"role":"user"}],"tools":[{"name":"a"},{"name":"b"}],"tool_choice":` + choice + `}`))
		if err == nil {
			err = r.Validate()
		}
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", choice, err, want)
		}
		if callable := r.CallableTools(); err == nil &&
			(len(callable) != 1 || callable[0].Name != "b" || r.Mode() != chat.Required || r.Value().Get("tool_choice").String() != nested) {
			t.Errorf("%s: may call %v, and is written as %s", choice, callable, r.Value())
		}
	}
}

func TestLegacyFunctionsAreRefusedByName(t *testing.T) {
	for input, want := range map[string]string{
		`{"messages":[{"role":"user"}],"functions":[{"name":"a"}]}`:        "functions: the legacy",
		`{"messages":[{"role":"assistant","function_call":{"name":"a"}}]}`: `messages[0]: the legacy "function_call"`,
	} {
		r, _ := chat.DecodeRequest(chat.MustParse(input))
		if err := r.Validate(); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v", input, err)
		}
	}
}

func TestAMessageKeepsItsSpellingUntilItIsChanged(t *testing.T) {
	for _, c := range []struct{ written, content, reasoning string }{
		{`{"role":"user","content":[{"type":"text","text":"a"},{"type":"text","text":"b"}]}`, "a\nb", ""},
		{`{"role":"assistant","content":[{"type":"thinking","thinking":"r"},{"type":"refusal","refusal":"no"}]}`, "no", "r"},
		{`{"role":"assistant","content":[{"type":"thinking","thinking":[{"type":"text","text":"r"}]}]}`, "", "r"},
		{`{"role":"assistant","content":"a","reasoning_content":"r"}`, "a", "r"},
	} {
		r, err := chat.DecodeRequest(chat.MustParse(`{"messages":[` + c.written + `]}`))
		if err != nil {
			t.Fatal(err)
		}
		m := r.Messages[0]
		if m.Value().String() != c.written || m.ContentText() != c.content || m.ReasoningText() != c.reasoning {
			t.Errorf("%s: got %+v, written as %s", c.written, m, m.Value())
		}
		m.Content = new("changed")
		if m.Value().Get("content").Text() != "changed" {
			t.Errorf("%s: after a change it is written as %s", c.written, m.Value())
		}
	}
}
