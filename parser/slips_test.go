package parser_test

import (
	"fmt"
	"testing"
)

// stays is an output that comes back as content, byte for byte.
func stays(output string) example { return example{output, fmt.Sprintf("C %q", output)} }

func TestArgumentsAreAlwaysAnObject(t *testing.T) {
	tagged := func(rest string) string { return `<tool_call>{"name": "tide", ` + rest + `}</tool_call>` }
	scene{family: "qwen3", prompt: qwenOff}.expect(t, "stop",
		example{tagged(`"arguments": " {\"days\": 3}\n"`), `tide{"days": 3}`},
		example{tagged(`"arguments": null`), `tide{}`},
		example{tagged(`"parameters": {"days": 3}`), `tide{"days": 3}`},
		stays(tagged(`"arguments": "three days"`)),
		stays(tagged(`"arguments": "{\"days\": 3} or so"`)),
		stays(tagged(`"arguments": [3]`)),
		stays(tagged(`"input": {"days": 3}`)),
		stays(tagged(`"days": 3`)),
	)
	scene{family: "mistral"}.expect(t, "stop",
		example{`[TOOL_CALLS]tide[ARGS]"{\"days\": 3}"`, `tide{"days": 3}`}, stays(`[TOOL_CALLS]tide[ARGS]3`))
	scene{family: "gpt_oss", prompt: "<|start|>assistant"}.expect(t, "stop",
		example{` to=functions.tide<|channel|>commentary<|message|>"{\"days\": 3}"`, `tide{"days": 3}`})
}

func TestACallMayLeaveOutItsID(t *testing.T) {
	scene{family: "mistral_v11"}.expect(t, "stop",
		example{`[TOOL_CALLS]tide[ARGS]{"days": 3}[TOOL_CALLS]ping[CALL_ID]abc123XYZ[ARGS]{}`, `tide{"days": 3} ping{}`})
	scene{family: "cohere_xml", prompt: "<|END_THINKING|>"}.expect(t, "stop",
		example{`<cofl:tool_calls><cofl:tool_call name="ping"></cofl:tool_call></cofl:tool_calls>`, `ping{}`})
}

func TestACallWithoutAMarkerMayBeginWithAnyKey(t *testing.T) {
	const typed = `{"type": "function", "name": "tide", "parameters": {"days": 3}}`
	for _, name := range []string{"llama3_json", "llama4"} {
		scene{family: name}.expect(t, "stop",
			example{typed + ", " + typed + ", so", `C ", so" tide{"days": 3} tide{"days": 3}`},
			example{typed + " " + typed, `tide{"days": 3} tide{"days": 3}`},
			example{"{\n  \"name\":\"tide\",\n  \"arguments\": {\"days\": 3}\n}", `tide{"days": 3}`},
			example{`{"parameters": {"days": 3}, "name": "tide"}`, `tide{"days": 3}`},
			stays(`{"type": "function", "name": "Vigo", "parameters": {}}`),
			stays(`{"type": "harbour", "depth": {  } } {`),
		)
	}
	scene{family: "xlam"}.expect(t, "stop", example{"[\n  " + typed + "\n]", `tide{"days": 3}`}, stays(`[ {"args": 1} ]`))
}

func TestWhitespaceInATriggerIsOptional(t *testing.T) {
	const call = "<tool_call><function=tide><parameter=days>3</parameter></function></tool_call>"
	for _, name := range []string{"qwen3_5", "step3p5"} {
		scene{family: name, prompt: qwenOff}.expect(t, "stop",
			example{call + "\n" + call, `tide{"days":3} tide{"days":3}`}, stays("a <tool_call> tag <tool_call> "))
	}
	scene{family: "qwen3_5", prompt: qwenTurn + "<think>\n"}.expect(t, "stop",
		example{"Hm.\n\n" + call, `R "Hm." tide{"days":3}`},
		example{"Hm.\n</think>\n\nWell.\n\n" + call, `R "Hm." C "Well." tide{"days":3}`})
}

func TestABrokenCloserGivesNoWrongValue(t *testing.T) {
	const days = "<parameter=days>\n3\n</parameter>\n"
	qwen := func(port string) string {
		return "<tool_call>\n<function=tide>\n<parameter=port>\n" + port + "</function>\n</tool_call>"
	}
	scene{family: "qwen3_5", prompt: qwenOff}.expect(t, "stop",
		example{qwen("Vigo\n</parameter>\n</parameter>\n" + days), `tide{"port":"Vigo","days":3}`},
		example{qwen("<parameter>a</parameter>\n</parameter>\n"), `tide{"port":"<parameter>a</parameter>"}`},
		example{qwen("see <parameter=x> there\n</parameter>\n"), `tide{"port":"see <parameter=x> there"}`},
		stays(qwen("Vigo\n"+days)),
		stays(qwen("Vigo\n</param>\n"+days)),
		stays(qwen("Vigo</parameter></parameter>")),
		stays(qwen("Vigo\n")+"\n"+qwen("Brest\n</parameter>\n")),
	)
	const ns = "]<]minimax[>["
	for name, output := range map[string]string{
		"glm47": "<tool_call>tide<arg_key>port</arg_key><arg_value>Vigo<arg_key>days</arg_key><arg_value>3</arg_value></tool_call>",
		"mimo":  "<tool_call><function=tide><parameter=port>Vigo</parameter></parameter></function></tool_call>",
		"minimax_m2": `<minimax:tool_call><invoke name="tide"><parameter name="port">Vigo` +
			`<parameter name="days">3</parameter></invoke></minimax:tool_call>`,
		"minimax_m3": ns + "<tool_call>" + ns + `<invoke name="tide">` + ns + "<port>Vigo" + ns + "<days>3" + ns + "</days>" +
			ns + "</invoke>" + ns + "</tool_call>",
	} {
		scene{family: name, prompt: "</think></mm:think>"}.expect(t, "stop", stays(output))
	}
}

func TestACallEndsAMessageOfReasoningThatNeverCloses(t *testing.T) {
	const calls = "<atem:function_calls>\n<atem:invoke name=\"ping\">\n</atem:invoke>\n</atem:function_calls>"
	muse := scene{family: "muse_glimmer", prompt: "<|start|>assistant"}
	muse.expect(t, "stop",
		example{" to=self<|message|>Set to=1. to=ping<|message|>" + calls, `R "Set to=1." ping{}`},
		example{" to=self<|message|>Go." + calls, `R "Go." ping{}`},
		example{" to=self<|message|>" + calls + "<|eom|>", fmt.Sprintf("R %q", calls)},
		example{" to=self<|message|>" + calls + " No.", fmt.Sprintf("R %q", calls+" No.")},
	)
	muse.expect(t, "length", example{" to=self<|message|>" + calls, fmt.Sprintf("R %q", calls)})
	scene{family: "gpt_oss", prompt: "<|start|>assistant"}.expect(t, "stop",
		example{"<|channel|>analysis<|message|>Go.<|channel|>commentary to=functions.ping<|message|>{}", `R "Go." ping{}`})
}

func TestOnlyAMendedCallIsASlip(t *testing.T) {
	p, _ := scene{family: "llama3_json"}.start(t)
	for output, slips := range map[string]bool{
		`{"name":"ping","parameters":{}}`:                        false,
		`{"name": "ping", "arguments": {}}`:                      true,
		`{"type": "function", "name": "ping", "parameters":{}}`:  true,
		`{"type": "function"} {"name": "ping", "parameters":{}}`: false,
	} {
		reader := p.NewParser()
		reader.FeedText(output)
		reader.Finish("stop")
		if len(reader.Message().ToolCalls) != 1 || (reader.Slip() != "") != slips {
			t.Errorf("%s: got %s, with the slip %q", output, describe(reader.Message()), reader.Slip())
		}
	}
}
