//go:build peers && peers_full

package peers

import (
	"path/filepath"
	"testing"

	"github.com/tokenzero/tokenzero/internal/dev/testenv"
)

// vllm-rs has no parser for Muse Glimmer or K2 Horizon.
func TestEngineOfVLLMRustOnTheOtherModels(t *testing.T) {
	runRustEngines(t, buildCommand(t), "XiaomiMiMo/MiMo-V2.6-Flash-RL", "MiniMaxAI/MiniMax-M2.5", "deepseek-ai/DeepSeek-V3.2-Exp",
		"deepseek-ai/DeepSeek-V4.1-Flash", "google/gemma-4-E2B-it", "google/gemma-4-31B-it", "meta-llama/Llama-3.1-8B-Instruct",
		"moonshotai/Kimi-K3", "tencent/Hy3", "zai-org/GLM-5.2-FP8")
}

func TestEngineOfVLLMPython(t *testing.T) {
	const model = "Qwen/Qwen3-0.6B"
	tokenzero, handshake := buildCommand(t), freePort(t)
	env := []string{"VLLM_NO_USAGE_STATS=1", "VLLM_HOST_IP=127.0.0.1", "VLLM_TARGET_DEVICE=cpu", "CUDA_VISIBLE_DEVICES=", "HF_HUB_OFFLINE=1"}
	server := launch(t, env, Path(t, "vllm-python", "bin", "vllm"), "serve", filepath.Join(testenv.Models(t), model),
		"--host", "127.0.0.1", "--port", "PORT", "--max-model-len", "32768", "--data-parallel-size", "1", "--data-parallel-size-local", "0",
		"--data-parallel-address", "127.0.0.1", "--data-parallel-rpc-port", handshake,
		"--enable-auto-tool-choice", "--tool-strict-level", "parameter", "--reasoning-parser", "qwen3", "--tool-call-parser", "hermes")
	server.checkFlags = []string{"--vllm-engine", "127.0.0.1:" + handshake}
	wantError(t, runAsEngine(t, tokenzero, "python", model, server), "values", "value-holds-end-tool-call")
}
