package parser_test

import (
	"regexp"
	"strings"
	"testing"
)

func TestAnArrayOfCallsMayHaveAnyWhitespaceAndKeyOrder(t *testing.T) {
	scene{family: "mistral_nemo"}.expect(t, "stop",
		example{"[TOOL_CALLS] [\n {\"id\":\"abc123XYZ\",\"arguments\":{\"port\":\"Cork\"},\"name\":\"tide\"} ,\n{\"name\":\"ping\"}\n]", `tide{"port":"Cork"} ping{}`},
		example{`[TOOL_CALLS][{"name": "ping", "arguments": {}}, 7]`, `C ", 7]" ping{}`},
		example{`[TOOL_CALLS] none`, `C "[TOOL_CALLS] none"`})
	scene{family: "mistral_nemo"}.expect(t, "length", example{`[TOOL_CALLS][{"name": "ping", "arguments": {}}, {"name": "ti`, `ping{}`})
	scene{family: "apertus"}.expect(t, "stop", example{`<|tools_prefix|>[{"tide": {"port": "Cork"}}, {"ping": {}} ] <|tools_suffix|>`, `tide{"port": "Cork"} ping{}`})
	scene{family: "xlam"}.expect(t, "stop", example{`[{"name": "Ann", "age": 3}]`, `C "[{\"name\": \"Ann\", \"age\": 3}]"`})
}

func TestACallKeepsTheIDThatTheModelWrote(t *testing.T) {
	for _, c := range []struct{ family, output, id string }{
		{"mistral_v11", `[TOOL_CALLS]ping[CALL_ID]abc123XYZ[ARGS]{}`, "abc123XYZ"},
		{"mistral_nemo", `[TOOL_CALLS][{"name": "ping", "arguments": {}, "id": "abc123XYZ"}]`, "abc123XYZ"},
		{"cohere_xml", `<cofl:tool_calls><cofl:tool_call id="4" name="ping"></cofl:tool_call></cofl:tool_calls>`, "4"},
		{"mistral", `[TOOL_CALLS]ping[ARGS]{}`, "[a-zA-Z0-9]{9}"}, // the template refuses any other in the next request
	} {
		p, _ := scene{family: c.family}.start(t)
		reader := p.NewParser()
		reader.FeedText(c.output)
		reader.Finish("stop")
		if calls := reader.Message().ToolCalls; len(calls) != 1 || !regexp.MustCompile("^"+c.id+"$").MatchString(calls[0].ID) {
			t.Errorf("%s: got %+v, want the ID %s", c.family, calls, c.id)
		}
	}
}

func TestPythonCalls(t *testing.T) {
	scene{family: "pythonic"}.expect(t, "stop",
		example{`[tide(port='it\'s "\x41\u00e9\n", \d', days = 2,), ping()]`, `tide{"port":"it's \"Aé\n\", \\d","days":2} ping{}`},
		example{`[stow(a=[True, None, {'k': -1e3},], b={"j": false})]`, `stow{"a":[true,null,{"k":-1e3}],"b":{"j":false}}`},
		example{`[tide(port=Cork)]`, `C "[tide(port=Cork)]"`},
		example{`[tide("Cork")]`, `C "[tide(\"Cork\")]"`},
		example{`See [1, 2] and [print(x=1)].`, `C "See [1, 2] and [print(x=1)]."`})
	scene{family: "lfm2"}.expect(t, "length", example{`<|tool_call_start|>[ping(), tide(port="Co`, `ping{}`})
}

func TestPythonValuesCountOnlyWhereTheTemplateWritesThem(t *testing.T) {
	const request = `{"tools":[{"type":"function","function":{"name":"f","parameters":{"properties":{"s":{"type":["string","null"]},"o":{"type":"object"}}}}}]}`
	scene{family: "seed_oss", request: request}.expect(t, "stop", example{
		"<seed:tool_call>\n<function=f>\n<parameter=s>None</parameter>\n<parameter=o>{'k': [True]}</parameter>\n</function>\n</seed:tool_call>", `f{"s":null,"o":{"k":[true]}}`})
	call := func(value string) string {
		return "<tool_call>f<arg_key>s</arg_key><arg_value>" + value + "</arg_value></tool_call>"
	}
	scene{family: "glm47", request: request, prompt: "</think>"}.expect(t, "stop",
		example{call("None"), `f{"s":"None"}`}, example{call("NULL"), `f{"s":"NULL"}`}, example{call("null"), `f{"s":null}`})
}

func TestAWrapperAroundContentCountsOnlyAtItsEnds(t *testing.T) {
	scene{family: "cohere_command3"}.expect(t, "stop",
		example{"<|START_THINKING|>Hm.<|END_THINKING|><|START_RESPONSE|>At noon.<|END_RESPONSE|>", `R "Hm." C "At noon."`},
		example{"<|START_RESPONSE|>Write <|END_RESPONSE|> last.<|END_RESPONSE|>", `C "Write <|END_RESPONSE|> last."`},
		example{"At noon.", `C "At noon."`})
	scene{family: "llama4"}.expect(t, "length", example{`<|python_start|>Hm.<|python_end|>{"na`, `C "Hm.{\"na"`})
	scene{family: "llama4"}.expect(t, "stop", example{`<|python_start|>One moment.<|python_end|>{"name": "ping", "parameters": {}}`, `C "One moment." ping{}`})
}

func TestNestedElements(t *testing.T) {
	call := func(body string) string {
		return strings.ReplaceAll("§<tool_call>\n§<invoke name=\"stow\">"+body+"§</invoke>\n§</tool_call>", "§", "]<]minimax[>[")
	}
	unclosed := call("§<a>1")
	scene{family: "minimax_m3"}.expect(t, "stop",
		example{"</mm:think>" + call("§<a>§<item>1§</item>§<item>§<b>x <y>§</b>§</item>§</a>"), `stow{"a":[1,{"b":"x <y>"}]}`},
		example{unclosed, `C "` + strings.NewReplacer("\n", `\n`, `"`, `\"`).Replace(strings.TrimSuffix(unclosed, "]<]minimax[>[</tool_call>")) + `]<]minimax[>[</tool_call>"`})
	for schema, want := range map[string]string{
		`{"type":["integer","null"]}`: `null`,
		`{"type":["string","null"]}`:  `""`,
		`{"type":["array","null"]}`:   `[]`,
		`{"enum":["auto",1,null]}`:    `null`,
		`{"enum":["",null]}`:          `""`,
	} {
		request := `{"tools":[{"name":"stow","parameters":{"properties":{"a":` + schema + `}}}]}`
		scene{family: "minimax_m3", request: request}.expect(t, "stop", example{"</mm:think>" + call("§<a>§</a>"), `stow{"a":` + want + `}`})
	}
}

func TestACallInReasoningCountsOnlyIfTheTurnEndsWithoutTheEndOfReasoning(t *testing.T) {
	const call = "<tool_call>\n{\"name\": \"ping\", \"arguments\": {}}\n</tool_call>"
	quoted := strings.NewReplacer("\n", `\n`, `"`, `\"`).Replace(call)
	thinking := scene{family: "qwen3", prompt: "<think>\n"}
	thinking.expect(t, "stop",
		example{"I will ask.\n" + call, `R "I will ask." ping{}`},
		example{"Use <tool_call> so:\n" + call, `R "Use <tool_call> so:" ping{}`},
		example{"Use <tool_call> later.", `R "Use <tool_call> later."`},
		example{"Maybe " + call + "\n</think>\n\nNo.", `R "Maybe ` + quoted + `" C "No."`})
	thinking.expect(t, "length", example{"Maybe " + call, `R "Maybe ` + quoted + `"`})
}

func TestAKeyThatLostItsBracketMakesNoCall(t *testing.T) {
	const output = "<tool_call><function=tide><parameter=port\nsort a > b</parameter></function></tool_call>"
	scene{family: "mimo", prompt: "</think>"}.expect(t, "stop", example{output, `C "` + strings.ReplaceAll(output, "\n", `\n`) + `"`})
}

func TestAMessageToABuiltInToolIsACall(t *testing.T) {
	scene{family: "gpt_oss", prompt: "<|start|>assistant"}.expect(t, "stop",
		example{`<|channel|>analysis to=browser.search code<|message|>{"query":"tides"}`, `browser.search{"query":"tides"}`},
		example{`<|channel|>final to=user<|message|>At noon.`, `C "At noon."`})
}
