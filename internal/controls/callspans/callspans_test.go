package callspans_test

import (
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/controls/callspans"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/standin"
)

func text(l *callspans.Layout, s callspans.Span) string { return l.Text[s.Start:s.End] }

func TestEveryFamilysParserSaysWhereNameKeysAndValuesStand(t *testing.T) {
	const parameters = `{"type":"object","properties":{"port":{"type":"string"},"size":{"type":"integer"}}}`
	for _, f := range standin.Families() {
		file, err := standin.File(f, standin.Call(parameters, `{"port":"port é","size":12}`))
		if err != nil {
			t.Fatal(err)
		}
		c := file.Cases[0]
		c.Grammar = &grammar.Grammar{Format: grammar.Text()} // so that it tells nothing
		l := callspans.Of(file, c, file.Vocab)
		if len(l.Calls) != 1 || len(l.Calls[0].Members) != 2 || !l.Calls[0].Delimited {
			t.Errorf("%s: found %+v in %q", f.Name, l.Calls, l.Text)
			continue
		}
		call := l.Calls[0]
		got := text(l, call.NameAt)
		for _, m := range call.Members {
			got += "|" + text(l, m.Key) + "=" + strings.Trim(text(l, m.Raw), `"'`)
		}
		if want := c.Message.ToolCalls[0].Name + "|port=port é|size=12"; got != want {
			t.Errorf("%s: got %q, want %q", f.Name, got, want)
		}
		if !l.Blocks[0].Holds(call.NameAt) || !call.Holds(call.Body) || !call.Body.Holds(call.Members[1].Value) {
			t.Errorf("%s: the spans do not nest: %+v", f.Name, call)
		}
	}
}

func TestCallsOfNoFamily(t *testing.T) {
	const hermes = "<tool_call>\n" + `{"name": "tide", "arguments": {"port": "Cork"}}` + "\n</tool_call>"
	tagged := grammar.Tag("@@tide ", grammar.Schema(chat.MustParse(`{"required":["port"]}`), "json"), " @@")
	const novel = `@@tide {"port": "Cork"} @@`
	call := chat.ToolCall{Name: "tide", Arguments: `{"port":"Cork"}`}
	message := &chat.Message{Content: new("Use tide."), ToolCalls: []chat.ToolCall{call}}
	shipped, err := cases.Shipped()
	if err != nil {
		t.Fatal(err)
	}
	for name, test := range map[string]struct {
		output  string
		format  grammar.Format
		message *chat.Message
		want    string
	}{
		"as a shipped family writes them": {"Use tide.\n" + hermes, grammar.Text(), message, hermes},
		"after bytes that are no UTF-8":   {"\xff\xe4\xb8 " + hermes, grammar.Text(), message, hermes},
		"by name":                         {"Use tide. " + novel, grammar.Text(), message, `tide {"port": "Cork"}`},
		"by name, in the grammar's tag":   {"Use tide. " + novel, tagged, message, novel},
		"nothing bears the parser out":    {hermes, grammar.Text(), nil, ""},
	} {
		ids, err := shipped[0].Vocab.SpellBytes(test.output)
		if err != nil {
			t.Fatal(err)
		}
		c := cases.Case{IDs: ids, Grammar: &grammar.Grammar{Format: test.format}, Message: test.message}
		l, got := callspans.Of(&cases.File{ModelID: "some/model"}, c, shipped[0].Vocab), ""
		for _, call := range l.Calls {
			got += text(l, call.Span)
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
