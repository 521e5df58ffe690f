//go:build peers && peers_full

package peers

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/model"
)

type pythonRun struct {
	serverRun
	reasoningParser, toolParser string
}

var pythonRuns = []pythonRun{
	{serverRun{model: "Qwen/Qwen3-0.6B", errors: map[string]string{
		"template rejected-with-reasoning":                     `"\n\n" (ID 271), after "<think>\nI need the table.\n</think>"`,
		"template rejected-with-two-calls":                     `</tool_call>"; it allows "<tool_call>"`,
		"template rejected-with-response-format-and-reasoning": `it allows "{"`,
		"values call-lost-with-marker-in-value":                "1 written, 0 delivered",
		"chunking content-changed-with-marker-prefix-at-end":   `"draft <" comes back as "draft "`,
		"chunking cut-leaks-markup":                            `"<tool_call>"`,
		"chunking cut-loses-finished-call-with-two-calls":      "had finished",
		"values content-after-calls-lost":                      "follows the call",
	}}, "qwen3", "hermes"},
	{serverRun{model: "Qwen/Qwen3.5-4B", errors: map[string]string{
		"values type-changed-with-const": `the number 7, comes back as the string "7"`,
		"engaged string-overruns-marker": "maxLength",
	}}, "qwen3", "qwen3_coder"},
	{serverRun{model: "google/gemma-4-E2B-it", errors: map[string]string{"values content-after-calls-lost": "follows the call"}}, "gemma4", "gemma4"},
	{serverRun{model: "deepseek-ai/DeepSeek-V4-Flash", errors: map[string]string{
		"prompt prompt-adds-value-with-no-description": `description\": null`,
	}}, "deepseek_v4", "deepseek_v4"},
	{serverRun{model: "zai-org/GLM-4.7-Flash", errors: map[string]string{
		"values type-changed-with-ref":                         `the object {"x": 3}, comes back as the string`,
		"values argument-lost-with-marker-in-value":            "</tool_call>",
		"tokenizations spelled-marker-call-lost-when-streamed": `"<tool_call>" spelled from ordinary tokens`,
		"template rejected-with-hidden-reasoning":              `"</think>"`,
	}}, "glm47", "glm47"},
	{serverRun{model: "tencent/Hy3", errors: map[string]string{
		"template does-not-compile-with-ref":          "definitions",
		"template rejected-with-hidden-reasoning":     "token 0",
		"values type-changed-with-ref":                "comes back as the string",
		"values type-changed-with-enum":               `the number 2, comes back as the string "2"`,
		"values argument-lost-with-marker-in-value":   "</tool_call:opensource>",
		"chunking value-changed-with-marker-in-value": `comes back as "end with  always"`,
		"prompt-state prompt-ignored":                 "where the prompt left off",
		"template forced-calls-in-plain-json":         "required",
	}}, "hy_v3", "hy_v3"},
	{serverRun{model: "IFM/K2-Horizon-7B", errors: map[string]string{
		"template no-grammar-with-required-choice":        "no grammar and no error",
		"values type-changed-with-ref":                    "comes back as the string",
		"values call-lost-with-marker-in-value":           "1 written, 0 delivered",
		"chunking cut-leaks-markup":                       "<ifm|tool_calls>",
		"chunking cut-loses-finished-call-with-two-calls": "had finished",
		"prompt-state prompt-ignored":                     "where the prompt left off",
	}, warnings: map[string]string{"boundary-hand-off splitting-diverges": "comes back as reasoning"}}, "k2_horizon", "k2_horizon"},
}

func TestCheckOnVLLMPython(t *testing.T) {
	tokenzero := buildCommand(t)
	for _, run := range pythonRuns {
		t.Run(path.Base(run.model), func(t *testing.T) {
			run.verify(t, tokenzero, "python", startPython(t, testmodel.Real(t, run.model)).url)
		})
	}
}

// startPython starts vLLM's Python render server. It takes no folder's minimal
// config but Qwen3's, so that stands in, with the model's own tokenizer and size.
func startPython(t testing.TB, m *model.Model) process {
	run := pythonRuns[slices.IndexFunc(pythonRuns, func(run pythonRun) bool { return path.Base(run.model) == path.Base(m.Name()) })]
	env := []string{"VLLM_NO_USAGE_STATS=1", "VLLM_TARGET_DEVICE=cpu", "CUDA_VISIBLE_DEVICES=", "HF_HUB_OFFLINE=1"}
	args := []string{"launch", "render", filepath.Join(testenv.Models(t), "Qwen", "Qwen3-0.6B"),
		"--host", "127.0.0.1", "--port", "PORT", "--enable-auto-tool-choice", "--tool-strict-level", "parameter",
		"--reasoning-parser", run.reasoningParser, "--tool-call-parser", run.toolParser,
		"--tokenizer", m.Folder(), "--generation-config", m.Folder(), "--hf-overrides", fmt.Sprintf(`{"vocab_size":%d}`, m.Vocab().Size())}
	if encoder := m.Family().Encoder; encoder != "" { // the stand-in config does not choose it
		args = append(args, "--tokenizer-mode", encoder)
	}
	if m.Family().Name == "k2_horizon" { // its folder has no template
		args = append(args, "--chat-template", filepath.Join(testenv.Root(), "model", "k2_horizon.jinja"))
	}
	return launch(t, env, Path(t, "vllm-python", "bin", "vllm"), args...).ready(t)
}
