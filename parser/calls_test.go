package parser_test

import (
	"fmt"
	"testing"
)

const (
	qwenTurn = "<|im_start|>assistant\n"
	qwenOff  = qwenTurn + "<think>\n\n</think>\n\n"
	cork     = "<tool_call>\n{\"name\": \"tide\", \"arguments\": {\"port\": \"Cork\"}}\n</tool_call>"
	corkCall = `tide{"port": "Cork"}`
)

func TestJSONCalls(t *testing.T) {
	qwen := scene{family: "qwen3", prompt: qwenTurn}
	qwen.expect(t, "stop",
		example{"<think>\nGo.\n</think>\n\nOn it.\n" + cork + "\n" + cork + "<|im_end|>", `R "Go." C "On it." ` + corkCall + " " + corkCall},
		example{`<tool_call>{"arguments":{"y":1.0,"x":1e2},"name":"stow"}</tool_call>`, `stow{"y":1.0,"x":1e2}`},
		example{`<tool_call>{"name":"tide","arguments":{"port":"</tool_call><tool_call>"}}</tool_call>`, `tide{"port":"</tool_call><tool_call>"}`},
		example{`<tool_call>{"name":"ping"}</tool_call>`, `ping{}`},
		example{"draft < 9 m <tool_", `C "draft < 9 m <tool_"`},
		example{cork + "\nDone.", `C "\nDone." ` + corkCall},
		example{cork + "<tool_call>oops</tool_call>" + cork, `C "<tool_call>oops</tool_call>" ` + corkCall + " " + corkCall},
		example{"<think>\n" + cork + "\n</think>\n\nNo.", fmt.Sprintf(`R %q C "No."`, cork)},
		example{"🦭\ufffd\xf0\x9f", "C \"🦭\ufffd\ufffd\""},
	)
	qwen.expect(t, "length",
		example{cork + "\n<tool_call>\n{\"name\": \"tide\", \"arguments\": {\"port\": \"Bre", corkCall},
		example{"<think>\nStill thin", `R "Still thin"`},
	)
	scene{family: "qwen3", prompt: qwenOff, request: `{"tool_choice":"none"}`}.expect(t, "stop", example{cork, fmt.Sprintf("C %q", cork)})
	scene{family: "qwen3", prompt: qwenOff, request: `{"response_format":{"type":"json_object"}}`}.expect(t, "stop",
		example{`{"a":"<tool_call>"}`, `C "{\"a\":\"<tool_call>\"}"`},
		example{cork, corkCall},
	)
}

func TestLlamaTellsCallsFromJSONAnswers(t *testing.T) {
	const call = `{"name": "tide", "parameters": {"days": 2}}`
	scene{family: "llama3_json"}.expect(t, "stop",
		example{"<|python_tag|>" + call + "; " + call + "<|eom_id|>", `tide{"days": 2} tide{"days": 2}`},
		example{`{"name": "Cork", "parameters": {}}`, `C "{\"name\": \"Cork\", \"parameters\": {}}"`},
		example{`{"name": "tide"}`, `C "{\"name\": \"tide\"}"`},
	)
}

func TestKimiK2KeepsTheHeaderAsTheID(t *testing.T) {
	p, _ := scene{family: "kimi_k2", prompt: "<think></think>"}.start(t)
	reader := p.NewParser()
	reader.FeedText(`<|tool_calls_section_begin|><|tool_call_begin|>functions.sea.tide:7<|tool_call_argument_begin|>{}<|tool_call_end|>`)
	if calls := reader.Message().ToolCalls; len(calls) != 1 || calls[0].ID != "functions.sea.tide:7" || calls[0].Name != "sea.tide" {
		t.Errorf("got %+v", calls)
	}
}

func TestRawValuesKeepEveryByte(t *testing.T) {
	for _, value := range []string{"\t- Cork\n", "", " ", "\n\n", "a & b < c &amp;", `"quoted"`, "end with </parameter> always", "null", "7", "é🦭"} {
		want := fmt.Sprintf(`tide{"port":%q}`, value)
		scene{family: "qwen3_5", prompt: qwenOff}.expect(t, "stop",
			example{"<tool_call>\n<function=tide>\n<parameter=port>\n" + value + "\n</parameter>\n</function>\n</tool_call>", want})
		scene{family: "mimo", prompt: qwenTurn}.expect(t, "stop",
			example{"<tool_call><function=tide><parameter=port>" + value + "</parameter></function></tool_call>", want})
		scene{family: "glm47", prompt: "</think>"}.expect(t, "stop",
			example{"<tool_call>tide<arg_key>port</arg_key><arg_value>" + value + "</arg_value></tool_call>", want})
	}
}

func TestValuesAreTypedByTheSchema(t *testing.T) {
	for _, c := range []struct{ schema, text, want string }{
		{`{"type":"number"}`, "1.0", `1.0`},
		{`{"type":"integer"}`, " 12345678901234567890 ", `12345678901234567890`},
		{`{"type":"integer"}`, "many", `"many"`},
		{`{"type":"boolean"}`, "True", `true`},
		{`{"type":"boolean"}`, "0", `false`},
		{`{"type":"object"}`, "", `{}`},
		{`{"type":"array"}`, `["b", 1.50]`, `["b",1.50]`},
		{`{"$ref":"#/$defs/Point"}`, `{"y": 1, "x": 2}`, `{"y":1,"x":2}`},
		{`{"type":["integer","string"]}`, "7", `7`},
		{`{"type":["string","integer"]}`, "7", `"7"`},
		{`{"anyOf":[{"type":"integer"},{"type":"null"}]}`, "None", `null`},
		{`{"anyOf":[{"enum":["all"]},{"type":"integer"}]}`, "7", `7`},
		{`{"enum":["1","2"]}`, "1", `"1"`},
		{`{"type":"string"}`, "NULL", `"NULL"`},
		{`{}`, `{"a": 1}`, `{"a":1}`},
	} {
		request := `{"tools":[{"name":"f","parameters":{"properties":{"v":` + c.schema + `},"$defs":{"Point":{"type":"object"}}}}]}`
		scene{family: "glm47", prompt: "</think>", request: request}.expect(t, "stop",
			example{"<tool_call>f<arg_key>v</arg_key><arg_value>" + c.text + "</arg_value></tool_call>", `f{"v":` + c.want + "}"})
	}
	scene{family: "glm47", prompt: "</think>"}.expect(t, "stop",
		example{"<tool_call>unknown\n<arg_key>v</arg_key>\n<arg_value>7</arg_value>\n</tool_call>", `unknown{"v":"7"}`})
}

func TestTheWireTypeWinsWhereThereIsOne(t *testing.T) {
	section := func(calls string) string { return "\n\n<｜DSML｜tool_calls>\n" + calls + "</｜DSML｜tool_calls>" }
	call := func(isString string) string {
		return "<｜DSML｜invoke name=\"tide\">\n<｜DSML｜parameter name=\"port\" string=\"" + isString + "\">77</｜DSML｜parameter>\n</｜DSML｜invoke>\n"
	}
	deepSeek := scene{family: "deepseek_v4", prompt: "<｜Assistant｜></think>"}
	deepSeek.expect(t, "stop", example{section(call("true") + call("false")), `tide{"port":"77"} tide{"port":77}`})
	deepSeek.expect(t, "length",
		example{"Hm.\n\n<｜DSML｜tool_c", `C "Hm."`},
		example{"\n\n<｜DSML｜tool_calls>\n" + call("true") + call("true")[:40], `tide{"port":"77"}`},
	)

	const open = `<|close|>response<|sep|><|open|>tools<|sep|><|open|>call tool="a&amp;b" index="1"<|sep|>`
	const end = "<|close|>call<|sep|><|close|>tools<|sep|><|close|>message<|sep|><|end_of_msg|>"
	scene{family: "kimi_k3", prompt: "<|open|>response<|sep|>"}.expect(t, "stop",
		example{"Hi" + open + `<|open|>argument key="&quot;" type="array"<|sep|>[1]<|close|>argument<|sep|>` + end, `C "Hi" a&b{"\"":[1]}`},
		example{open + `<|open|>json type="object"<|sep|>{"d": 1}<|close|>json<|sep|>` + end, `a&b{"d": 1}`},
	)
}
