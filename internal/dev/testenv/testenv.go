// Package testenv finds the files that tests need, and skips a test, with the
// reason, when outside input is missing. With TOKENZERO_REQUIRE_DATA set, as in
// CI, missing input fails the test instead.
package testenv

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
)

// start is read once, because a test may change its working directory.
var start, _ = os.Getwd()

// Root returns the repository's root folder.
var Root = sync.OnceValue(func() string {
	for dir := start; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "internal", "dev", "testenv")); err == nil {
			return dir
		}
	}
	panic("testenv: " + start + " is outside the repository")
})

// TinyModel returns the folder of the small Qwen3-shaped model that is committed, and so is always there.
func TinyModel() string { return filepath.Join(Root(), "examples", "tiny-model") }

// Models returns the folder of real models, laid out as ORG/NAME.
func Models(t testing.TB) string {
	t.Helper()
	dir := os.Getenv("TOKENZERO_MODELS")
	if dir == "" {
		Missing(t, "needs real models: set TOKENZERO_MODELS to a folder of ORG/NAME folders")
	}
	return dir
}

// Data returns the path of outside test input, such as Data(t, "vllm-cases").
// It lives in TOKENZERO_DATA, by default ../shared/data beside the repository.
func Data(t testing.TB, elements ...string) string {
	t.Helper()
	dir := os.Getenv("TOKENZERO_DATA")
	if dir == "" {
		dir = filepath.Join(Root(), "..", "shared", "data")
	}
	path := filepath.Join(append([]string{dir}, elements...)...)
	if _, err := os.Stat(path); err != nil {
		Missing(t, "needs outside test input at "+path+": set TOKENZERO_DATA")
	}
	return path
}

// Missing skips the test for want of something outside the repository, or fails it where that is required.
func Missing(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("TOKENZERO_REQUIRE_DATA") != "" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// MainModels are the twelve models that vLLM has case files for.
var MainModels = []string{
	"Qwen/Qwen3-0.6B", "Qwen/Qwen3.5-4B", "XiaomiMiMo/MiMo-V2.6-Flash-RL", "MiniMaxAI/MiniMax-M2.5",
	"deepseek-ai/DeepSeek-V3.2-Exp", "deepseek-ai/DeepSeek-V4-Flash", "deepseek-ai/DeepSeek-V4.1-Flash",
	"zai-org/GLM-4.7-Flash", "zai-org/GLM-5.2-FP8", "tencent/Hy3", "moonshotai/Kimi-K2.5", "moonshotai/Kimi-K3",
}

// Full reports whether to run the wide grids, which are too slow for every change. .ci/full sets TOKENZERO_FULL=1.
func Full() bool { return os.Getenv("TOKENZERO_FULL") == "1" }

// OnlyFull skips a slow test, unless [Full].
func OnlyFull(t testing.TB) {
	t.Helper()
	if !Full() {
		t.Skip("too slow for every change: set TOKENZERO_FULL=1")
	}
}

// InGrid reports whether a slow test takes a model, given by its name or folder. Without [Full] it takes one of each
// shape of call: JSON, tags, and addressed messages.
func InGrid(model string) bool {
	return Full() || slices.Contains([]string{"Qwen3-0.6B", "GLM-4.7-Flash", "gpt-oss-20b"}, filepath.Base(model))
}
