package answer_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/internal/traffic"
	"github.com/tokenzero/tokenzero/internal/traffic/answer"
)

const (
	moor = `{"type":"function","function":{"name":"moor",%s"parameters":` +
		`{"type":"object","properties":{"pier":{"type":"integer","multipleOf":2}},"required":["pier"]}}}`
	sound = "<tool_call>\n{\"name\": \"moor\", \"arguments\": {\"pier\": 4}}\n</tool_call>"
)

// logged is an answer in a log. Its request offers the tools moor and ping.
type logged struct {
	content, reasoning string
	calls              []string // name(arguments), with the ID before a colon if it matters
	finish             string   // by default the one that fits
	request            string   // further fields
	strict             bool
	tokens             int
}

func (l logged) exchange(t *testing.T) *traffic.Exchange {
	message := chat.Message{Role: "assistant", Content: &l.content, Reasoning: &l.reasoning}
	finish := "stop"
	for i, call := range l.calls {
		header, arguments, _ := strings.Cut(strings.TrimSuffix(call, ")"), "(")
		id, name, hasID := strings.Cut(header, ":")
		if !hasID {
			id, name = fmt.Sprint("c", i), header
		}
		message.ToolCalls = append(message.ToolCalls, chat.ToolCall{ID: id, Name: name, Arguments: arguments})
		finish = "tool_calls"
	}
	tools := fmt.Sprintf(moor, fmt.Sprintf(`"strict":%v,`, l.strict)) + `,{"type":"function","function":{"name":"ping"}}`
	line := fmt.Sprintf(`{"request":{"tools":[%s]%s},"response":{"choices":[{"message":%s,"finish_reason":%q}],`+
		`"usage":{"completion_tokens":%d}}}`, tools, l.request, message.Value(), cmp.Or(l.finish, finish), l.tokens)
	e := new(traffic.Decoder).Exchanges(traffic.Record{JSON: line})[0]
	if e.Problem+e.Skip != "" {
		t.Fatal(e.Problem + e.Skip)
	}
	return e
}

func kinds(faults []answer.Fault) string {
	var all []string
	for _, f := range faults {
		all = append(all, f.Kind().String())
	}
	return strings.Join(all, "; ")
}

func TestEachFaultHasItsCauseAndBlame(t *testing.T) {
	const named, required = `,"tool_choice":{"type":"function","function":{"name":"ping"}}`, `,"tool_choice":"required"`
	const good = `moor({"pier":4})`
	for want, answers := range map[string][]logged{
		"": {
			{calls: []string{good, "ping({})"}, content: "On it."},
			{calls: []string{"ping({})"}, request: named, finish: "stop"},
			{calls: []string{good}, finish: "length"},
			{content: "It was a dark and", finish: "length", request: required},
			{content: "Calls are wrapped in <tool_call> tags, and end with </tool_call>."},
			{content: "<tool_call> opens a call of moor."},
			{content: "Write `" + strings.ReplaceAll(sound, "\n", "") + "`."},
			{content: "For example:\n```xml\n" + sound + "\n```\nThat books pier 4."},
			{content: "I would write " + strings.ReplaceAll(sound, "\n", "") + " if you asked."},
			{content: "The shape is:\n" + strings.Replace(sound, "moor", "NAME", 1)},
			{content: `{"name": "moor", "age": 3}`},
			{content: `See [moor(1)] and [1], or {"name": "Ann"}.`},
			{content: "<think>" + sound + "</think>No need."},
			{content: "No need.", reasoning: sound},
			{reasoning: sound, calls: []string{good}},
			{content: sound, request: `,"tool_choice":"none"`},
		},
		"call-lost": {
			{content: sound},
			{content: "Let me see. " + sound, request: required},
			{content: sound, calls: []string{"ping({})"}},
			{reasoning: "Pier 4.\n" + sound},
			{content: "<tool_call>\n<function=moor>\n<parameter=pier>\n4\n</parameter>\n</function>\n</tool_call>"},
			{content: "<tool_call>moor<arg_key>pier</arg_key><arg_value>4</arg_value></tool_call>"},
			{content: `[TOOL_CALLS]moor[ARGS]{"pier": 4}`},
			{content: `<|python_tag|>{"name": "moor", "parameters": {"pier": 4}}`},
			{content: `[moor(pier=4)]`},
			{content: `<|tool_call>call:moor{pier:4}<tool_call|>`},
			{content: `<|channel|>commentary to=functions.moor <|constrain|>json<|message|>{"pier":4}`},
			{content: `<|tool_calls_section_begin|><|tool_call_begin|>functions.moor:0<|tool_call_argument_begin|>` +
				`{"pier":4}<|tool_call_end|><|tool_calls_section_end|>`},
		},
		"call-malformed (model)": {
			{content: strings.Replace(sound, "}}", "}", 1)},
			{content: strings.ReplaceAll(sound, `"`, "'")},
			{content: `<tool_call>{"name": "moor", "arguments": "{\"pier\": 4}"}</tool_call>`},
			{content: `{"name": "moor", "parameters": {"pier": four}}`},
			{content: "```json\n{\"name\": \"moor\", \"arguments\": {\"pier\": 4}}\n```"},
		},
		"answer-cut-off (cut-off, model)": {
			{content: sound[:30], finish: "length"},
			{calls: []string{`moor({"pi)`}, finish: "length", strict: true},
			{reasoning: "Which pier", finish: "length"},
		},
		"marker-stripped":             {{content: `assistantcommentary to=functions.moor json{"pier":4}`}},
		"content-added":               {{content: sound, calls: []string{good}}},
		"content-added (marker)":      {{content: "</tool_call>", calls: []string{good}}, {content: "<|python_tag|>Hello"}},
		"name-changed (marker)":       {{calls: []string{`moor<|channel|>commentary({"pier":4})`}}},
		"not-json (model)":            {{calls: []string{`moor({'pier':4})`}}, {calls: []string{`ping("{}")`}}},
		"not-json":                    {{calls: []string{`moor({'pier':4})`}, strict: true}, {calls: []string{"ping()"}}},
		"schema-violated (model)":     {{calls: []string{`moor({})`}}, {content: strings.Replace(sound, "4", `"4"`, 1)}},
		"schema-violated":             {{calls: []string{`moor({})`}, strict: true}},
		"keyword-dropped (engine)":    {{calls: []string{`moor({"pier":3})`}, strict: true}},
		"wrong-tool (model)":          {{calls: []string{"sail({})"}}, {content: strings.Replace(sound, "moor", "sail", 1)}},
		"wrong-tool":                  {{calls: []string{good}, request: named}, {calls: []string{good}, request: `,"tool_choice":"none"`}},
		"no-call":                     {{content: "No.", request: required}},
		"too-many-calls":              {{calls: []string{good, good}, request: `,"parallel_tool_calls":false`}},
		"call-id-changed (two-calls)": {{calls: []string{"a:" + good, "a:ping({})"}}},
		"finish-reason-changed":       {{calls: []string{good}, finish: "stop"}, {content: "Hm.", finish: "tool_calls"}},
		"answer-empty":                {{tokens: 40}},
		"answer-empty (model)":        {{tokens: 1}, {reasoning: "Hm.", tokens: 40}},
	} {
		for _, l := range answers {
			if got := kinds(new(answer.Judge).Delivered(l.exchange(t)).Faults); got != want {
				t.Errorf("%+v: got %q, want %q", l, got, want)
			}
		}
	}
}

func TestAnotherFamilysCallIsTheModelsFault(t *testing.T) {
	judge := answer.Judge{Model: testmodel.Tiny(t)}
	for content, want := range map[string]string{sound: "call-lost", `[moor(pier=4)]`: "call-malformed (model)"} {
		if got := kinds(judge.Delivered(logged{content: content}.exchange(t)).Faults); got != want {
			t.Errorf("%s: got %q, want %q", content, got, want)
		}
	}
}
