package responsetemplate

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/tokenzero/tokenzero/chat"
)

const modelTurn = "<bos><|turn>user\n4+5?<turn|>\n<|turn>model\n"

var tide = chat.Request{Tools: []chat.Tool{{Name: "tide", Parameters: chat.MustParse(`{"properties": {
	"days": {"type": "integer"}, "port": {"type": "string"}, "height": {"anyOf": [{"type": "number"}, {"type": "null"}]},
	"spring": {"type": "boolean", "nullable": true}, "at": {"type": "object"}, "hours": {"oneOf": [{"type": "array"}]}}}`)}}}

func load(t testing.TB, name string) *Template {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name + ".json")
	if err != nil {
		t.Fatal(err)
	}
	return mustLoad(t, string(data))
}

func mustLoad(t testing.TB, source string) *Template {
	t.Helper()
	template, err := Load(chat.MustParse(source))
	if err != nil {
		t.Fatal(err)
	}
	return template
}

// describe spells events in order, with neighbouring text of one kind joined.
func describe(events []Event) string {
	var parts []string
	for i := 0; i < len(events); i++ {
		e := events[i]
		if e.Kind == Call {
			parts = append(parts, e.Call.Name+" "+e.Call.Arguments)
			continue
		}
		for ; i+1 < len(events) && events[i+1].Kind == e.Kind; i++ {
			e.Text += events[i+1].Text
		}
		parts = append(parts, fmt.Sprintf("%c %q", "CR"[e.Kind], e.Text))
	}
	return strings.Join(parts, ", ")
}

func parse(template *Template, prompt string, request chat.Request, chunks ...string) string {
	r := template.NewReader(prompt, request)
	var events []Event
	for _, chunk := range chunks {
		events = append(events, r.Feed(chunk)...)
	}
	return describe(append(events, r.Finish()...))
}

func TestOutputs(t *testing.T) {
	for _, test := range []struct{ name, template, prompt, output, want string }{
		{"text is verbatim", "gemma", modelTurn, "<|channel>thought\n add \n<channel|> 9 <turn|>", `R " add \n", C " 9 "`},
		{"the prompt is never emitted", "gemma", modelTurn + "It is", " 9<turn|>", `C " 9"`},
		{"runs add up", "gemma", modelTurn, "A<|tool_call>call:ping{}<tool_call|>B<turn|>", `C "A", ping {}, C "B"`},
		{"an open call is closed", "gemma", modelTurn, "<|tool_call>call:ping{}", `ping {}`},
		{"a space before a key", "gemma", modelTurn, "<|tool_call>call:tide{a:1, b:2}<tool_call|>ok", `C "ok"`},
		{"a hyphen in a name", "gemma", modelTurn, "<|tool_call>call:sea-level{}<tool_call|>", ``},
		{"a name in any script", "gemma", modelTurn, "<|tool_call>call:潮汐{é:1.0}<tool_call|>", `潮汐 {"é": 1.0}`},
		{"raw strings", "gemma", modelTurn, `<|tool_call>call:tide{days:2,port:<|"|>a,"b"},c:\<|"|>}<tool_call|><|tool_response>`, `tide {"days": 2, "port": "a,\"b\"},c:\\"}`},
		{"a string does not hide the closer", "gemma", modelTurn, `<|tool_call>call:f{a:<|"|><tool_call|>x`, `C "x"`},
		{"nothing nests", "gemma", modelTurn, "<|channel>thought\n<|tool_call>call:f{}<tool_call|>", `R "<|tool_call>call:f{}<tool_call|>"`},
		{"the implicit closer does not end parsing", "gemma", modelTurn, "a<turn|>b<|tool", `C "ab<|tool"`},
		{"the prompt opened reasoning", "gemma", modelTurn + "<|channel>thought\n", "add<channel|>9<turn|>", `R "add", C "9"`},
		{"a tail with the whole opener", "gemma", "<|channel>thought\n", "add<channel|>9<turn|>", `R "add", C "9"`},
		{"a shorter tail", "gemma", "thought\n", "add<channel|>9<turn|>", `C "add<channel|>9"`},
		{"an earlier turn left a marker", "gemma", "<|turn>model\n<|channel>thought\n" + modelTurn, "9", `C "9"`},
		{"the prompt starts an opener", "gemma", modelTurn + "<|channel>", "thought\nadd", `R "add"`},
		{"the prompt seems to start one", "gemma", modelTurn + "<", "3", `C "3"`},
		{"the prompt's call is not repeated", "gemma", modelTurn + "<|tool_call>call:f{}<tool_call|>", "9", `C "9"`},
		{"the prompt starts a call", "gemma", modelTurn + "<|tool_call>call:ti", "de{}<tool_call|>", `tide {}`},
		{"no output", "gemma", modelTurn + "<|tool_call>call:f{}", "", ``},
		{"the longest literal", "tags", "", "<think>\na \n</think>\n\nb", `R "a", C "b"`},
		{"join", "tags", "", "<think>a</think><think>b</think>", `R "a|b"`},
		{"an anchor pattern", "tags", "<think><|im_start|>assistant\n", "a", `C "a"`},
		{"casts", "tags", "", "<function=tide><parameter=days> 3.0 </parameter><parameter=port>7</parameter><parameter=height>1.50</parameter>" +
			`<parameter=spring>None</parameter><parameter=at>{"x":1}</parameter><parameter=hours>[1]</parameter>`,
			`tide {"days": 3, "port": "7", "height": 1.50, "spring": null, "at": {"x": 1}, "hours": [1]}`},
		{"failed casts", "tags", "", "<function=tide><parameter=days>2.5</parameter><parameter=height>inf</parameter><parameter=at>[]</parameter>",
			`tide {"days": "2.5", "height": "inf", "at": "[]"}`},
		{"merged duplicates", "tags", "", "<function=tide><parameter=spring>TRUE</parameter><parameter=spring>0</parameter>", `tide {"spring": [true, false]}`},
		{"an undeclared tool is not cast", "tags", "", "<function=f><parameter=days>2</parameter></function>", `f {"days": "2"}`},
		{"transform_each", "list", "", `a[CALLS][{"tool":{"id":"f"},"args":{}},{"tool":{"id":"g"},"args":"raw"}]`, `R "a", f {}, g raw`},
		{"one incomplete call drops its list", "list", "", `[CALLS][{"tool":{"id":"f"},"args":{}},{"tool":"g","args":{}}]`, ``},
		{"a closer at the end of output", "list", "", "<answer>9", `C "9"`},
		{"a closer that lacks only the next anchor", "list", "", "a<|eom|>", `R "a"`},
	} {
		t.Run(test.name, func(t *testing.T) {
			template := load(t, test.template)
			if got := parse(template, test.prompt, tide, test.output); got != test.want {
				t.Errorf("whole: got %s, want %s", got, test.want)
			}
			if got := parse(template, test.prompt, tide, strings.Split(test.output, "")...); got != test.want {
				t.Errorf("by character: got %s, want %s", got, test.want)
			}
		})
	}
}

func TestBodyParsers(t *testing.T) {
	for _, test := range []struct{ parser, args, body, want string }{
		{"text", `{}`, " a ", `"a"`},
		{"text", `{"strip": false}`, " a ", `" a "`},
		{"int", `{}`, " +0_07 ", `7`},
		{"int", `{}`, "-123456789012345678901234567890", `-123456789012345678901234567890`},
		{"int", `{}`, "1.0", ``},
		{"float", `{}`, " .5", `0.5`},
		{"float", `{}`, "0x1p2", ``},
		{"bool", `{}`, " tRUE", `true`},
		{"bool", `{}`, "yes", `false`},
		{"json", `{}`, `{a:1}`, ``},
		{"json", `{"unquoted_keys": true}`, `{a:"b,c:\"",d:{e:[]}}`, `{"a": "b,c:\"", "d": {"e": []}}`},
		{"json", `{"allow_non_json": true}`, ` {"a `, `"{\"a"`},
		{"json", `{"string_delims": [["«", "»"], ["'", "'"]]}`, `[«'», '»']`, `["'", "»"]`},
		{"kv-lines", `{}`, "a: 1\nnone\n b :c:d \na:2", `{"a": "2", "b": "c:d"}`},
		{"kv-lines", `{"line_sep": ";", "kv_sep": "=", "value_parser": {"name": "int"}}`, "a=1;b=2", `{"a": 1, "b": 2}`},
		{"kv-lines", `{"value_parser": {"name": "int"}}`, "a:x\na:1", ``},
		{"xml-inline", `{"tag_pattern": "<(?P<key>\\w)>(?P<value>[^<]*)", "value_parser": {"name": "json", "args": {"allow_non_json": true}}}`,
			"<a>1<b>x<a>[2]", `{"a": [2], "b": "x"}`},
	} {
		template := mustLoad(t, fmt.Sprintf(`{"start_anchor": "^", "fields": {"tool_calls": {"open": "@", "content": %q, "content_args": %s,
			"transform": {"function": {"name": "f", "arguments": ["{content}"]}}}}}`, test.parser, test.args))
		want := ""
		if test.want != "" {
			want = "f [" + test.want + "]"
		}
		if got := parse(template, "", tide, "@"+test.body); got != want {
			t.Errorf("%s %s of %q: got %s, want %s", test.parser, test.args, test.body, got, want)
		}
	}
}

func TestRivalDelimiters(t *testing.T) {
	for _, test := range []struct{ name, fields, output, want string }{
		{"the earliest", `"thinking": {"open": "bcd"}, "content": {"open": "ab"}`, "xabcd", `C "cd"`},
		{"then the longest", `"thinking": {"open": "abc"}, "content": {"open": "ab"}`, "abcd", `R "d"`},
		{"then the opener", `"thinking": {"open": "ab"}, "content": {"close": "ab"}`, "xabc", `C "x", R "c"`},
		{"then the name", `"thinking": {"open": "ab"}, "content": {"open": "ab"}`, "abc", `C "c"`},
		{"content is implied", `"thinking": {"open": "(", "close": ")"}`, "a(b)c", `C "a", R "b", C "c"`},
		{"empty matches end", `"thinking": {"open_pattern": "x*", "close_pattern": "y*"}`, "ab", `C "ab"`},
	} {
		template := mustLoad(t, `{"start_anchor": "^", "fields": {`+test.fields+`}}`)
		if got := parse(template, "", tide, strings.Split(test.output, "")...); got != test.want {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}

func TestToolChoiceNoneKeepsMarkup(t *testing.T) {
	const call = "<|tool_call>call:ping{}<tool_call|>"
	request := chat.Request{Tools: tide.Tools, ToolChoice: chat.ToolChoice{Mode: chat.None}}
	if got, want := parse(load(t, "gemma"), modelTurn, request, "A"+call+"<turn|>"), `C "A`+call+`"`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestEventsComeWhenCertain(t *testing.T) {
	r := load(t, "gemma").NewReader(modelTurn, tide)
	for _, step := range [][2]string{
		{"a<|", `C "a"`}, {"b", `C "<|b"`}, {"<|channel>thought\n", ``}, {"x<chan", `R "x"`}, {"nel|>", ``},
		{"<|tool_call>call:f", ``}, {"{}", ``}, {"<tool_call|>", `f {}`},
	} {
		if got := describe(r.Feed(step[0])); got != step[1] {
			t.Errorf("after %q: got %s, want %s", step[0], got, step[1])
		}
	}
}

func TestMissing(t *testing.T) {
	for output, want := range map[string][]string{"a": {"content"}, "<answer>": nil} {
		r := load(t, "list").NewReader("", tide)
		r.Feed(output)
		r.Finish()
		if got := r.Missing(); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", output, got, want)
		}
	}
}

func TestReasoningEnded(t *testing.T) {
	gemma := load(t, "gemma")
	for tail, want := range map[string][2]bool{ // with thinking on, and off
		"":                                    {false, true},
		"<|channel>thought\n":                 {false, false},
		"<|channel>thought\n<channel|>":       {true, true},
		"It is":                               {true, true},
		"<|tool_call>call:f":                  {true, true},
		"<tool_response|><|channel>thought\n": {false, false},
	} {
		if got := [2]bool{gemma.ReasoningEnded(modelTurn+tail, false), gemma.ReasoningEnded(modelTurn+tail, true)}; got != want {
			t.Errorf("prompt ends %q: got %v, want %v", tail, got, want)
		}
	}
}

var fragments = []string{
	"<|channel>thought\n", "<channel|>", "<|tool_call>call:", "<tool_call|>", "<turn|>", "<|turn>model\n", `<|"|>`, "tide", "{days:2}", "{}",
	"<think>", "</think>", "<function=tide>", "</function>", "<parameter=days>", "</parameter>", "<|im_end|>",
	"<answer>", "</answer>", "<|eom|>", "<|start|>", "[CALLS]", `[{"tool":{"id":"f"},"args":{}}]`, "<", "<|", "\n", " ", "é", "2",
}

func TestAnyChunkingEqualsTheWholeParse(t *testing.T) {
	templates := []*Template{load(t, "gemma"), load(t, "tags"), load(t, "list")}
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(fragments), 0, 24), func(parts []string) string { return strings.Join(parts, "") })
		prompt, output, cuts := text.Draw(t, "prompt"), text.Draw(t, "output"), rapid.Uint64().Draw(t, "cuts")
		for _, template := range templates {
			if err := sameInChunks(template, prompt, output, cuts); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func FuzzChunking(f *testing.F) {
	templates := []*Template{load(f, "gemma"), load(f, "tags"), load(f, "list")}
	f.Add(modelTurn, strings.Join(fragments, ""), uint64(0x5a5a))
	f.Add("<think>", "a </think> <function=tide><parameter=days>2</parameter>", ^uint64(0))
	f.Fuzz(func(t *testing.T, prompt, output string, cuts uint64) {
		if !utf8.ValidString(prompt) || !utf8.ValidString(output) {
			t.Skip()
		}
		for _, template := range templates {
			if err := sameInChunks(template, prompt, output, cuts); err != nil {
				t.Fatal(err)
			}
		}
	})
}

// sameInChunks cuts the output before each character whose offset picks a set bit of cuts.
func sameInChunks(template *Template, prompt, output string, cuts uint64) error {
	var chunks []string
	start := 0
	for i := range output {
		if cuts>>(i%64)&1 == 1 {
			chunks = append(chunks, output[start:i])
			start = i
		}
	}
	chunks = append(chunks, output[start:])
	for _, request := range []chat.Request{tide, {ToolChoice: chat.ToolChoice{Mode: chat.None}}} {
		if got, want := parse(template, prompt, request, chunks...), parse(template, prompt, request, output); got != want {
			return fmt.Errorf("%q gives %s, but whole it gives %s", chunks, got, want)
		}
	}
	return nil
}

// A rescan of held text would show as more steps than characters.
func TestWorkIsLinear(t *testing.T) {
	const n = 20_000
	for name, output := range map[string]string{
		"an endless name":     "<|tool_call>call:" + strings.Repeat("a", n),
		"an endless argument": `<|tool_call>call:f{a:<|"|>` + strings.Repeat("<", n),
		"false starts":        strings.Repeat("<|tool_call>call", n/16),
		"many regions":        strings.Repeat("<|channel>thought\n<channel|>", n/28),
	} {
		r := load(t, "gemma").NewReader("", tide)
		for i := range len(output) {
			r.Feed(output[i : i+1])
		}
		r.Finish()
		for _, w := range slices.Concat(r.outside, r.inside[Reasoning], r.inside[Call]) {
			if w.steps > len(output)+1 {
				t.Errorf("%s: %d steps for %d characters", name, w.steps, len(output))
			}
		}
	}
}

func BenchmarkReader(b *testing.B) {
	template := load(b, "gemma")
	for _, words := range []int{1_000, 100_000} {
		b.Run(fmt.Sprint(words, "-tokens"), func(b *testing.B) {
			for b.Loop() {
				r := template.NewReader(modelTurn, tide)
				r.Feed(`<|tool_call>call:tide{port:<|"|>`)
				for range words {
					r.Feed(" a<b")
				}
				r.Feed(`<|"|>}<tool_call|>`)
			}
		})
	}
}
