package parser_test

import (
	"fmt"
	"testing"
)

func TestHarmonyReadsTheGeneratedHeaderAndTheRenderedOne(t *testing.T) {
	const next = "<|end|><|start|>assistant"
	scene{family: "gpt_oss", prompt: "<|start|>assistant"}.expect(t, "stop",
		example{`<|channel|>commentary to=functions.tide <|constrain|>json<|message|>{"port": "Cork"}<|call|>`, corkCall},
		example{` to=functions.tide<|channel|>commentary json<|message|>{"port": "Cork"}<|call|>`, corkCall},
		example{"<|channel|>analysis<|message|>Go." + next + "<|channel|>commentary<|message|>On it." + next +
			`<|channel|>commentary to=functions.ping<|constrain|>json<|message|>{}<|call|>`, `R "Go." C "On it." ping{}`},
		example{"<|channel|>analysis<|message|>add" + next + "<|channel|>final<|message|>9<|return|>", `R "add" C "9"`},
	)
	scene{family: "gpt_oss", prompt: "<|start|>assistant<|channel|>final<|message|>It is"}.expect(t, "stop", example{" 9.<|return|>", `C " 9."`})
}

func TestMuseGlimmer(t *testing.T) {
	const next = "<|eom|><|start|>assistant"
	invoke := func(name, days string) string {
		return "<atem:invoke name=\"" + name + "\">\n<atem:parameter name=\"days\">" + days + "</atem:parameter>\n</atem:invoke>\n"
	}
	block := func(invokes string) string { return "<atem:function_calls>\n" + invokes + "</atem:function_calls>" }
	call := " to=tide<|message|>" + block(invoke("tide", "2"))
	scene{family: "muse_glimmer", prompt: "<|start|>assistant"}.expect(t, "stop",
		example{" to=self<|message|> add\n" + next + " to=user<|message|> 9 <|eot|>", `R " add\n" C "9"`},
		example{" to=self<|message|> \n" + next + " to=user<|message|>9<|eot|>", `C "9"`},
		example{" to=self<|message|>a\n" + next + " to=self<|message|> " + next + " to=self<|message|>b<|eot|>", `R "a\n\nb"`},
		example{" to=user constrain=json<|message|>a" + next + "<|message|>b<|eot|>", `C "a\n\nb"`},
		example{"no header", `C "no header"`},
		example{call + next + call + "<|eot|>", `tide{"days":2} tide{"days":2}`},
		example{" to=other<|message|>" + block(invoke("tide", "2")+invoke("tide", "soon")), `tide{"days":2} tide{"days":"soon"}`},
		example{" to=self<|message|>" + block(invoke("tide", "2")) + "<|eom|>", fmt.Sprintf("R %q", block(invoke("tide", "2")))},
		example{" to=zzz<|message|>" + block(invoke("zzz", "2")), fmt.Sprintf("C %q", block(invoke("zzz", "2")))},
		example{" to=user<|message|>Wait.<atem:function_calls>\n<atem:invoke name=\"tide\">\n", `C "Wait."`},
	)
}
