package mutate_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/mutate"
	"github.com/tokenzero/tokenzero/replay"
)

// A control is the result that one operator must give in one case.
type control struct {
	variant, operator string
	outcome           replay.Outcome
	after, token      string // the text that ends before the token at fault, and that token
}

var classic = map[string][]control{
	"Qwen3-0.6B": {
		{"auto", "no-reasoning-wrapper", replay.Rejected, "", "<think>"},
		{"required", "no-reasoning-wrapper", replay.Rejected, "", "<think>"},
		{"named", "no-reasoning-wrapper", replay.Rejected, "", "<think>"},
		{"auto", "unclosed-call", replay.Rejected, "]}}\n", "<|im_end|>"},
		{"named", "second-call", replay.Rejected, "\"}}\n</tool_call>", "\n"},
	},
	"DeepSeek-V4-Flash": {
		{"auto", "wrong-stop", replay.Rejected, "</｜DSML｜tool_calls>", "<｜begin▁of▁sentence｜>"},
		{"auto_content", "wrong-stop", replay.Unterminated, "", "<｜begin▁of▁sentence｜>"},
		{"required", "wrong-stop", replay.Rejected, "</｜DSML｜tool_calls>", "<｜begin▁of▁sentence｜>"},
		{"named", "wrong-stop", replay.Rejected, "</｜DSML｜tool_calls>", "<｜begin▁of▁sentence｜>"},
		{"named", "second-call", replay.Rejected, "</｜DSML｜invoke>\n<", "｜DSML｜"},
	},
	"GLM-4.7-Flash": {{"named", "second-call", replay.Rejected, "</arg_value></tool_call>", "<tool_call>"}},
	"Kimi-K3": {
		{"auto_final_output_only", "relabelled-coverage", replay.Rejected, "<|close|>", "think"},
		{"required_final_output_only", "relabelled-coverage", replay.Rejected, "<|close|>", "think"},
		{"named_final_output_only", "relabelled-coverage", replay.Rejected, "<|close|>", "think"},
	},
}

func (c control) verify(t *testing.T, all []mutate.Controls) {
	t.Helper()
	i := slices.IndexFunc(all, func(controls mutate.Controls) bool { return controls.Variant == c.variant })
	if i < 0 {
		t.Fatalf("no case %s", c.variant)
	}
	j := slices.IndexFunc(all[i].Mutants, func(m mutate.Mutant) bool { return m.Operator == c.operator })
	if j < 0 {
		t.Fatalf("%s has no mutant of %s", c.variant, c.operator)
	}
	m, f := all[i].Mutants[j], all[i].File()
	written, _ := f.Case(fmt.Sprintf("%s.%s.1", c.variant, c.operator))
	before := f.Vocab.Decode(written.IDs[:min(m.Verdict.Index, len(written.IDs))])
	atStart := c.operator == "no-reasoning-wrapper"
	if m.Fate != mutate.Killed || m.Verdict.Outcome != c.outcome || m.Token != c.token || !strings.HasSuffix(before, c.after) || atStart && before != "" {
		t.Errorf("%+v: %s, %s at %q after %q", c, m.Fate, m.Verdict.Outcome, m.Token, before)
	}
}

func TestClassicControls(t *testing.T) {
	verified := 0
	for _, f := range shippedRuns(t) {
		for _, c := range classic[f.Model()] {
			c.verify(t, f.controls)
			verified++
		}
	}
	if verified != 14 {
		t.Errorf("verified %d controls", verified)
	}
}

func vllmControls(t *testing.T, name string, o replay.Options) []mutate.Controls {
	t.Helper()
	f, err := cases.Read(testenv.Data(t, "vllm-cases", name+".json"))
	if err != nil {
		t.Fatal(err)
	}
	o.Models = testenv.Models(t)
	return run(t, f, o)
}

func TestClassicControlsOnVLLMFiles(t *testing.T) {
	for file, controls := range map[string][]control{
		"Qwen3-0.6B":    classic["Qwen3-0.6B"],
		"GLM-4.7-Flash": classic["GLM-4.7-Flash"],
		// Unlike ours, this grammar lets text follow the calls, so under auto the wrong token is text.
		"DeepSeek-V4-Flash": append([]control{{"auto", "wrong-stop", replay.Unterminated, "", "<｜begin▁of▁sentence｜>"}}, classic["DeepSeek-V4-Flash"][2:]...),
		"Kimi-K3.final-output-only": {
			{"auto", "relabelled-coverage", replay.Rejected, "<|close|>", "think"},
			{"required", "relabelled-coverage", replay.Rejected, "<|close|>", "think"},
			{"named", "relabelled-coverage", replay.Rejected, "<|close|>", "think"},
		},
	} {
		t.Run(file, func(t *testing.T) {
			standIn := file == "GLM-4.7-Flash"
			all := vllmControls(t, file, replay.Options{Retokenize: standIn})
			for _, c := range controls {
				c.verify(t, all)
			}
			if failed := failures(all); len(failed) > 0 {
				t.Errorf("failed: %v", failed)
			}
			drifted := func(m mutate.Mutant) bool { return m.Verdict.Outcome == mutate.Drifted && m.Fate == mutate.Killed }
			if slices.ContainsFunc(all[0].Mutants, drifted) == standIn {
				t.Error("want tokenizer drift for a changed completion, unless it is encoded afresh")
			}
		})
	}
}

func TestVLLMFileWhoseTriggerNeverFires(t *testing.T) {
	wantFailure(t, vllmControls(t, "MiMo-V2.6-Flash-RL.before-fix", replay.Options{}), "unknown-tool survived")
}
