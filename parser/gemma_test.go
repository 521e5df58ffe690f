package parser_test

import "testing"

const gemmaTurn = "<|turn>model\n"

func TestGemma(t *testing.T) {
	scene{family: "gemma4", prompt: gemmaTurn}.expect(t, "stop",
		example{"<|channel>thought\nadd<channel|>9<turn|>", `R "add" C "9"`},
		example{`<|tool_call>call:tide{days:2,port:<|"|>a,"b"}<|"|>}<tool_call|><|tool_response>`, `tide{"days":2,"port":"a,\"b\"}"}`},
		example{`<|tool_call>call:sea-level{ a: [1.0, null, {<|"|>k 1<|"|>:true}] }<tool_call|>`, `sea-level{"a":[1.0,null,{"k 1":true}]}`},
		example{"<|channel>thought\nadd<|tool_call>call:ping{}<tool_call|>", `R "add" ping{}`},
		example{"a<channel|>b", `C "ab"`},
	)
	scene{family: "gemma4", prompt: "<tool_response|><|channel>thought\n"}.expect(t, "stop", example{"add<channel|>9<turn|>", `R "add" C "9"`})
	scene{family: "gemma4"}.expect(t, "stop", example{"add<channel|>9<turn|>", `R "add" C "9"`}, example{"9<turn|>", `C "9"`})
}

func TestGemmaReasoningEnded(t *testing.T) {
	const on, off = `{"chat_template_kwargs":{"enable_thinking":true}}`, `{"chat_template_kwargs":{"enable_thinking":false}}`
	for _, c := range []struct {
		prompt, request string
		want            bool
	}{
		{gemmaTurn, on, false},
		{gemmaTurn, "", false},
		{gemmaTurn, off, true},
		{gemmaTurn + "<|channel>thought\n<channel|>", on, true},
		{"<tool_response|><|channel>thought\n", on, false},
		{"<|channel>thought\nold<channel|><turn|>\n" + gemmaTurn, on, false},
		{"no marker", on, true},
	} {
		if p, _ := (scene{family: "gemma4", prompt: c.prompt, request: c.request}).start(t); *p.ReasoningEnded() != c.want {
			t.Errorf("after %q with %s, reasoning ended: %v", c.prompt, c.request, !c.want)
		}
	}
}

func TestResponseTemplate(t *testing.T) {
	scene{family: "hf", prompt: gemmaTurn}.expect(t, "stop",
		example{"<|channel>thought\n add \n<channel|> 9 <turn|>", `R " add \n" C " 9 "`},
		example{"A<|tool_call>call:ping{}<tool_call|>B<turn|>", `C "AB" ping{}`},
		example{"<|tool_call>call:ping{}", `ping{}`},
		example{"<|tool_call>call:tide{a:1, b:2}<tool_call|>", ``},
		example{"<|tool_call>call:sea-level{}<tool_call|>", ``},
	)
	scene{family: "hf", prompt: gemmaTurn + "It is"}.expect(t, "stop", example{" 9<turn|>", `C " 9"`})
	scene{family: "hf", prompt: "<|channel>thought\n"}.expect(t, "stop", example{"add<channel|>9<turn|>", `R "add" C "9"`})
	scene{family: "hf", prompt: "thought\n"}.expect(t, "stop", example{"add<channel|>9<turn|>", `C "add<channel|>9"`})
}
