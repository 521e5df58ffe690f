package parser_test

import (
	"fmt"
	"testing"
)

const (
	k2Turn = "<|ifm|im_start|>assistant\n<ifm|think>\n"
	k2Days = "<ifm|arg_key>days</ifm|arg_key>\n<ifm|arg_value>2</ifm|arg_value>\n"
	k2Type = "<ifm|arg_key>port</ifm|arg_key>\n<ifm|arg_type>integer</ifm|arg_type>\n<ifm|arg_value> 2</ifm|arg_value>\n"
)

func k2Call(body string) string     { return "<ifm|tool_call>" + body + "</ifm|tool_call>" }
func k2Section(calls string) string { return "<ifm|tool_calls>\n" + calls + "\n</ifm|tool_calls>" }

func TestK2Splitting(t *testing.T) {
	valid := k2Section(k2Call("tide\n" + k2Days))
	scene{family: "k2_horizon", prompt: k2Turn}.expect(t, "stop",
		example{"add</ifm|think>9<|ifm|im_end|>", `R "add" C "9"`},
		example{"</ifm|think>9", `R "" C "9"`},
		example{"<ifm|think>add</ifm|think> 9 </ifm|think>", `R "add" C " 9 </ifm|think>"`},
		example{"try " + valid + "</ifm|think>no", fmt.Sprintf(`R %q C "no"`, "try "+valid)},
		example{"look " + valid, `R "look " C "" tide{"days":2}`},
		example{"nine", `R "" C "nine"`},
		example{"</ifm|think>" + k2Call("tide"), `R "" C "<ifm|tool_call>tide</ifm|tool_call>"`},
		example{"</ifm|think>a" + k2Section(k2Call(" ping ")) + "b", `R "" C "ab" ping{}`},
	)
	scene{family: "multi_format", prompt: k2Turn}.expect(t, "stop", example{"</ifm|think>" + k2Call("tide"), `R "" C "" tide{}`})
	scene{family: "k2_horizon", prompt: k2Turn}.expect(t, "length", example{"first I", `R "" C "first I"`})
	scene{family: "k2_horizon", prompt: k2Turn, cutIsReasoning: true}.expect(t, "length", example{"first I", `R "first I" C ""`})
	scene{family: "k2_horizon", prompt: "<ifm|think_faster>\n", request: `{"chat_template_kwargs":{"reasoning_effort":"low"}}`}.expect(t, "stop",
		example{"a</ifm|think>b</ifm|think_faster>c", `R "a</ifm|think>b" C "c"`})
}

func TestK2LeavesAnInvalidSectionAsContent(t *testing.T) {
	good := k2Call("tide\n" + k2Days)
	for _, section := range []string{
		"<ifm|tool_calls>\n" + good,
		k2Section(""),
		k2Section(good + "and" + good),
		k2Section(good + k2Call("zzz")),
		k2Section(k2Call("tide\n" + k2Days + k2Days)),
		k2Section(k2Call("tide\n" + k2Type)),
	} {
		scene{family: "k2_horizon", prompt: k2Turn}.expect(t, "stop", example{"</ifm|think>" + section, fmt.Sprintf(`R "" C %q`, section)})
	}
}

func TestK2CallFormats(t *testing.T) {
	in := func(format string) scene {
		return scene{family: "k2_horizon", prompt: k2Turn, request: `{"chat_template_kwargs":{"tool_call_format":"` + format + `"}}`}
	}
	broken := k2Section(k2Call(`{"name": "tide", "arguments": {"days": }}`))
	in("json").expect(t, "stop",
		example{"</ifm|think>" + k2Section(k2Call(`{"name": "tide", "arguments": {"days": 2}}`)), `R "" C "" tide{"days": 2}`},
		example{"</ifm|think>" + broken, fmt.Sprintf(`R "" C %q`, broken)},
	)
	in("xml_typed").expect(t, "stop", // tide's schema outranks the type tag, and ping has none
		example{"</ifm|think>" + k2Section(k2Call("tide\n"+k2Type)+k2Call("ping\n"+k2Type)), `R "" C "" tide{"port":" 2"} ping{"port":2}`})
}

func TestK2ReadsAForcedChoiceAsJSON(t *testing.T) {
	scene{family: "k2_horizon", prompt: k2Turn, request: `{"tool_choice":"required"}`}.expect(t, "stop",
		example{`</ifm|think>[{"name":"tide","parameters":{"d":[1]}}]`, `R "" C "" tide{"d":[1]}`})
	scene{family: "k2_horizon", prompt: k2Turn, request: `{"tool_choice":{"type":"function","function":{"name":"tide"}}}`}.expect(t, "stop",
		example{`ok</ifm|think>{"d":2}`, `R "ok" C "" tide{"d":2}`})
}
